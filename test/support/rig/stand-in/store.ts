export type Engine = "new" | "old";

export interface Message {
  role: string;
  content: unknown;
  display_kind?: string;
}

export interface Session {
  id: string;
  source: string;
  title: string | null;
  started_at: number;
  last_active: number;
  end_reason: string | null;
  pinned: boolean;
  archived: boolean;
  messages: Message[];
  /** The continuation, after compression. */
  next?: Session;
  _lineage_root_id?: string;
}

/** One profile's conversations. */
export class Store {
  readonly sessions = new Map<string, Session>();
  readonly retired = new Set<string>();

  constructor(readonly engine: Engine) {}

  create(id: string, fields: Partial<Session> = {}): Session {
    const now = Date.now() / 1000;
    const blank = { source: "api_server", title: null, end_reason: null, pinned: false, archived: false };
    const session = { id, ...blank, started_at: now, last_active: now, messages: [], ...fields };
    this.sessions.set(id, session);
    return session;
  }

  /** A conversation whose turns alternate between the user and the agent. */
  seed(id: string, texts: unknown[], fields: Partial<Session> = {}): Session {
    const messages = texts.map((content, index) => ({ role: index % 2 ? "assistant" : "user", content }));
    return this.create(id, { messages, ...fields });
  }

  live(id: string): Session | undefined {
    let session = this.sessions.get(id);
    while (session?.next) session = session.next;
    return session;
  }

  /** What the user has said in a conversation. */
  said(id: string): unknown[] {
    return (this.live(id)?.messages ?? [])
      .filter(({ role }) => role === "user")
      .map(({ content }) => content);
  }

  delete(id: string): void {
    this.sessions.delete(id);
    if (this.engine === "new") this.retired.add(id);
  }

  /** Compression that is not in place: the title moves to a continuation. */
  compress(id: string): void {
    const old = this.live(id);
    if (!old) throw new Error(`No conversation ${id}`);
    const { title, messages } = old;
    old.next = this.create(`continuation-${this.sessions.size}`, { title, messages, _lineage_root_id: id });
    Object.assign(old, { title: null, end_reason: "compression" });
  }
}

export function isValidId(id: string): boolean {
  return !/[\r\n\0/\\]|\.\.|^[A-Za-z]:/.test(id) && id.length <= 256;
}

/** An HTTP status and a JSON body. */
export type Answer = [status: number, body: object];

export function refusal(status: number, code: string | null, message = code): Answer {
  return [status, { error: { message, type: "invalid_request_error", param: null, code } }];
}
