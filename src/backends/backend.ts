import type { BackendName } from "../registry/bindings";
import type { Binding, Claim } from "../registry/records";

/** A conversation that a backend has. */
export interface StoredConversation {
  /** The backend's own id for it. */
  id: string;
  /** Absent where the backend does not count them. */
  messages?: number;
  /** Unix seconds. */
  lastActive?: number;
  /** The stamps of the work that it was reserved for. */
  stamps?: string[];
  pinned?: boolean;
}

export interface Speech {
  role: "user" | "agent";
  /** A user's text is whole, with whatever was attached to it. */
  text: string;
  /** Unix seconds. */
  time?: number;
  /** Set on the last words of a turn that did not finish. */
  cutOff?: boolean;
}

export interface ToolCall {
  role: "tool";
  id: string;
  name: string;
  /** The command, or else the arguments. */
  input: string;
  output: string;
  /** Absent when the backend does not say. */
  outcome?: "completed" | "failed" | "needs_approval";
  time?: number;
}

/** One step of a conversation. A backend's notes to itself are left out. */
export type Entry = Speech | ToolCall;

/** A place where conversations are kept: a gateway, or a local agent in one of its homes. */
export interface Backend extends BackendName {
  /** What the user calls it, such as "Hermes". */
  readonly label: string;

  /** The binding that a claim's next turn would use here, and its conversation if that has begun. It creates nothing. */
  locate(claim: Claim): Promise<{ binding?: Binding; stored?: StoredConversation }>;

  find(id: string): Promise<StoredConversation | undefined>;

  /** `bindings` are the registry's for this backend. `onProgress` gets the number read so far. */
  list(bindings: Binding[], onProgress: (count: number) => void): Promise<StoredConversation[]>;

  /** Oldest first. With `last`, the backend may leave out all but about that many entries. */
  read(id: string, last?: number): AsyncIterable<Entry>;

  /** Returns false if this backend cannot archive. */
  archive?(id: string): Promise<boolean>;

  /** Ends whatever was started to answer the calls above. */
  close?(): Promise<void>;
}
