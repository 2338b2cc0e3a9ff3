import type { Checkout } from "../workspace/git/checkout";
import { keyOf, localRepo, type Work } from "../workspace/identity/work";
import { assign, claimOf } from "./claims";
import { onDisk, reposAt } from "./places";
import type { Claim } from "./records";
import type { Transaction } from "./transaction";

/**
 * The claim that work has, or had before its repository's remote was added or spelled another way.
 * A remote from the environment moves nothing.
 */
export function claimAcrossRemotes(
  transaction: Transaction,
  work: Work,
  checkout: Checkout,
): Claim | undefined {
  const { remote, given } = checkout;
  const own = claimOf(transaction, work);
  if (own || !remote) return own;

  for (const repo of otherSpellings(transaction, checkout)) {
    const claim = claimOf(transaction, { ...work, repo });
    if (!claim) continue;
    // Other clones may still use the old spelling, so it keeps its share.
    const owners = [...claim.owners, keyOf(work)];
    return assign(transaction, { ...claim, work, owners, reason: "respelled" });
  }
  const unpublished = { ...work, repo: localRepo(checkout) };
  const local = given ? undefined : claimOf(transaction, unpublished);
  if (!local) return undefined;
  const owners = local.owners.map((key) => (key === keyOf(unpublished) ? keyOf(work) : key));
  return assign(transaction, { ...local, work, owners, reason: "remote_added" });
}

/** What the registry may call this checkout's remote, besides its address. */
export function otherSpellings(transaction: Transaction, checkout: Checkout): string[] {
  const { remote, given } = checkout;
  if (!remote) return [];
  const earlier = (given ? [] : reposAt(transaction, onDisk(checkout)))
    .filter(({ remotePath }) => remotePath === remote.path)
    .map(({ repo }) => repo);
  // Format 1 took each of a forge's spellings for a repository of its own.
  return remote.personal ? earlier : [...earlier, `remote:${remote.literal}`];
}
