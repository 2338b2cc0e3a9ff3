import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inflateSync } from "node:zlib";
import { hash } from "../identity/hash";

// The layout is in git's Documentation/technical/reftable. Only git interprets the records.

const HEADER_BYTES: Record<number, number> = { 1: 24, 2: 28 };
const LOG_BLOCK = "g".charCodeAt(0);
const NAMING = /Branch: (renamed|copied) [^\n]*/g;
/** The bytes before a message, which hold its time. */
const TIME_BYTES = 8;

export function usesReftable(commonDir: string): boolean {
  return existsSync(join(commonDir, "reftable"));
}

/** A hash of every line about a rename or a copy. Git takes most of a second to find them among 10,000 branches. */
export function hashOfRenames(commonDir: string): string | undefined {
  const read = (name: string) => readFileSync(join(commonDir, "reftable", name));
  try {
    const tables = read("tables.list").toString().split("\n").filter(Boolean);
    const text = tables.map((name) => logText(read(name))).join("");
    const lines = [...text.matchAll(NAMING)].map(({ 0: line, index }) =>
      text.slice(index - TIME_BYTES, index + line.length),
    );
    return hash(lines.sort().join("\n"), 32);
  } catch {
    // Git has just compacted the tables, or they have a newer format.
    return undefined;
  }
}

function logText(table: Buffer): string {
  const header = HEADER_BYTES[table.readUint8(4)];
  if (header === undefined) throw new Error("unknown version");
  let text = "";
  // The footer says where the logs begin. It says 0 if they come first.
  let at = Number(table.readBigUint64BE(table.length - 20)) || header;
  while (table[at] === LOG_BLOCK) {
    const { buffer, engine } = inflateSync(table.subarray(at + 4), { info: true }) as unknown as Inflated;
    text += buffer.toString("latin1");
    at += 4 + engine.bytesWritten;
  }
  return text;
}

/** What `info: true` gives, which Node's types leave out. */
interface Inflated {
  buffer: Buffer;
  engine: { bytesWritten: number };
}
