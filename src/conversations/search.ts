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
export async function matchesIn(
  log: AsyncIterable<string[]>,
  pattern: RegExp,
  most: number,
): Promise<Match[]> {
  const matches: Match[] = [];
  let lnum = 0;
  for await (const lines of log) {
    for (const line of lines) {
      lnum++;
      // The title, the headings and the summaries of folds repeat what is said elsewhere, or were never said.
      const index = lnum === 1 || /^(<\/?details|## (You|.*, \d{4}-))/.test(line) ? -1 : line.search(pattern);
      if (index < 0) continue;
      const start = Math.max(index - SHOWN.before, 0);
      const text = (start > 0 ? "…" : "") + oneLine(shorten(line.slice(start), SHOWN.length));
      // A copy, so that the match does not keep a long message in memory.
      if (
        matches.push({
          lnum,
          col: Buffer.byteLength(line.slice(0, index)) + 1,
          text: Buffer.from(text).toString(),
        }) >= most
      )
        return matches;
    }
  }
  return matches;
}
