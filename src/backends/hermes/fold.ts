import { Failure } from "../../errors";
import type { Prompt } from "../backend";

// Hermes reads only the last message of a request, and silently cuts any text at this many code points.
const MAX_TEXT = 65_536;
const MAX_PARTS = 1000;
const MAX_BODY = 10_000_000;

/** The body of a request that gives the agent all of `prompt`. */
export function fold({ system, text, images }: Prompt, parameters: object): string {
  const parts = [
    ...split(text).map((piece) => ({ type: "text", text: piece })),
    ...images.map((url) => ({ type: "image_url", image_url: { url } })),
  ];
  if (parts.length > MAX_PARTS) {
    throw new Failure(
      "limit",
      `The turn has ${parts.length} parts, and Hermes reads at most ${MAX_PARTS}. Attach less.`,
    );
  }
  const messages = [
    ...split(system.join("\n\n")).map((content) => ({ role: "system", content })),
    { role: "user", content: parts.length === 1 && text ? text : parts },
  ];
  const body = JSON.stringify({ model: "hermes-agent", ...parameters, stream: true, messages });
  checkSize(Buffer.byteLength(body));
  return body;
}

export function checkSize(bytes: number): void {
  if (bytes <= MAX_BODY) return;
  throw new Failure(
    "limit",
    `The turn is ${bytes} bytes, and Hermes takes at most ${MAX_BODY}. Attach less.`,
  );
}

/** Splits at newlines and leaves them out, since Hermes joins the pieces with one. */
function split(text: string): string[] {
  const pieces: string[] = [];
  for (let start = 0; start < text.length; ) {
    const limit = afterCodePoints(text, start, MAX_TEXT);
    // Hermes drops an empty piece, so a piece cannot end at its own start.
    const newline = limit < text.length ? text.slice(start, limit + 1).lastIndexOf("\n") : -1;
    const end = newline > 0 ? start + newline : limit;
    pieces.push(text.slice(start, end));
    start = newline > 0 ? end + 1 : end;
  }
  return pieces;
}

function afterCodePoints(text: string, start: number, count: number): number {
  let index = start;
  for (let seen = 0; seen < count && index < text.length; seen++) {
    index += (text.codePointAt(index) ?? 0) > 0xffff ? 2 : 1;
  }
  return index;
}
