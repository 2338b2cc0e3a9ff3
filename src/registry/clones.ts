import type { History, Rename } from "../workspace/git/reflog";
import { onBranch, type Work } from "../workspace/identity/work";
import { claimOf } from "./claims";
import { onDisk, reposAt } from "./places";
import type { Clone } from "./records";
import type { Transaction } from "./transaction";

export function cloneKey({ prefix }: Work, disk: string): string {
  return JSON.stringify([prefix, disk]);
}

/** What `applied` holds once all of these renames are. */
export function marksOf(histories: History[]): Clone["applied"] {
  return histories.map(({ renames }) => renames.map(markOf)).sort();
}

/**
 * The renames since an id was last handed out in a clone: from what a branch was called then, to what it is
 * called now. The names that it passed through count for nothing.
 */
export function newRenames(
  transaction: Transaction,
  work: Work,
  disk: string,
  histories: History[],
): Map<string, string> {
  const clone = transaction.read("clones", cloneKey(work, disk));
  const counts = clone && countApplied(clone.applied, histories);
  const firsts = histories.flatMap((history) => {
    const applied = counts?.get(history) ?? (clone ? 0 : appliedByFormat1(transaction, work, disk, history));
    const first = history.renames[applied];
    return first ? [{ ...history, ...first }] : [];
  });
  // Of the branches that gave up one name, the first had it then. If that cannot be told, none gets its id.
  const sure = firsts.filter((a) =>
    firsts.every((b) => a === b || a.from !== b.from || (a.at - b.at || a.created - b.created) < 0),
  );
  return new Map(sure.map(({ from, branch }) => [from, branch]));
}

function markOf({ at, commit, from, to }: Rename): string {
  return `${at} ${commit.slice(0, 8)} ${from} ${to}`;
}

/** Finds the branch that each stored list belongs to. Two lines can be equal, so one line alone would not tell. */
function countApplied(applied: Clone["applied"], histories: History[]): Map<History, number> {
  const longestFirst = (a: unknown[], b: unknown[]) => b.length - a.length;
  const present = histories
    .map((history) => ({ history, marks: history.renames.map(markOf) }))
    .sort((a, b) => longestFirst(a.marks, b.marks));
  const unexpired = new Set(present.flatMap(({ marks }) => marks));
  const lists = applied.flatMap((list) => {
    const start = list.findIndex((mark) => unexpired.has(mark));
    return start < 0 ? [] : [list.slice(start)];
  });

  const counts = new Map<History, number>();
  for (const list of lists.sort(longestFirst)) {
    const found = present.find(
      ({ history, marks }) => !counts.has(history) && list.every((mark, index) => mark === marks[index]),
    );
    if (found) counts.set(found.history, list.length);
  }
  return counts;
}

/** Format 1 kept no list. Each claim had the second from which renames counted, and its exceptions. */
function appliedByFormat1(transaction: Transaction, work: Work, disk: string, { renames }: History): number {
  const repos = reposAt(transaction, onDisk({ disk }));
  const claimsOn = (branch: string) =>
    repos.flatMap(({ repo }) => {
      const claim = claimOf(transaction, { ...onBranch(work, branch), repo });
      const counted = claim?.sightings.find((sighting) => sighting.disk === disk)?.format1;
      return counted ? [{ ...counted, followed: claim?.reason === "renamed" }] : [];
    });
  const last = renames.findLastIndex(({ at, to }) =>
    claimsOn(to).some(({ since, followed }) => since > at || (followed && since === at)),
  );
  const next = renames.findIndex(
    ({ at, from, to }, index) =>
      index > last &&
      claimsOn(from).some(({ since, except }) => at >= since && !except.includes(`${at} ${index} ${to}`)),
  );
  return next < 0 ? renames.length : next;
}
