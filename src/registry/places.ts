import { statSync } from "node:fs";
import type { Checkout } from "../workspace/git/checkout";
import { keyOf, localRepo, type Work } from "../workspace/identity/work";
import { assign, claimOf } from "./claims";
import { type Claim, remember, type Sighting } from "./records";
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
  const own = claimOf(transaction, work);
  if (own || !checkout.remote || checkout.given) return own;

  for (const { repo, remotePath } of reposAt(transaction, onDisk(checkout))) {
    const claim = remotePath === checkout.remote.path && claimOf(transaction, { ...work, repo });
    // Other clones may still use the old spelling, so it keeps its share.
    if (claim)
      return assign(transaction, {
        ...claim,
        work,
        owners: [...claim.owners, keyOf(work)],
        reason: "respelled",
      });
  }
  const local = claimOf(transaction, { ...work, repo: localRepo(checkout) });
  return local && assign(transaction, { ...local, work, owners: [keyOf(work)], reason: "remote_added" });
}

/** Claims of other repositories that were in this place. They are only ever offered, never handed over. */
export function earlierClaims(transaction: Transaction, work: Work, checkout: Checkout): Claim[] {
  return [...reposAt(transaction, onDisk(checkout)), ...reposAt(transaction, atPath(checkout))]
    .filter(({ repo }) => repo !== work.repo)
    .flatMap(
      ({ repo }) =>
        claimOf(transaction, { ...work, repo, ...(repo.startsWith("folder:") && { part: "whole" }) }) ?? [],
    );
}

export function recordPlace(transaction: Transaction, { repo }: Work, checkout: Checkout): void {
  if (checkout.given) return;
  const seen = { repo, remotePath: checkout.remote?.path };
  for (const key of [onDisk(checkout), atPath(checkout)]) {
    transaction.write("places", key, {
      key,
      repos: remember(reposAt(transaction, key), seen, (old) => old.repo === repo),
    });
  }
}

/** Adds this checkout to the places where a claim's work has been seen. */
export function withSighting(claim: Claim, work: Work, checkout: Checkout): Claim {
  if (checkout.given) return claim;
  const sighting = sightingOf(work, checkout);
  return { ...claim, sightings: remember(claim.sightings, sighting, ({ disk }) => disk === sighting.disk) };
}

/** A branch lives in its repository. Other work lives in one worktree. */
function sightingOf({ part }: Work, { root, mainFolder, location, disk, worktreeDisk }: Checkout): Sighting {
  const where = /^(detached|checkout):/.test(part)
    ? { folder: root, gitDir: location?.gitDir, disk: worktreeDisk }
    : { folder: mainFolder, gitDir: location?.commonDir, disk };
  return { ...where, device: statSync(where.folder).dev };
}

function reposAt(transaction: Transaction, place: string) {
  return transaction.read("places", place)?.repos ?? [];
}

const onDisk = ({ disk }: Checkout): string => `disk:${disk}`;
const atPath = ({ root }: Checkout): string => `path:${root}`;
