import stringWidth from "string-width";
import { inRepository, list, type Row, withLastWords, withPrefix } from "../conversations/list";
import { oneLine, shorten } from "../conversations/markdown";
import { Failure } from "../errors";
import { look } from "../registry/resolve";
import { currentId, type Invocation, logName, type Option, type User, withCatalog } from "./context";

const UNITS = [
  [86_400, "d"],
  [3600, "h"],
  [60, "min"],
] as const;
const MAX_COLUMN = 40;

/** Lets the user pick among this repository's conversations, or among all that have their prefix. */
export async function pick(
  prompt: string,
  scope: "repository" | "all",
  invocation: Invocation,
  user: User,
): Promise<Row | undefined> {
  const { query } = invocation;
  const here = await look(query);
  const filter = scope === "all" ? withPrefix(query.prefix) : await inRepository(here);
  const options = await withCatalog(user, async (catalog) => {
    const current = { id: await currentId(invocation), adapter: catalog.adapterName() };
    return toOptions(await withLastWords(await list(catalog, filter)), current);
  });
  if (options.length > 0) return user.select(prompt, options, "session-id");
  throw new Failure(
    "not_found",
    scope === "all" ? "There are no conversations yet." : "This repository has no conversations yet.",
  );
}

/** Gives each row its line, with the columns of all rows aligned. */
export function toOptions(rows: Row[], current?: { id: string; adapter?: string }): (Row & Option)[] {
  const table = rows.map((row) => {
    const cells = [
      `${row.branch ?? "-"}${row.gone ? " [gone]" : ""}`,
      row.backend,
      age(row.last_active),
      row.id,
    ];
    return cells.map(oneLine).map((text) => ({ text, width: stringWidth(text) }));
  });
  const widths = [0, 1, 2, 3].map((column) =>
    table.reduce((widest, cells) => Math.max(widest, Math.min(cells[column]?.width ?? 0, MAX_COLUMN)), 0),
  );
  return rows.map((row, index) => {
    const mark = row.id === current?.id && row.adapter === current.adapter ? "*" : " ";
    const cells = table[index]?.map(
      ({ text, width }, column) => text + " ".repeat(Math.max((widths[column] ?? 0) - width, 0)),
    );
    const text = `${mark} ${cells?.join("  ")}  ${shorten(row.last_words ?? "", 60)}`.trimEnd();
    return { ...row, text, file: logName(row) };
  });
}

function age(time?: number): string {
  if (time === undefined) return "";
  const seconds = Date.now() / 1000 - time;
  const unit = UNITS.find(([length]) => seconds >= length);
  return unit ? `${Math.floor(seconds / unit[0])} ${unit[1]} ago` : "just now";
}
