import { Console } from "node:console";
import type { NvimPlugin } from "neovim";
import { type Problem, toProblem } from "../errors";
import { launch } from "../launch";
import { type Answer, Calls } from "./calls";
import { requireFreshBuild } from "./freshness";
import type { Caller } from "./method";
import { dispatch } from "./methods";
import { attachSilently, withoutUndefined } from "./nvim-client";

type Reply = { result: unknown } | { error: Problem };
type Client = { notify(method: string, args: unknown[]): void };

/** Serves the shim on standard input and output. A request is answered; a notification's answer is an event. */
export function serve(): void {
  const [directory = ".", gitTimeoutMs] = process.argv.slice(2);
  launch.directory = directory;
  launch.gitTimeoutMs = Number(gitTimeoutMs ?? launch.gitTimeoutMs);
  try {
    requireFreshBuild();
  } catch (error) {
    console.error(`session-id: ${toProblem(error).message}`);
    end(1);
  }

  // Standard output is the protocol.
  globalThis.console = new Console(process.stderr);
  const nvim = attachSilently(process.stdin, process.stdout);
  const caller = { notify: (event: string, data: object) => emit(nvim, event, data) };

  nvim.on("request", async (name: string, [params]: unknown[], response: { send(reply: Reply): void }) => {
    response.send(await answer(name, params, caller));
  });
  const calls = new Calls((...event) => emit(nvim, ...event));
  nvim.on("notification", async (name: string, [ticket, params]: [number, unknown]) => {
    if (name === "$cancel") calls.cancel(ticket);
    else if (name === "$answer") calls.answer(ticket, params as Answer);
    else if (!name.startsWith("nvim_")) await calls.run(ticket, (each) => answer(name, params, each));
  });
  nvim.on("disconnect", () => end(0));
  process.stdout.on("error", () => end(0));
}

/** As a classic remote plugin: `SessionIdCall(method, params)` gives `{ result }` or `{ error }`. */
export function register(plugin: NvimPlugin): void {
  const caller: Caller = { notify: (event, data) => emit(plugin.nvim, event, data) };
  const call = ([name, params]: [string, unknown]) => answer(name, params, caller);
  plugin.registerFunction("SessionIdCall", call, { sync: true });
}

async function answer(name: string, params: unknown, caller: Caller): Promise<Reply> {
  try {
    return { result: withoutUndefined((await dispatch(name, params, caller)) ?? true) };
  } catch (error) {
    return { error: toProblem(error) };
  }
}

function emit(nvim: Client, event: string, data: object, ...numbers: (number | undefined)[]): void {
  nvim.notify("nvim_exec_lua", [
    'require("session-id.companion").receive(...)',
    [event, withoutUndefined(data), ...numbers],
  ]);
}

/** Neovim makes the companion a group's leader, so this takes a stuck git too. And a signal cannot hang. */
function end(status: number): void {
  try {
    process.kill(-process.pid, "SIGKILL");
  } finally {
    process.exit(status);
  }
}
