import type { Backend, Entry, Speech } from "../backends/backend";
import { splitAttachments } from "./attachments";
import { inline, oneLine, shorten } from "./markdown";

/** Entries to ask for. Many are tool calls, which are not shown. */
const FETCHED = 200;
const SHOWN = 6;
const MAX_CHARACTERS = 4000;

export const CUT_OFF = "_This turn was cut off._";

/** The end of a conversation, as blocks of Markdown. It has none if nothing was said. */
export async function history(
  entries: AsyncIterable<Entry> | Iterable<Entry>,
  id: string,
  label: string,
): Promise<string[]> {
  const said: string[][] = [];
  let isPartial = false;
  for await (const entry of entries) {
    if (entry.role !== "tool") said.push(blocksOf(entry, label));
    if (said.length > SHOWN) isPartial = Boolean(said.shift());
  }
  if (said.length === 0) return [];
  const pointer = `_${isPartial ? `These are the last ${SHOWN} messages. ` : ""}\`:SessionId log\` shows the whole conversation._`;
  return [`## Earlier in ${inline(id)}`, pointer, ...said.flat()];
}

export function readEnd(backend: Backend, id: string): AsyncIterable<Entry> {
  return backend.read(id, { last: FETCHED });
}

/** The last thing that either side said, on one line. */
export async function lastWords(backend: Backend, id: string, signal: AbortSignal): Promise<string> {
  let last: Speech | undefined;
  for await (const entry of backend.read(id, { last: 20, signal })) if (entry.role !== "tool") last = entry;
  return last ? oneLine(shorten(wordsOf(last), 200)) : "";
}

export function wordsOf({ role, text }: Speech): string {
  return role === "user" ? splitAttachments(text).words : text.trim();
}

function blocksOf(speech: Speech, label: string): string[] {
  const hasAttachments = speech.role === "user" && splitAttachments(speech.text).attached !== undefined;
  const speaker = `**${speech.role === "user" ? "You" : oneLine(label)}**${hasAttachments ? ", with attachments" : ""}`;
  return [speaker, shorten(wordsOf(speech), MAX_CHARACTERS), ...(speech.cutOff ? [CUT_OFF] : [])];
}
