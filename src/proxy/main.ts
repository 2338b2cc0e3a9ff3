import { parseArgs } from "node:util";
import { setFlagsFromString } from "node:v8";
import { withHome } from "../backends/acp/agents";
import type { AgentProcess } from "../backends/acp/process";
import { Program } from "../backends/acp/program";
import { stopBackgroundCompilers } from "../compilers";
import { Failure, toProblem } from "../errors";
import { launch } from "../launch";
import type { Link } from "./editor";

const USAGE = "Usage: nvim-session-id acp [--prefix P] [--scope S] [--unique] [--carry] -- COMMAND…";

let program: Program | undefined;

function parse() {
  const args = process.argv.slice(3);
  const end = args.indexOf("--");
  if (end < 0 || !args[end + 1]) throw new Failure("bad_params", "Give the agent's command after `--`.");
  const text = { type: "string" } as const;
  const flag = { type: "boolean" } as const;
  try {
    const options = { prefix: text, scope: text, unique: flag, carry: flag };
    return { options: parseArgs({ args: args.slice(0, end), options }).values, command: args.slice(end + 1) };
  } catch (error) {
    throw new Failure("bad_params", (error as Error).message);
  }
}

async function main(): Promise<void> {
  const { options, command } = parse();
  const directory = process.cwd();
  const { NVIM_SESSION_EDITOR: editor, ...env } = process.env;
  const link: Link | undefined = editor ? JSON.parse(editor) : undefined;
  program = new Program(command, withHome(env, link?.home), directory);
  Object.assign(launch, { directory }, link?.launch);
  Object.assign(process.env, link?.env);
  // The agent starts while the rest of the proxy loads.
  const first = program.spawn(directory);
  // Neovim can start an adapter for something other than a chat, which gets no branch's conversation.
  if (link && !link.token) return standAside(first);
  (await import("./serve")).serve({ program, first, options, link, quit });
}

function standAside(agent: AgentProcess): void {
  process.stdin.pipe(agent.child.stdin);
  agent.child.stdout.pipe(process.stdout);
  agent.once("end", () => void quit(1));
}

async function quit(status = 0): Promise<void> {
  await program?.stopAll();
  process.exit(status);
}

function fail(error: unknown): void {
  const { code, message } = toProblem(error);
  console.error(`nvim-session-id: ${message}${code === "bad_params" ? `\n${USAGE}` : ""}`);
  void quit(code === "bad_params" ? 2 : 1);
}

// The proxy only passes lines on. The optimising compiler would cost it 6 MB, and a roomy heap far more.
stopBackgroundCompilers();
setFlagsFromString("--optimize-for-size");
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => void quit());
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => void quit());
process.stdin.on("end", () => void quit());
process.on("uncaughtException", fail);
main().catch(fail);
