import { statSync } from "node:fs";
import type { Checkout } from "../git/checkout";
import { keyOf, localRepo, type Work } from "../identity/work";
import { assign, claimOf } from "./claims";
import type { Draft } from "./draft";
import { type Claim, remember, type Sighting } from "./records";

/**
 * The claim that work has, or had before its repository's remote was added or spelled another way.
 * A remote from the environment moves nothing.
 */
export function claimAcrossRemotes(draft: Draft, work: Work, checkout: Checkout): Claim | undefined {
  const own = claimOf(draft, work);
  if (own || !checkout.remote || checkout.given) return own;

  for (const { repo, remotePath } of reposAt(draft, onDisk(checkout))) {
    const claim = remotePath === checkout.remote.path && claimOf(draft, { ...work, repo });
    // Other clones may still use the old spelling, so it keeps its share.
    if (claim)
      return assign(draft, { ...claim, work, owners: [...claim.owners, keyOf(work)], reason: "respelled" });
  }
  const local = claimOf(draft, { ...work, repo: localRepo(checkout) });
  return local && assign(draft, { ...local, work, owners: [keyOf(work)], reason: "remote_added" });
}

/** Claims of other repositories that were in this place. They are only ever offered, never handed over. */
export function earlierClaims(draft: Draft, work: Work, checkout: Checkout): Claim[] {
  return [...reposAt(draft, onDisk(checkout)), ...reposAt(draft, atPath(checkout))]
    .filter(({ repo }) => repo !== work.repo)
    .flatMap(
      ({ repo }) =>
        claimOf(draft, { ...work, repo, ...(repo.startsWith("folder:") && { part: "whole" }) }) ?? [],
    );
}

export function recordPlace(draft: Draft, { repo }: Work, checkout: Checkout): void {
  if (checkout.given) return;
  const seen = { repo, remotePath: checkout.remote?.path };
  for (const key of [onDisk(checkout), atPath(checkout)]) {
    draft.write("places", key, {
      key,
      repos: remember(reposAt(draft, key), seen, (old) => old.repo === repo),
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

function reposAt(draft: Draft, place: string) {
  return draft.read("places", place)?.repos ?? [];
}

const onDisk = ({ disk }: Checkout): string => `disk:${disk}`;
const atPath = ({ root }: Checkout): string => `path:${root}`;
