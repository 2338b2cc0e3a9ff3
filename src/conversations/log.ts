import type { Entry, Speech, ToolCall } from "../backends/backend";
import { splitAttachments } from "./attachments";
import { CUT_OFF } from "./history";
import { fenced, inline, oneLine, shorten } from "./markdown";

const OUTCOMES = { completed: "✓", failed: "✗", needs_approval: "✗ (it needed an approval)" };

/** A whole conversation as Markdown, an entry at a time, each a run of whole lines. The editor folds each `<details>` block. */
export async function* logText(
  entries: AsyncIterable<Entry>,
  id: string,
  label: string,
): AsyncGenerator<string> {
  yield `# ${id}`;
  let previous: string | undefined;
  for await (const entry of entries) {
    const speaker = entry.role === "user" ? "You" : oneLine(label);
    const heading = speaker !== previous || entry.role === "user" ? [`## ${speaker}${timeOf(entry)}`] : [];
    previous = speaker;
    const blocks = [...heading, ...(entry.role === "tool" ? toolBlocks(entry) : speechBlocks(entry))];
    // A buffer's line can hold neither a carriage return nor, from Vimscript, a NUL.
    yield `\n${blocks.join("\n\n")}`.replace(/\r\n?/g, "\n").replaceAll("\0", "\uFFFD");
  }
}

function speechBlocks({ role, text, cutOff }: Speech): string[] {
  const { words, attached } =
    role === "user" ? splitAttachments(text) : { words: text.trim(), attached: undefined };
  // Text that was cut off or typed in haste can leave a fence open, which would swallow the rest.
  const isOpen = (words.match(/^ {0,3}(```|~~~)/gm)?.length ?? 0) % 2 === 1;
  return [
    ...(attached ? folded("Attached", [fenced(attached)]) : []),
    isOpen ? fenced(words, "markdown") : words,
    ...(cutOff ? [CUT_OFF] : []),
  ];
}

function toolBlocks({ name, input, output, outcome }: ToolCall): string[] {
  const summary = `${outcome ? OUTCOMES[outcome] : "•"} ${oneLine(name)}: ${inline(shorten(input, 80))}`;
  return folded(summary, [fenced(input), ...(output ? [fenced(output)] : [])]);
}

function folded(summary: string, blocks: string[]): string[] {
  return [`<details data-fold><summary>${summary}</summary>`, ...blocks, "</details>"];
}

/** In the local time zone. */
function timeOf({ time }: Entry): string {
  if (!time) return "";
  const date = new Date(time * 1000);
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return `, ${local.toISOString().slice(0, 16).replace("T", " ")}`;
}
