import { oneLine, shorten } from "./markdown";

const SHOWN = { before: 60, length: 200 };

/** A place in a log. As in a quickfix list, `lnum` counts from 1 and `col` counts bytes from 1. */
export interface Match {
  lnum: number;
  col: number;
  text: string;
}

/** Matches `text` literally, with Neovim's meaning of the two options. */
export function literalPattern(text: string, options: { ignorecase?: boolean; smartcase?: boolean }): RegExp {
  const ignoresCase = options.ignorecase && !(options.smartcase && /\p{Lu}/u.test(text));
  return new RegExp(text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), ignoresCase ? "iu" : "u");
}

/** The first match on each line, up to `most`. */
export async function matchesIn(log: AsyncIterable<string>, pattern: RegExp, most: number): Promise<Match[]> {
  const matches: Match[] = [];
  let lines = 0;
  for await (const text of log) {
    const own = pattern.test(text)
      ? text.split("\n").flatMap((line, index) => matchOn(line, lines + index + 1, pattern))
      : [];
    matches.push(...own.slice(0, most - matches.length));
    if (matches.length === most) break;
    lines += countLines(text);
  }
  return matches;
}

function matchOn(line: string, lnum: number, pattern: RegExp): Match[] {
  const index = line.search(pattern);
  // The title, the headings and the summaries of folds repeat what is said elsewhere, or were never said.
  if (index < 0 || lnum === 1 || /^(<\/?details|## (You|.*, \d{4}-))/.test(line)) return [];
  const start = Math.max(index - SHOWN.before, 0);
  const shown = (start > 0 ? "…" : "") + oneLine(shorten(line.slice(start), SHOWN.length));
  // A copy, so that the match does not keep a long message in memory.
  return [{ lnum, col: Buffer.byteLength(line.slice(0, index)) + 1, text: Buffer.from(shown).toString() }];
}

function countLines(text: string): number {
  let count = 1;
  for (let index = text.indexOf("\n"); index >= 0; index = text.indexOf("\n", index + 1)) count++;
  return count;
}
