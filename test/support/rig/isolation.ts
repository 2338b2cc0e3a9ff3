import { spawnSync } from "node:child_process";

/** The second form needs no privileges. */
const NETWORK_FLAGS = [["--net"], ["--net", "--map-root-user"]];
const PROCESS_FLAGS = ["--pid", "--mount-proc", "--kill-child"];

/** The shell stays, because the first process of a namespace must collect its orphans. */
const SHELL = ["sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh"];

/**
 * Runs a command in a network namespace that has only loopback, and gives its exit status.
 * With `endTogether`, everything that it starts is killed when it ends.
 * Where the system allows no namespace, it says so and runs the command as it is.
 */
export function runIsolated(command: string[], { endTogether = false } = {}): number {
  const withProcesses = endTogether ? NETWORK_FLAGS.map((flags) => [...flags, ...PROCESS_FLAGS]) : [];
  const flags = [...withProcesses, ...NETWORK_FLAGS].find(
    (candidate) => spawnSync("unshare", [...candidate, ...SHELL, "true"]).status === 0,
  );
  if (flags) return run(["unshare", ...flags, ...SHELL, ...command]);
  console.error("This system allows no network namespace (unshare and ip), so the network is not cut off.");
  return run(command);
}

export function run([program = "", ...args]: string[]): number {
  const { status, error } = spawnSync(program, args, { stdio: "inherit" });
  if (error) throw error;
  return status ?? 1;
}
