import { existsSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../../errors";
import type { Evidence } from "../cache/evidence";
import type { Location } from "./locate";
import { usesReftable } from "./reftable";
import { git, type Site } from "./run";

export interface Branch {
  name: string;
  /** Set if it has no reflog, so that a rename would leave no line there. */
  unlogged?: { unborn: boolean };
}

/** The branch that a worktree is working on, if any. */
export async function readBranch(location: Location, evidence: Evidence): Promise<Branch | undefined> {
  const { gitDir, commonDir, site } = location;
  evidence.cover(join(gitDir, "HEAD"));
  const reftable = usesReftable(commonDir);
  // A migration between ref formats rewrites HEAD, so one format's files are enough.
  for (const dir of reftable ? [commonDir, gitDir] : []) evidence.cover(join(dir, "reftable/tables.list"));

  const [ref, unborn] = await Promise.all([
    git(site, ["symbolic-ref", "HEAD"], /is not a symbolic ref/),
    reftable && isUnborn(site),
  ]);
  const name = (ref?.replace(/\n$/, "") ?? interrupted(gitDir, evidence))?.replace(/^refs\/heads\//, "");
  if (name === undefined) return undefined;
  if (name.includes("\uFFFD")) {
    throw new Failure("git_refused", "The branch's name is not valid UTF-8. Rename it with `git branch -m`.");
  }

  // Reftable logs every rename of a branch that has a commit.
  if (reftable) return unborn ? { name, unlogged: { unborn } } : { name };
  const log = join(commonDir, "logs/refs/heads", name);
  if (existsSync(log) || evidence.exists(log)) return { name };
  evidence.exists(join(commonDir, "refs/heads", name));
  return { name, unlogged: { unborn: await isUnborn(site) } };
}

async function isUnborn(site: Site): Promise<boolean> {
  return !(await git(site, ["rev-parse", "--verify", "HEAD"], /Needed a single revision/));
}

/** The branch that a rebase or a bisect will return to. */
function interrupted(gitDir: string, evidence: Evidence): string | undefined {
  const read = (file: string) => evidence.text(join(gitDir, file))?.replace(/\r?\n$/, "");
  return [read("rebase-merge/head-name"), read("rebase-apply/head-name"), read("BISECT_START")].find(
    (name) => name && !/^(detached HEAD|[0-9a-f]{40}|[0-9a-f]{64})$/.test(name),
  );
}
