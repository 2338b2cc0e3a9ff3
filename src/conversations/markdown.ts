/** A code block that nothing in `text` can close. */
export function fenced(text: string, language = ""): string {
  const fence = ticksAround(text, 3);
  return `${fence}${language}\n${text}\n${fence}`;
}

/** A code span on one line. */
export function inline(text: string): string {
  const line = oneLine(text.trim().replace(/\r?\n/g, " ⏎ "));
  const ticks = ticksAround(line, 1);
  return ticks.length > 1 ? `${ticks} ${line} ${ticks}` : `\`${line}\``;
}

/** An entry of the Context block, without its tags. */
export function shownLabel(label: string): string {
  return inline(label.replace(/^<(\w+)>(.*)<\/\1>$/, "$2"));
}

export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\s]+/gu, " ").trim();
}

/** At most `length` characters, with a mark where more was left out. */
export function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length).replace(/\p{Cs}$/u, "")}…`;
}

function ticksAround(text: string, least: number): string {
  return "`".repeat(
    (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), least),
  );
}
