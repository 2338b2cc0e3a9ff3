import { join, relative } from "node:path";
import type { Checkout } from "../workspace/git/checkout";
import { readBranch } from "../workspace/git/head";
import type { Location } from "../workspace/git/locate";
import { branchNames, type Entry, readHeadLog, renamesOf, switchIn } from "../workspace/git/reflog";
import { type Clone, remember } from "./records";
import type { Transaction } from "./transaction";

// A branch has no reflog before its first commit, or in a bare store until a worktree commits to it.
// Its rename shows only in the worktree that is on it, so such worktrees are remembered.

type Unlogged = Clone["unlogged"];

export function worktreeOf({ commonDir, gitDir }: Location): string {
  return relative(commonDir, gitDir);
}

export function noteUnlogged(unlogged: Unlogged, { branch }: Checkout, location: Location): Unlogged {
  const worktree = worktreeOf(location);
  const isHere = (other: Unlogged[number]) => other.worktree === worktree;
  if (!branch?.unlogged) return unlogged.filter((other) => !isHere(other));
  return remember(unlogged, { worktree, branch: branch.name, unborn: branch.unlogged.unborn }, isHere);
}

/** The renames of these worktrees' branches, where they are sure. */
export async function unloggedRenames(
  { evidence }: Transaction,
  unlogged: Unlogged,
  { commonDir, site: here }: Location,
): Promise<Map<string, string>> {
  const renames = new Map<string, string>();
  for (const { worktree, branch, unborn } of unlogged) {
    const gitDir = join(commonDir, worktree);
    if (!evidence.exists(gitDir)) continue;
    const site = { cwd: gitDir, gitDir };
    const now = await readBranch({ root: gitDir, gitDir, commonDir, site }, evidence).catch(() => undefined);
    if (!now || now.name === branch) continue;

    const log = await readHeadLog(site, gitDir);
    const sinceSwitch = log.slice(log.findLastIndex(switchIn) + 1);
    if (renamesOf(now.name, sinceSwitch).some(({ from }) => from === branch)) {
      renames.set(branch, now.name);
    } else if (unborn && !log.some((entry) => switchIn(entry)?.from === branch)) {
      // Before the first commit not even that log has a line. But a switch away would have left one.
      const name = now.unlogged?.unborn ? now.name : nameAtFirstCommit(log, now.name);
      const names = await branchNames(here);
      if (name && names.has(name) && !names.has(branch)) renames.set(branch, name);
    }
  }
  return renames;
}

function nameAtFirstCommit(log: Entry[], current: string): string | undefined {
  const first = log.findLastIndex(({ message }) => /^(commit \(initial\)|initial pull)/.test(message));
  return first < 0 ? undefined : (log.slice(first).map(switchIn).find(Boolean)?.from ?? current);
}
