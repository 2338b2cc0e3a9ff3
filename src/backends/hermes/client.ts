import { text } from "node:stream/consumers";
import * as z from "zod/mini";
import { Failure } from "../../errors";
import { type Connection, Exchange, NoReply, type Request, withoutSecrets } from "../http";
import { Batch } from "../http-batch";

const PATIENCE_MS = 10_000;
const MAX_REPLY = 8 * 1024 * 1024;
const MAX_QUOTED = 300;

export interface Reply {
  status: number;
  body: unknown;
  /** The gateway's word for what went wrong. */
  code?: string;
  /** The gateway's sentence for it. */
  message?: string;
}

const errorBody = z.object({
  error: z.union([z.string(), z.object({ message: z.string(), code: z.nullish(z.string()) })]),
});

const START_HERMES = "Start it with `hermes gateway run`, or check the adapter's URL.";

/** What to do, by curl's exit code. */
const CURES: Record<string, string> = {
  5: "Check the proxy's address.",
  6: "Check the adapter's URL.",
  7: START_HERMES,
  28: START_HERMES,
  35: "Check that the adapter's URL should begin with https://.",
  60: "Add its certificate to the system's, or name it in SSL_CERT_FILE.",
  97: "Check the proxy.",
  missing: "Install curl.",
};

/** Requests to one gateway, and the sentence for each way in which they fail. */
export class Client {
  /** The gateway's root, with its profile if any, and without credentials. */
  readonly address: string;
  private readonly url: URL;
  private readonly root: string;

  constructor(
    name: string,
    private readonly connection: Connection,
  ) {
    const url = connection.url.trim();
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
      throw new Failure(
        "gateway",
        `The adapter ${name} has no valid URL. It must begin with http:// or https://.`,
      );
    }
    this.url = new URL(url);
    // A base URL that ends in `/` or `/v1` doubles them.
    this.url.pathname = this.url.pathname.replace(/\/+/g, "/").replace(/(\/v1)+/, "/v1");
    this.root = this.url.pathname.replace(/(\/v1)?(\/chat\/completions)?\/?$/, "");
    this.address = this.url.origin + this.root;
  }

  get profile(): string | undefined {
    return /\/p\/([^/]+)$/.exec(this.root)?.[1];
  }

  get chatUrl(): string {
    return this.url.href;
  }

  /** `path` is below the gateway's root, and may have a query. */
  urlOf(path: string): string {
    const url = new URL(this.root + path, this.url);
    for (const [name, value] of this.url.searchParams) url.searchParams.append(name, value);
    return url.href;
  }

  exchange(request: Request): Exchange {
    return new Exchange(this.connection, request);
  }

  batch(paths: string[], patienceMs: number): Batch {
    return new Batch(
      this.connection,
      paths.map((path) => this.urlOf(path)),
      patienceMs,
    );
  }

  async json(method: string, path: string, payload?: object): Promise<Reply> {
    const body = payload && JSON.stringify(payload);
    const exchange = this.exchange({ method, url: this.urlOf(path), body, patienceMs: PATIENCE_MS });
    try {
      const whole = await text(this.limited(exchange));
      return toReply(exchange.status, whole);
    } catch (error) {
      throw this.explain(error);
    }
  }

  /** The body of a successful reply. */
  expect<Schema extends z.ZodMiniType>(reply: Reply, schema: Schema): z.infer<Schema> {
    const parsed = reply.status < 300 ? schema.safeParse(reply.body) : undefined;
    if (parsed?.success) return parsed.data;
    throw this.unexpected(reply);
  }

  unexpected({ status, message }: Reply): Failure {
    if (status === 401 || status === 403) return this.failure(this.refusedKey());
    if (status >= 300 && status < 400)
      return this.failure("redirects to another URL. Use that URL in the adapter.");
    if (message) return this.failure(`answered ${status}: ${this.quote(message)}`);
    return this.failure(
      `answered ${status} with something other than Hermes's JSON. Check the adapter's URL.`,
    );
  }

  explain(error: unknown): unknown {
    if (!(error instanceof NoReply)) return error;
    if (error.exit === "silent")
      return this.failure(`did not answer within ${error.message}. Check its logs.`);
    const cure = error.exit === 7 && this.connection.proxy ? CURES[97] : CURES[error.exit];
    if (cure) return this.failure(`cannot be reached (${this.quote(error.message)}). ${cure}`);
    return this.failure(`did not finish its reply (${this.quote(error.message)}). Check its logs.`);
  }

  failure(predicate: string): Failure {
    return new Failure("gateway", `The gateway at ${this.address} ${predicate}`);
  }

  /** Makes the gateway's words safe to show. */
  quote(said: string): string {
    return withoutSecrets(this.connection, said).replace(/\s+/g, " ").trim().slice(0, MAX_QUOTED);
  }

  /** CodeCompanion sends a variable's name as the key when that variable is not set. */
  private refusedKey(): string {
    const [, sent] =
      Object.entries(this.connection.headers).find(([name]) => /^authorization$/i.test(name)) ?? [];
    const variable = /^Bearer ([A-Z]+(?:_[A-Z]+)+(?:_?\d)?)$/.exec(sent ?? "")?.[1];
    if (!variable) return "refused the key. Give the adapter the gateway's API_SERVER_KEY.";
    return `needs a key, and the variable ${variable} is not set. Set it before you start Neovim.`;
  }

  private async *limited(exchange: Exchange): AsyncGenerator<Buffer> {
    let size = 0;
    for await (const chunk of exchange) {
      size += chunk.length;
      if (size > MAX_REPLY) throw this.failure(`sent a reply over the limit of ${MAX_REPLY / 2 ** 20} MiB.`);
      yield chunk;
    }
  }
}

export function toReply(status: number, whole: string): Reply {
  const body = parseJson(whole);
  const error = errorBody.safeParse(body).data?.error;
  if (typeof error === "string") return { status, body, message: error };
  return { status, body, code: error?.code ?? undefined, message: error?.message };
}

/** Gives nothing for text that is not JSON. */
export function parseJson(source: string): unknown {
  try {
    return JSON.parse(source);
  } catch {
    return undefined;
  }
}
