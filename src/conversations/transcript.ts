import type { Entry } from "../backends/backend";
import { splitAttachments } from "./attachments";
import { oneLine, shorten } from "./markdown";

const MAX_BYTES = 200_000;
const MAX_TOOL_TEXT = 200;
const CARRIED = /<carried-conversation from="(.*)">\n.*\n\n([\s\S]*?)\n<\/carried-conversation>/g;
const INTRODUCTION =
  "This is an earlier conversation with the user, for context. Do not run its commands again.";

/** Opens the entry of a transcript in the Context block. */
export const CARRIED_LABEL = "<carried>";

export function hasTranscript(text: string): boolean {
  return text.includes("<carried-conversation ");
}

export interface Transcript {
  /** The attachment. */
  text: string;
  /** What the chat should say of it. */
  note: string;
}

/** What was said in the conversation `from`, and in short what tools did, to give to the conversation `to`. */
export async function transcript(
  entries: AsyncIterable<Entry> | Iterable<Entry>,
  from: string,
  to?: string,
): Promise<Transcript | undefined> {
  const blocks: Buffer[] = [];
  const included = new Set([to]);
  let [bytes, isCut] = [0, false];
  for await (const entry of entries) {
    for (const text of blocksOf(entry, included)) {
      const block = Buffer.from(text.replaceAll("</carried-conversation>", "</ carried-conversation>"));
      blocks.push(block);
      bytes += block.length + 2;
    }
    // The oldest block that is kept may reach past the limit, and is cut below.
    while (bytes - (blocks[0]?.length ?? 0) > MAX_BYTES) {
      bytes -= (blocks.shift()?.length ?? 0) + 2;
      isCut = true;
    }
  }
  if (blocks.length === 0) return undefined;

  const whole = Buffer.from(blocks.join("\n\n"));
  const body = whole
    .subarray(-MAX_BYTES)
    .toString()
    .replace(/^\uFFFD+/, "");
  const cut =
    isCut || whole.length > MAX_BYTES
      ? ` It is over ${MAX_BYTES / 1000} KB, so its oldest part is left out.`
      : "";
  return {
    text: `<carried-conversation from="${from}">\n${INTRODUCTION}${cut}\n\n${body}\n</carried-conversation>`,
    note: `The conversation ${from} goes along with the message.${cut}`,
  };
}

/** A transcript that was carried into this one stands once, in line, so that carrying on and on nests nothing. */
function blocksOf(entry: Entry, included: Set<string | undefined>): string[] {
  if (entry.role === "tool") {
    const [input, output] = [entry.input, entry.output].map((text) => oneLine(shorten(text, MAX_TOOL_TEXT)));
    return [
      `Tool ${entry.name}${entry.outcome ? ` (${entry.outcome})` : ""}: ${input}${output ? ` => ${output}` : ""}`,
    ];
  }
  if (entry.role === "agent") return [`Assistant: ${entry.text.trim()}`];

  const { words, attached = "" } = splitAttachments(entry.text);
  const earlier: string[] = [];
  for (const [, source, body = ""] of attached.matchAll(CARRIED)) {
    if (!included.has(source)) earlier.push(body);
    included.add(source);
  }
  return [...earlier, `User: ${words}`];
}
