import type { Checkout } from "../workspace/git/checkout";
import { madeFrom, readHeadLog, readHistories, renamesOf } from "../workspace/git/reflog";
import { plainId } from "../workspace/identity/candidates";
import { branchIn, onBranch, type Work } from "../workspace/identity/work";
import { claimOf } from "./claims";
import { cloneKey } from "./clones";
import { Survey } from "./liveness";
import { atPath, byName, onDisk, reposAt } from "./places";
import type { Claim } from "./records";
import type { Transaction } from "./transaction";

/** Claims that may be this work's, though no rule can be sure, most likely first. They are only ever offered. */
export async function earlierClaims(
  transaction: Transaction,
  work: Work,
  checkout: Checkout,
): Promise<Claim[]> {
  const survey = new Survey(transaction);
  const used = branchIn(work) ? (transaction.read("clones", cloneKey(work, checkout.disk))?.used ?? []) : [];
  const claimsOf = (entries: { id: string }[]) =>
    entries.flatMap(({ id }) => transaction.read("ids", id) ?? []);
  const at = (place: string) => claimsAt(transaction, place, work, checkout);
  const abandoned = async (claims: Claim[]) => {
    const states = await Promise.all(claims.map((claim) => survey.liveness(claim)));
    return claims.filter((_, index) => states[index] !== "live");
  };

  const { location, branch } = checkout;
  // A branch that git saw being made from something else does not continue every branch that was deleted.
  const sources = location && branch ? await madeFrom(location, branch.name) : undefined;

  const found = [
    // The remote was corrected or removed.
    ...at(onDisk(checkout)),
    // Something else is at this path: a copy, a new repository, or the same one with another birth time.
    ...at(atPath(checkout)),
    // A rename took this name's id away: over it, or in another clone while this one could not be found.
    ...claimsOf(used.filter(({ branch }) => branch === branchIn(work))),
    ...(await abandoned([
      ...(await underFormerNames(transaction, work, checkout)),
      // The folder came from another file system or machine.
      ...at(byName(checkout)),
      ...claimsOf([{ id: plainId(work) }]).filter((claim) => !claim.work.repo.startsWith("remote:")),
      // A branch vanished, and may have been renamed with no record.
      ...claimsOf(used.filter(({ branch }) => sources?.includes(branch) ?? true)),
    ])),
  ];
  const own = claimOf(transaction, work)?.id;
  const offers = found.filter(({ id, successor }) => id !== own && !successor);
  return [...new Map(offers.map((claim) => [claim.id, claim])).values()];
}

/** What this work would have been in each repository that was in a place. */
function claimsAt(transaction: Transaction, place: string, work: Work, checkout: Checkout): Claim[] {
  return reposAt(transaction, place).flatMap(({ repo, worktree = checkout.worktreeDisk }) => {
    const part = repo.startsWith("folder:")
      ? "whole"
      : work.part.replace(checkout.worktreeDisk, () => worktree);
    return claimOf(transaction, { ...work, repo, part }) ?? [];
  });
}

/** Claims on the names that this branch has had, which did not follow it. */
async function underFormerNames(transaction: Transaction, work: Work, checkout: Checkout): Promise<Claim[]> {
  const { location } = checkout;
  const name = branchIn(work);
  if (!location || name === undefined) return [];
  const histories = await readHistories(location.site, location.commonDir);
  // A rename in a bare store is only in the worktree's log.
  const renames =
    histories.find(({ branch }) => branch === name)?.renames ??
    renamesOf(name, await readHeadLog(location.site, location.gitDir));
  return renames.toReversed().flatMap(({ from }) => {
    const former = onBranch(work, from);
    const moved = [atPath, byName].flatMap((place) =>
      claimsAt(transaction, place(checkout), former, checkout),
    );
    return [claimOf(transaction, former) ?? [], moved].flat();
  });
}
