import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { version } from "../../package.json";
import { stopBackgroundCompilers } from "../compilers";
import { Failure, toProblem } from "../errors";
import { Evidence } from "../workspace/cache/evidence";
import { requireFreshBuild } from "./freshness";
import type { Caller } from "./method";
import { methods } from "./methods";
import { record } from "./replay";

const HELP = `Usage: nvim-session-id [-C DIR] [--prefix P] [--scope S] [--unique] [--json] [COMMAND]

Prints the id of a directory's conversation, as session-id.nvim gives it, and claims it.

Commands:
  info         show everything about the id, and claim nothing
  list         list the ids in the registry
  env          print NVIM_SESSION_ID and NVIM_SESSION_WORKTREE for a shell's eval
  serve        speak JSON-RPC on standard input and output
  acp -- CMD   run an ACP agent with one session for each branch (options go after acp)

Options:
  -C DIR       the directory (default: the current one)
  --prefix P   the id's first word (default: nvim)
  --scope S    branch, repo or checkout (default: branch)
  --unique     give a new claim the hash suffix
  --json       print JSON
  -h, --help   show this help
  --version    show the version`;

const evidence = new Evidence();
const caller: Caller = { notify() {}, evidence };

function parse() {
  try {
    return parseArgs({
      allowPositionals: true,
      options: {
        directory: { type: "string", short: "C", default: "." },
        prefix: { type: "string" },
        scope: { type: "string" },
        unique: { type: "boolean" },
        json: { type: "boolean" },
        help: { type: "boolean", short: "h" },
        version: { type: "boolean" },
      },
    });
  } catch (error) {
    throw new Failure("bad_params", (error as Error).message);
  }
}

async function run(): Promise<string[]> {
  const { values, positionals } = parse();
  if (values.help) return [HELP];
  if (values.version) return [version];
  requireFreshBuild();

  const options = { prefix: values.prefix, scope: values.scope, unique: values.unique };
  const params = () => ({ cwd: absolute(values.directory), ...options });
  const show = <T>(result: T, lines: (result: T) => string[]) =>
    values.json ? [JSON.stringify(result, (_, value) => value ?? null)] : lines(result);

  switch (positionals.join(" ")) {
    case "":
      return show(await methods.claim(params(), caller), ({ id }) => [id]);
    case "info":
      return show(await methods.info(params(), caller), (info) =>
        Object.entries(info).flatMap(([key, value]) =>
          value === undefined ? [] : `${key}: ${printable(value)}`,
        ),
      );
    case "list":
      return show(await methods.list(undefined, caller), (claims) =>
        claims.map(({ id, repo, branch, root }) => [id, repo, branch, root].map(printable).join("\t")),
      );
    case "env":
      return show(await methods.env(params(), caller), (markers) => Object.entries(markers).map(assignment));
    case "serve":
      (await import("./jsonrpc")).serve(options);
      return [];
    default:
      throw new Failure("bad_params", `Unknown command: ${positionals.join(" ")}`);
  }
}

function absolute(directory: string): string {
  try {
    return resolve(directory);
  } catch {
    // The current directory has been deleted.
    return "";
  }
}

function printable(value: unknown): string {
  return String(value ?? "-").replace(/\p{Cc}/gu, "?");
}

function assignment([name, value]: [string, string | undefined]): string {
  return value === undefined ? `unset ${name}` : `export ${name}='${value.replaceAll("'", "'\\''")}'`;
}

stopBackgroundCompilers();
// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on("error", () => process.exit());

run().then(
  (lines) => {
    const output = lines.map((line) => `${line}\n`).join("");
    record(evidence, output);
    // simple-git leaves timers behind that would keep the process for another 50 ms.
    // `serve` prints nothing, and must stay.
    if (output !== "") process.stdout.write(output, () => process.exit());
  },
  (error) => {
    const { code, message } = toProblem(error);
    const wrongCall = code === "bad_params";
    process.stderr.write(`nvim-session-id: ${message}\n${wrongCall ? "See nvim-session-id --help.\n" : ""}`);
    process.exit(wrongCall ? 2 : 1);
  },
);
