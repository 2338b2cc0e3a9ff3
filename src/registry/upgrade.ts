import { type Checkout, readCheckout } from "../workspace/git/checkout";
import { formerRepoOf, keyOf, repoOf, type Work } from "../workspace/identity/work";
import { assign, claimOf } from "./claims";
import { findAgain, sightingIn } from "./places";
import type { Claim, Sighting } from "./records";
import type { Transaction } from "./transaction";

// Format 1 knew some repositories by another name: by a remote that is not `origin`, by an address without its
// user, or by a subfolder of another system's checkout. Its claims stay with the checkouts that it saw them in.

/** The claim that format 1 gave this checkout under a name that it no longer has. */
export async function formerClaim(
  transaction: Transaction,
  work: Work,
  checkout: Checkout,
): Promise<Claim | undefined> {
  const repo = formerRepoOf(checkout);
  const claim = repo === work.repo ? undefined : claimOf(transaction, { ...work, repo });
  if (claim && sightingIn(claim, work, checkout.subfolder ?? checkout)?.format1) {
    // Its siblings belong to the root, so a subfolder keeps its old name.
    return checkout.subfolder ? claim : rename(transaction, claim, work, checkout);
  }
  // What has this work's name may be another's, which must get it first.
  const own = claimOf(transaction, work);
  if (own && !sightingIn(own, work, checkout)) await rename(transaction, own, work, checkout);
  return undefined;
}

/** Gives a claim the present name of each checkout that format 1 saw it in. The old one goes if none needs it. */
async function rename(transaction: Transaction, claim: Claim, work: Work, here: Checkout): Promise<Claim> {
  const renamed = new Map<string, Work>();
  const former = new Set<string>();
  let stillNeeded = false;
  for (const sighting of claim.sightings) {
    const isHere = sighting === sightingIn(claim, work, here);
    const checkout = sighting.format1 && (isHere ? here : await checkoutAt(transaction, sighting));
    const before = checkout && keyOf({ ...work, repo: formerRepoOf(checkout) });
    const now = checkout && { ...work, repo: repoOf(checkout) };
    if (before && now && claim.owners.includes(before) && !claimOf(transaction, now)) {
      former.add(before);
      renamed.set(keyOf(now), now);
    } else if (!now || keyOf(now) === before || !claim.owners.includes(keyOf(now))) {
      stillNeeded = true;
    }
  }
  const [first] = renamed.values();
  if (!first) return claim;
  const kept = claim.owners.filter((key) => stillNeeded || !former.has(key));
  return assign(transaction, {
    ...claim,
    work: stillNeeded ? claim.work : { ...claim.work, repo: first.repo },
    owners: [...kept, ...renamed.keys()],
    reason: "upgraded",
  });
}

async function checkoutAt(transaction: Transaction, sighting: Sighting): Promise<Checkout | undefined> {
  const gitDir = findAgain(transaction, sighting)?.gitDir;
  return gitDir ? readCheckout(gitDir, transaction.evidence).catch(() => undefined) : undefined;
}
