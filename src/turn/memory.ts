import type { Destination } from "../conversations/destination";

/**
 * What a chat has sent, and where. The editor keeps it as a string that it never reads, so it outlives the companion.
 * A `key` names one conversation on one gateway.
 */
export interface Memory {
  /** Where the previous turn went. */
  last?: Destination & { key: string; address: string };
  /** The key of the newest message that has gone. */
  settled?: number;
  visited: string[];
  /** For each item of the Context block, the conversations that have it. */
  holders: Record<string, string[]>;
  /** What the user has heard. A refusal that they have heard is overruled by sending again. */
  heard: string[];
  /** Text that could not be delivered, and is back in the buffer. */
  returned?: { excerpt: string; id: string; claim?: string };
  unsure?: Unsure;
}

/** A turn that was sent, and that the gateway is not known to have stored. */
export interface Unsure {
  excerpt: string;
  messagesBefore?: number;
  /** The messages that go back in the buffer if it was not stored. */
  keys: number[];
  /** The memory to go back to if it was not stored. */
  before: Memory;
}

/** `queued` is a follow-up that went back in the buffer, and so was typed for the previous turn's conversation. */
export function readMemory(stored?: string, queued?: string): Memory {
  const memory: Memory = stored ? JSON.parse(stored) : { visited: [], holders: {}, heard: [] };
  if (memory.last && queued) memory.returned ??= returnedFrom(memory.last, queued);
  return memory;
}

/** Notes that the user has heard something, and says whether they had already. */
export function hasHeard(memory: Memory, what: string): boolean {
  if (memory.heard.includes(what)) return true;
  memory.heard.push(what);
  return false;
}

/** Enough of a message to know it again. */
export function excerptOf(text: string): string {
  return text.trim().slice(0, 200).trim();
}

export function returnedFrom({ id, claim }: Destination, text: string): Memory["returned"] {
  return { excerpt: excerptOf(text), id, claim };
}

/** A copy to change for a turn that may yet be refused. What the user has heard is shared, since that stays heard. */
export function tentativeCopy(memory: Memory): Memory {
  return { ...structuredClone(memory), heard: memory.heard };
}
