/** Marks the requests that a test makes itself, which the stand-in neither records nor fails. */
export const RIG_HEADER = "x-test-rig";

export interface StoredMessage {
  role: string;
  content: unknown;
  [field: string]: unknown;
}

export interface SessionRow {
  id: string;
  title: string | null;
  [field: string]: unknown;
}

export interface ApiAnswer {
  status: number;
  /** Parsed, if it is JSON. */
  body: unknown;
}

/** Texts alternate between the user and the assistant. An object is stored as it is. */
export type Seed = (string | StoredMessage)[];

export interface SeedOptions {
  title?: string;
  /** The surface that made the conversation, such as `cli`. The default is `api_server`. */
  source?: string;
}

/** What a test can ask of the real Hermes and of the stand-in alike. */
export abstract class Gateway {
  readonly key = "made-up-key-0123456789";
  abstract readonly url: string;

  /** A conversation's stored rows, or none if it does not exist. */
  abstract messages(id: string): Promise<StoredMessage[]>;
  /** The listed conversations, latest activity first. */
  abstract sessions(): Promise<SessionRow[]>;
  abstract seed(id: string, texts: Seed, options?: SeedOptions): Promise<void>;
  abstract stop(): Promise<void>;

  /** The stored texts of the user. */
  async said(id: string): Promise<unknown[]> {
    return (await this.messages(id)).filter(({ role }) => role === "user").map(({ content }) => content);
  }

  async api(method: string, path: string, body?: unknown): Promise<ApiAnswer> {
    const response = await fetch(this.url + path, {
      method,
      // A kept connection would break when a test restarts the gateway.
      headers: { Authorization: `Bearer ${this.key}`, Connection: "close", [RIG_HEADER]: "1" },
      body: JSON.stringify(body),
    });
    const isJson = response.headers.get("Content-Type")?.includes("json");
    return { status: response.status, body: await (isJson ? response.json() : response.text()) };
  }
}

export function rowsOf(texts: Seed): StoredMessage[] {
  return texts.map((content, index) =>
    typeof content === "string" ? { role: index % 2 ? "assistant" : "user", content } : content,
  );
}
