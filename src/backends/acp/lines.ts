import type { Readable, Writable } from "node:stream";
import type { Message } from "./protocol";

const MAX_LINE = 32 * 1024 * 1024;
export const LINE_LIMIT = "32 MiB";
/** How much of each end of a refused line is kept. */
const ENDS = 200;

interface Handlers {
  onMessage(message: Message): void;
  /** A line that is no JSON object, such as an agent's banner. */
  onOther?(): void;
  /** `ends` has the line's first and last bytes, where its id is likely to be. */
  onTooLong(ends: string): void;
}

/** Reads one JSON message from each line. `readline` would keep a line of any length. */
export function readMessages(stream: Readable, handlers: Handlers): void {
  let pieces: Buffer[] = [];
  let length = 0;

  function add(piece: Buffer): void {
    pieces.push(piece);
    length += piece.length;
    if (length <= MAX_LINE) return;
    const tail = Buffer.concat(pieces.slice(-2)).subarray(-ENDS);
    pieces = [Buffer.concat(pieces, ENDS), tail];
  }

  function finish(): void {
    const line = Buffer.concat(pieces).toString();
    const tooLong = length > MAX_LINE;
    pieces = [];
    length = 0;
    const message = tooLong ? undefined : parse(line);
    if (message) handlers.onMessage(message);
    else if (tooLong) handlers.onTooLong(line);
    else if (line.trim() !== "") handlers.onOther?.();
  }

  stream.on("data", (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf("\n"); end >= 0; end = chunk.indexOf("\n", start)) {
      add(chunk.subarray(start, end));
      finish();
      start = end + 1;
    }
    add(chunk.subarray(start));
  });
}

export function writeMessage(stream: Writable, message: Message): void {
  stream.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
}

function parse(line: string): Message | undefined {
  try {
    return line.trimStart().startsWith("{") ? JSON.parse(line) : undefined;
  } catch {
    return undefined;
  }
}
