import type { Readable, Writable } from "node:stream";
import { attach } from "neovim/lib/attach/attach";

type Logger = NonNullable<Parameters<typeof attach>[0]["options"]>["logger"];

/** A client that logs nothing. Its own log would take over `console`, and hold parameters, and so keys. */
export function attachSilently(reader: Readable, writer: Writable) {
  const silent = () => {};
  const logger = { level: "error", info: silent, warn: silent, error: silent, debug: silent };
  return attach({ reader, writer, options: { logger: logger as unknown as Logger } });
}

/** `undefined` would reach Lua as `vim.NIL`, which is truthy. */
export function withoutUndefined(value: unknown): unknown {
  return typeof value === "object" ? JSON.parse(JSON.stringify(value)) : value;
}
