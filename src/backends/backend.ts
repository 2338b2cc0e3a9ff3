import { Failure } from "../errors";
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

export interface ReadOptions {
  /** The backend may leave out all but about this many entries. */
  last?: number;
  signal?: AbortSignal;
}

/** A place where conversations are kept: a gateway, or a local agent in one of its homes. */
export interface Backend extends BackendName {
  /** What the user calls it, such as "Hermes". */
  readonly label: string;
  /** Set for an agent in another home than its adapter's. A chat must be started with it. */
  readonly home?: { name: string; address: string };

  /** The binding that a claim's next turn would use here, and its conversation if that has begun. It creates nothing. */
  locate(claim: Claim): Promise<{ binding?: Binding; stored?: StoredConversation }>;

  find(id: string): Promise<StoredConversation | undefined>;

  /** `bindings` are the registry's for this backend. `onProgress` gets the number read so far. */
  list(bindings: Binding[], onProgress: (count: number) => void): Promise<StoredConversation[]>;

  /** Oldest first. */
  read(id: string, options?: ReadOptions): AsyncIterable<Entry>;

  /** `read` for several conversations, where that is quicker. Each must be read before the next is taken. */
  readEach?(ids: string[]): AsyncIterable<AsyncIterable<Entry>>;

  /** Says, a sentence at a time, what was found and what it cannot do. It throws if the backend does not work. */
  check(): Promise<{ found: string; limits: string[] }>;

  /** What `:SessionId info` adds for a conversation here. */
  facts?(binding: Binding): Record<string, string | undefined>;

  /** Returns false if this backend cannot archive. */
  archive?(id: string): Promise<boolean>;

  /** Ends whatever was started to answer the calls above. */
  close?(): Promise<void>;
}

/** All that a turn gives the agent. */
export interface Prompt {
  system: string[];
  text: string;
  /** Data URLs. */
  images: string[];
}

/** What happens in a turn. A turn that fails throws a `TurnFailure`. */
export type TurnEvent =
  /** The gateway has stored the message. */
  | { kind: "accepted" }
  | { kind: "text" | "thought" | "status"; text: string }
  | { kind: "tool"; id: string; title?: string; running: boolean }
  /** `answer` gives false if the request has expired. */
  | { kind: "permission"; command: string; choices: string[]; answer(choice: string): Promise<boolean> }
  | { kind: "done"; tokens?: number };

/** `stored` says whether the gateway has the message. */
export class TurnFailure extends Failure {
  constructor(
    message: string,
    readonly stored: "yes" | "no" | "unknown",
    /** Whether the gateway may still be working on the turn. */
    readonly mayRunOn = stored === "unknown",
  ) {
    super("gateway", message);
  }
}

/** A conversation that is ready for a turn. */
export interface Reservation {
  id: string;
  /** Absent if the gateway does not show what it has stored. */
  stored?: StoredConversation;
  /** Set when the conversation that was here has been deleted. */
  vanished?: boolean;
  /** What the user should hear once. */
  warnings: string[];
  /** Whether stopping a turn also stops a command that it is running. */
  stopsCommands: boolean;
}

/** A backend that runs the turn for us. */
export interface Gateway extends Backend {
  /** Makes sure that a conversation is this claim's, and creates it if need be. A bare id is not checked. */
  reserve(claim: Claim | string): Promise<Reservation>;

  /** Throws if a turn of this many bytes is too large. */
  checkSize(bytes: number): void;

  /** Throws if the prompt is past a limit. Nothing is sent until the result is iterated. `signal` stops the turn. */
  run(id: string, prompt: Prompt, signal: AbortSignal): AsyncIterable<TurnEvent>;

  /** After a turn was stopped or cut off, waits for a bounded time until the gateway has finished with it. */
  outlast(id: string, messagesBefore: number): Promise<void>;
}
