import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

const GRACE_MS = 2000;
/** How long the others get once the leader has gone. */
const STRAGGLER_MS = 100;

/**
 * Ends a process that leads a group, and all that it started. Its commands can have groups of their own,
 * so they are looked up while they still have a parent.
 */
export async function endFamily(leader: number, exited: Promise<unknown>): Promise<void> {
  const groups = await groupsBelow(leader);
  signal(groups, "SIGTERM");
  await Promise.race([exited, sleep(GRACE_MS)]);
  for (let waited = 0; waited < STRAGGLER_MS && signal(groups, 0); waited += 10) await sleep(10);
  signal(groups, "SIGKILL");
  await exited;
}

/** Returns whether any of the groups still exists. */
function signal(groups: number[], name: NodeJS.Signals | 0): boolean {
  const reached = groups.filter((group) => {
    try {
      return process.kill(-group, name);
    } catch {
      return false;
    }
  });
  return reached.length > 0;
}

/** Without `ps`, only the leader's own group is found. */
async function groupsBelow(leader: number): Promise<number[]> {
  const table = await new Promise<string>((resolve) =>
    execFile("ps", ["-A", "-o", "pid=,ppid=,pgid="], (_, output) => resolve(output)),
  );
  const rows = table.split("\n").map((line) => line.trim().split(/\s+/).map(Number));
  const family = new Set([leader]);
  const groups = new Set([leader]);
  for (const member of family) {
    for (const [pid, parent, group] of rows) {
      if (!pid || !group || (parent !== member && group !== member)) continue;
      family.add(pid);
      groups.add(group);
    }
  }
  return [...groups];
}
