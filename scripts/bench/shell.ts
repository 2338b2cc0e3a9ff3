import { execFileSync, spawn } from "node:child_process";
import { resolve } from "node:path";
import { createMessageConnection } from "vscode-jsonrpc/node";
import { type Bench, race, ratio, report, time } from "./bench";
import { fillRegistry } from "./ids";

const CLI = resolve("bin/nvim-session-id.cjs");

export async function shell(bench: Bench): Promise<void> {
  const options = { cwd: bench.repo("app", "https://example.org/team/app.git"), env: bench.env };
  const node = (args: string[]) => execFileSync(process.execPath, args, { ...options, maxBuffer: 1 << 24 });
  async function against(what: string, args: () => string[], goal?: string): Promise<void> {
    const [ours, bare] = await race(
      21,
      () => node([CLI, ...args()]),
      () => node(["-e", "0"]),
    );
    report(`${what} against node -e 0`, `${ratio(ours, bare)} (${time(ours)}, ${time(bare)})`, goal);
  }

  const notes = bench.folder("notes");
  let calls = 0;
  await against("the shell command", () => [], "2x");
  await against("  a call not seen before", () => ["-C", "./".repeat(++calls)], "2x");
  await against("  outside git", () => ["-C", notes], "2x");
  await against("  env", () => ["env"], "2x");
  fillRegistry(bench, 10_000);
  await against("  with 10,000 claims", () => [], "2x");
  await against("  list of 10,000 claims", () => ["list"]);

  const server = spawn(process.execPath, [CLI, "serve"], options);
  const client = createMessageConnection(server.stdout, server.stdin);
  client.listen();
  const [roundTrip] = await race(3000, () => client.sendRequest("sessionId/get", { cwd: options.cwd }));
  report("a round trip to serve", time(roundTrip));
  client.dispose();
  server.stdin.end();
}
