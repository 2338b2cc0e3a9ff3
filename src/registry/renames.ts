import type { Checkout } from "../workspace/git/checkout";
import { readHistories, renameStamp } from "../workspace/git/reflog";
import { keyOf, onBranch, type Work } from "../workspace/identity/work";
import { assign, claimOf, save } from "./claims";
import { cloneKey, marksOf, newRenames } from "./clones";
import { Survey } from "./liveness";
import { onDisk, reposAt, sightingIn } from "./places";
import { type Claim, type Clone, remember } from "./records";
import { claimAcrossRemotes } from "./remotes";
import type { Transaction } from "./transaction";
import { noteUnlogged, unloggedRenames, worktreeOf } from "./unlogged";

const MAX_USED = 32;

/** Applies each rename that a clone has had since an id was last handed out there, and notes that it has. */
export async function followRenames(transaction: Transaction, work: Work, checkout: Checkout): Promise<void> {
  const { location, branch, disk } = checkout;
  if (!location) return;
  const { evidence } = transaction;
  const key = cloneKey(work, disk);
  const clone = transaction.read("clones", key) ?? { key, applied: [], unlogged: [], used: [] };

  const stamp = renameStamp(location.commonDir, branch?.name, evidence);
  if (stamp === undefined || stamp !== clone.stamp) {
    const histories = await readHistories(location.site, location.commonDir, evidence);
    await apply(transaction, work, checkout, clone, newRenames(transaction, work, disk, histories));
    clone.applied = marksOf(histories);
  }
  // Each other worktree takes a git process, so they are asked only before a new id is made.
  const isNew = !claimOf(transaction, work);
  const suspects = clone.unlogged.filter((other) =>
    other.worktree === worktreeOf(location) ? other.branch !== branch?.name : isNew,
  );
  const found = [...(await unloggedRenames(transaction, suspects, location))];
  const unclaimed = found.filter(([, to]) => !claimOf(transaction, onBranch(work, to)));
  await apply(transaction, work, checkout, clone, new Map(unclaimed));

  const unlogged = noteUnlogged(clone.unlogged, checkout, location);
  transaction.write("clones", key, { ...clone, stamp, unlogged });
}

/** Notes which id a branch got, so that it can be offered if the branch vanishes. */
export function noteUse(
  transaction: Transaction,
  work: Work,
  { branch, disk }: Checkout,
  { id }: Claim,
): void {
  const clone = transaction.read("clones", cloneKey(work, disk));
  if (clone && branch)
    transaction.write("clones", clone.key, { ...clone, used: used(clone, branch.name, id) });
}

function used(clone: Clone, branch: string, id: string): Clone["used"] {
  return remember(clone.used, { branch, id }, (other) => other.id === id, MAX_USED);
}

/** Moves claims to their branches' new names, under each remote that the clone has had. */
async function apply(
  transaction: Transaction,
  work: Work,
  checkout: Checkout,
  clone: Clone,
  renames: Map<string, string>,
): Promise<void> {
  if (renames.size === 0) return;
  const survey = new Survey(transaction);
  for (const from of renames.keys()) claimAcrossRemotes(transaction, onBranch(work, from), checkout);

  for (const repo of new Set([
    work.repo,
    ...reposAt(transaction, onDisk(checkout)).map(({ repo }) => repo),
  ])) {
    // All are found before any moves, because branches can swap names.
    const moves: { claim: Claim; to: string; replaced?: Claim }[] = [];
    for (const [from, to] of renames) {
      const source = { ...onBranch(work, from), repo };
      const claim = from === to ? undefined : claimOf(transaction, source);
      if (!claim || !sightingIn(claim, source, checkout)) continue;
      const replaced = claimOf(transaction, onBranch(source, to));
      if (await survey.isUsedElsewhere(claim, checkout)) continue;
      // Another clone's conversation on the new name wins, as it does when a remote is added.
      if (!replaced || !(await survey.isUsedElsewhere(replaced, checkout)))
        moves.push({ claim, to, replaced });
    }
    for (const { replaced } of moves) if (replaced) save(transaction, { ...replaced, owners: [] });
    for (const { claim, to } of moves) {
      const target = { ...onBranch(claim.work, to), repo };
      assign(transaction, { ...claim, work: target, owners: [keyOf(target)], reason: "renamed" });
      clone.used = used(clone, to, claim.id);
    }
  }
}
