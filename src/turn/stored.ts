import { setTimeout as delay } from "node:timers/promises";
import type { Backend, Entry } from "../backends/backend";
import { readEnd } from "../conversations/history";

/** The old engine can take a few seconds to store a message that it has received. */
const STORING = { tries: 12, everyMs: 250 };

/** Whether the user said something near the end of a conversation. */
export async function hasSaid(backend: Backend, id: string, excerpt: string): Promise<boolean> {
  for await (const entry of readEnd(backend, id))
    if (entry.role === "user" && entry.text.includes(excerpt)) return true;
  return false;
}

/** Whether a message was stored after the conversation had `messagesBefore`. */
export async function wasStored(
  backend: Backend,
  id: string,
  excerpt: string,
  messagesBefore: number,
): Promise<boolean> {
  return ((await backend.find(id))?.messages ?? 0) !== messagesBefore && hasSaid(backend, id, excerpt);
}

/** `wasStored`, for a message that has only just been sent. */
export async function getsStored(...args: Parameters<typeof wasStored>): Promise<boolean> {
  for (let tried = 0; tried < STORING.tries; tried++) {
    if (await wasStored(...args)) return true;
    await delay(STORING.everyMs);
  }
  return false;
}

/** What follows the user's last message. */
export async function lastTurn(backend: Backend, id: string): Promise<Entry[]> {
  let turn: Entry[] = [];
  for await (const entry of readEnd(backend, id)) {
    if (entry.role === "user") turn = [];
    else turn.push(entry);
  }
  return turn;
}
