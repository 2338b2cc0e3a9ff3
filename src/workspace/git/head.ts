import { join } from "node:path";
import { Failure } from "../../errors";
import type { Evidence } from "../cache/evidence";
import type { Location } from "./locate";
import { allRenames, namedAt, type Rename, usesReftable } from "./reflog";
import { git } from "./run";

export interface Branch {
  name: string;
  /** When the branch got this name, in Unix seconds, if its reflog says. */
  namedAt?: number;
  /** Whether it had another name before. */
  renamed: boolean;
  /** When all this was read, in Unix seconds. */
  readAt: number;
  /** The renames of every branch in the repository. It reads all their reflogs, so ask only with cause. */
  renames(): Promise<Rename[]>;
}

/** The branch that a worktree is working on, if any. */
export async function readBranch(location: Location, evidence: Evidence): Promise<Branch | undefined> {
  const { gitDir, commonDir, site } = location;
  const readAt = Math.floor(Date.now() / 1000);
  evidence.cover(join(gitDir, "HEAD"));
  const reftable = usesReftable(commonDir);
  // A migration between ref formats rewrites HEAD, so one format's files are enough.
  for (const dir of reftable ? [commonDir, gitDir] : []) evidence.cover(join(dir, "reftable/tables.list"));

  const ref = await git(site, ["symbolic-ref", "HEAD"], /is not a symbolic ref/);
  const name = (ref?.replace(/\n$/, "") ?? interrupted(gitDir, evidence))?.replace(/^refs\/heads\//, "");
  if (name === undefined) return undefined;
  if (name.includes("\uFFFD")) {
    throw new Failure("git_refused", "The branch's name is not valid UTF-8. Rename it with `git branch -m`.");
  }

  // A name that is given to a new branch leaves HEAD as it was, and can even leave the reflog's text.
  const logged =
    reftable || evidence.observe(join(commonDir, "logs/refs/heads", name), "stamp") !== undefined;
  let renames: Promise<Rename[]> | undefined;
  return {
    name,
    readAt,
    ...(logged ? await namedAt(site, name) : { renamed: false }),
    renames: () =>
      (renames ??= allRenames(site, commonDir).catch((error) => {
        renames = undefined;
        throw error;
      })),
  };
}

/** The branch that a rebase or a bisect will return to. */
function interrupted(gitDir: string, evidence: Evidence): string | undefined {
  const read = (file: string) => evidence.text(join(gitDir, file))?.replace(/\r?\n$/, "");
  return [read("rebase-merge/head-name"), read("rebase-apply/head-name"), read("BISECT_START")].find(
    (name) => name && !/^(detached HEAD|[0-9a-f]{40}|[0-9a-f]{64})$/.test(name),
  );
}
