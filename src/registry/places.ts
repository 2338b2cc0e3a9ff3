import { existsSync, statSync } from "node:fs";
import { basename } from "node:path";
import type { Checkout } from "../workspace/git/checkout";
import { diskId } from "../workspace/git/disk";
import { keyOf, type Work } from "../workspace/identity/work";
import { type Claim, remember, type Sighting, type Stored } from "./records";
import type { Transaction } from "./transaction";

export const onDisk = ({ disk }: Pick<Checkout, "disk">): string => `disk:${disk}`;
export const atPath = ({ root }: Checkout): string => `path:${root}`;
export const byName = ({ mainFolder }: Checkout): string => `name:${basename(mainFolder)}`;

export function reposAt(transaction: Transaction, place: string): Stored<"places">["repos"] {
  return transaction.read("places", place)?.repos ?? [];
}

export function recordPlace(transaction: Transaction, { repo }: Work, checkout: Checkout): void {
  if (checkout.given) return;
  const record = (key: string, worktree?: string, seen?: Sighting) => {
    const entry = { repo, remotePath: checkout.remote?.path, worktree };
    const repos = remember(
      reposAt(transaction, key),
      entry,
      (old) => old.repo === repo && old.worktree === worktree,
    );
    transaction.write("places", key, { key, repos, seen });
  };
  record(onDisk(checkout), undefined, repositorySighting(checkout));
  record(atPath(checkout), checkout.worktreeDisk);
  // A repository with a remote is recognised wherever it goes.
  if (!checkout.remote) record(byName(checkout), checkout.disk);
}

/** Adds this checkout to the places where a claim's work has been seen. */
export function withSighting(claim: Claim, work: Work, checkout: Checkout): Claim {
  if (checkout.given) return claim;
  const here = sightingOf(work, checkout);
  const isHere = ({ disk }: Sighting) => disk === here.disk;
  // Once the claim has this work's present name, the name that format 1 gave it counts for nothing.
  const format1 = claim.owners.includes(keyOf(work)) ? undefined : claim.sightings.find(isHere)?.format1;
  const sighting = { ...here, format1 };
  return { ...claim, sightings: remember(claim.sightings, sighting, isHere) };
}

export function sightingIn(claim: Claim, work: Work, checkout: Checkout): Sighting | undefined {
  const here = livesInWorktree(work) ? checkout.worktreeDisk : checkout.disk;
  return claim.sightings.find(({ disk }) => disk === here);
}

/** Where a sighted checkout is now, if it can be found. Another of its branches may have seen it move. */
export function findAgain(transaction: Transaction, sighting: Sighting): Sighting | undefined {
  const isThere = ({ folder, gitDir = folder, disk }: Sighting) =>
    existsSync(folder) && transaction.evidence.exists(gitDir) && diskId(gitDir) === disk;
  if (isThere(sighting)) return sighting;
  const latest = transaction.read("places", onDisk(sighting))?.seen;
  return latest && isThere(latest) ? latest : undefined;
}

/** A branch lives in its repository. */
function livesInWorktree({ part }: Work): boolean {
  return /^(detached|checkout):/.test(part);
}

function sightingOf(work: Work, checkout: Checkout): Sighting {
  if (!livesInWorktree(work)) return repositorySighting(checkout);
  const { root, location, worktreeDisk } = checkout;
  return { folder: root, gitDir: location?.gitDir, disk: worktreeDisk, device: statSync(root).dev };
}

function repositorySighting({ mainFolder, location, disk }: Checkout): Sighting {
  return { folder: mainFolder, gitDir: location?.commonDir, disk, device: statSync(mainFolder).dev };
}
