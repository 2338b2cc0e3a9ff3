import { join, relative } from "node:path";
import type { Checkout } from "../workspace/git/checkout";
import { readBranch } from "../workspace/git/head";
import type { Location } from "../workspace/git/locate";
import { branchNames, readHeadLog, renamesOf } from "../workspace/git/reflog";
import { type Clone, remember } from "./records";
import type { Transaction } from "./transaction";

// A branch has no reflog before its first commit, or in a bare store until a worktree commits to it.
// Its rename shows only in the worktree that is on it, so such worktrees are remembered.

type Unlogged = Clone["unlogged"];

export function noteUnlogged(unlogged: Unlogged, { branch }: Checkout, location: Location): Unlogged {
  const worktree = relative(location.commonDir, location.gitDir);
  const isHere = (other: Unlogged[number]) => other.worktree === worktree;
  if (!branch?.unlogged) return unlogged.filter((other) => !isHere(other));
  return remember(unlogged, { worktree, branch: branch.name, unborn: branch.unlogged.unborn }, isHere);
}

/** What the branch `name` was called when it had no reflog, if that is sure. */
export async function unloggedName(
  { evidence }: Transaction,
  unlogged: Unlogged,
  name: string,
  { commonDir, site: here }: Location,
): Promise<string | undefined> {
  for (const { worktree, branch, unborn } of unlogged) {
    const gitDir = join(commonDir, worktree);
    if (branch === name || !evidence.exists(gitDir)) continue;
    const site = { cwd: gitDir, gitDir };
    const now = await readBranch({ root: gitDir, gitDir, commonDir, site }, evidence).catch(() => undefined);
    if (now?.name !== name) continue;

    const log = await readHeadLog(site, gitDir);
    const lastSwitch = log.findLastIndex(({ message }) => message.startsWith("checkout: "));
    if (renamesOf(name, log.slice(lastSwitch + 1)).some(({ from }) => from === branch)) return branch;

    // Before the first commit not even that log has a line. But a switch away would have left one.
    if (!unborn || (log.length === 0 && !now.unlogged?.unborn)) continue;
    const left = log.some(({ message }) => message.startsWith(`checkout: moving from ${branch} to `));
    if (!left && !(await branchNames(here)).has(branch)) return branch;
  }
  return undefined;
}
