import { rowsOf, type Seed, type StoredMessage } from "../gateway";
import type { Run } from "./run";

export interface Session {
  id: string;
  source: string;
  title: string | null;
  started_at: number;
  last_active: number;
  end_reason: string | null;
  pinned: boolean;
  archived: boolean;
  hidden: boolean;
  parent_session_id: string | null;
  messages: StoredMessage[];
  /** The running turn, then those that wait. */
  queue: Run[];
  /** The gateway died in one of its turns. */
  isPaused?: boolean;
  /** The continuation, after compression. */
  next?: Session;
  _lineage_root_id?: string;
}

/** One profile's conversations. */
export class Store {
  readonly sessions = new Map<string, Session>();
  /** Deleted ids, which can never be used again. */
  readonly retired = new Set<string>();

  create(id: string, fields: Partial<Session> = {}): Session {
    const now = Date.now() / 1000;
    const session: Session = {
      id,
      source: "api_server",
      title: null,
      started_at: now,
      last_active: now,
      end_reason: null,
      parent_session_id: null,
      pinned: false,
      archived: false,
      hidden: false,
      messages: [],
      queue: [],
      ...fields,
    };
    this.sessions.set(id, session);
    return session;
  }

  seed(id: string, texts: Seed, fields: Partial<Session> = {}): Session {
    return this.create(id, { messages: rowsOf(texts), ...fields });
  }

  /** What the list shows, latest activity first. */
  listed(): Session[] {
    return [...this.sessions.values()]
      .filter(({ archived, hidden, next }) => !archived && !hidden && !next)
      .reverse()
      .sort((a, b) => b.last_active - a.last_active);
  }

  /** The row that takes a conversation's turns: its own, or its last continuation. */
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
    this.retired.add(id);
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
