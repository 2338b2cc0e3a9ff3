import { spawn } from "node:child_process";
import { createMessageConnection, StreamMessageReader, StreamMessageWriter } from "vscode-jsonrpc/node";
import { CLI } from "../support/world";

/** `nvim-session-id serve`, and a client of it. */
export function serve(w) {
  const child = spawn(process.execPath, [CLI, "serve"], { env: w.env });
  const client = createMessageConnection(
    new StreamMessageReader(child.stdout),
    new StreamMessageWriter(child.stdin),
  );
  client.listen();
  w.cleanups.push(() => child.kill());
  return { child, client };
}
