import type { Checkout } from "../workspace/git/checkout";
import type { Branch } from "../workspace/git/head";
import type { Rename } from "../workspace/git/reflog";
import { branchIn, keyOf, onBranch, type Work } from "../workspace/identity/work";
import { assign, claimOf, save } from "./claims";
import { claimAcrossRemotes } from "./places";
import type { Claim } from "./records";
import type { Transaction } from "./transaction";

/**
 * Moves claims after the branches that were renamed, whether to this work's name or away from it.
 * Returns the point from which renames count for a claim that is made now.
 */
export async function followRenames(
  transaction: Transaction,
  work: Work,
  checkout: Checkout,
): Promise<Claim["renames"]> {
  const { branch } = checkout;
  const since = branch?.readAt ?? Math.floor(Date.now() / 1000);
  if (!branch || branchIn(work) === undefined) return { since, except: [] };
  if (!mayBeAffected(branch, claimAcrossRemotes(transaction, work, checkout))) return { since, except: [] };

  const renames = await branch.renames();
  const fromNowOn = (name: string) => ({
    since,
    except: renames.filter(({ from, at }) => from === name && at >= since).map(({ mark }) => mark),
  });
  if (checkout.given) return fromNowOn(branch.name);

  const moves = movesOf(transaction, work, checkout, renames);
  for (const [name, claim] of moves) {
    const target = onBranch(work, name);
    if (keyOf(target) === keyOf(claim.work)) continue;
    // Another clone's conversation on that name wins, as it does when a remote is added.
    const occupant = claimOf(transaction, target);
    const stays = occupant && ![...moves.values()].some(({ id }) => id === occupant.id);
    if (stays && !usedIn(checkout, occupant)) continue;
    assign(transaction, {
      ...claim,
      work: target,
      owners: [keyOf(target)],
      reason: "renamed",
      renames: fromNowOn(name),
    });
    if (stays) save(transaction, { ...occupant, owners: [] });
  }

  // All renames so far are accounted for, so the reflogs need not be read for them again.
  const own = claimOf(transaction, work);
  if (own && own.renames.since < since) save(transaction, { ...own, renames: fromNowOn(branch.name) });
  return fromNowOn(branch.name);
}

/** Only a rename that came after the claim takes it along. */
export function takesAlong(rename: Rename, { renames, work }: Claim): boolean {
  return (
    rename.from === branchIn(work) && rename.at >= renames.since && !renames.except.includes(rename.mark)
  );
}

/** A branch that has had its name since before its claim has neither lost a claim nor gained one. */
function mayBeAffected({ namedAt, renamed, readAt }: Branch, claim: Claim | undefined): boolean {
  if (namedAt === undefined) return false;
  return claim ? namedAt >= claim.renames.since : renamed || namedAt >= readAt;
}

/** Which claim goes to which branch. All are found before any moves, because branches can swap names. */
function movesOf(
  transaction: Transaction,
  work: Work,
  checkout: Checkout,
  renames: Rename[],
): Map<string, Claim> {
  const moves = new Map<string, Claim>();
  const moving = new Set<string>();
  for (const rename of renames) {
    const claim = claimAcrossRemotes(transaction, onBranch(work, rename.from), checkout);
    if (!claim || !usedIn(checkout, claim) || !takesAlong(rename, claim)) continue;
    if (moves.has(rename.current) || moving.has(claim.id)) continue;
    moves.set(rename.current, claim);
    moving.add(claim.id);
  }
  return moves;
}

function usedIn(checkout: Checkout, claim: Claim): boolean {
  return claim.sightings.some(({ disk }) => disk === checkout.disk);
}
