import { Failure } from "../errors";
import { candidates, flawOf, plainId } from "../workspace/identity/candidates";
import { keyOf, stampOf, type Work } from "../workspace/identity/work";
import type { Claim } from "./records";
import { type Transaction, transact } from "./transaction";

export function claimOf(transaction: Transaction, work: Work): Claim | undefined {
  const key = keyOf(work);
  const pointer = transaction.read("work", key);
  const claim = pointer && transaction.read("ids", pointer.id);
  return claim?.owners.includes(key) ? claim : undefined;
}

export function save(transaction: Transaction, claim: Claim): Claim {
  transaction.write("ids", claim.id, claim);
  return claim;
}

/** Hands a claim to its `owners`. Their pointers go first, and count from the moment the claim is stored. */
export function assign(transaction: Transaction, claim: Claim): Claim {
  for (const key of claim.owners) transaction.write("work", key, { key, id: claim.id });
  return save(transaction, claim);
}

/** Gives work that has no id its first free candidate. */
export function claimFirst(
  transaction: Transaction,
  work: Work,
  unique: boolean,
  renames: Claim["renames"],
): Claim {
  const owners = [keyOf(work)];
  const { id, held } = firstFree(transaction, work, unique);
  const reason = id === plainId(work) ? "plain" : (flawOf(work) ?? (unique ? "unique" : "taken"));
  const claim = held ?? {
    id,
    owners,
    work,
    reason,
    stamp: stampOf(work),
    renames,
    sightings: [],
    bindings: [],
  };
  // The id goes first here: until it is won, nothing may point to it.
  return assign(transaction, save(transaction, claim));
}

/** Moves the work that has `id` on to its next candidate, on every backend. If it has moved on already, says where to. */
export function renew(id: string): Claim {
  return transact((transaction) => {
    const old = known(transaction, id);
    if (old.successor) return known(transaction, old.successor);
    if (old.owners.length === 0) throw new Failure("not_found", `No work has the id ${id} any more.`);

    const { owners, work, renames, sightings } = old;
    const next = firstFree(transaction, work, true, id);
    const fresh: Claim = {
      id: next.id,
      owners,
      work,
      reason: "renewed",
      stamp: stampOf(work),
      renames,
      sightings,
      bindings: [],
    };
    const claim = assign(transaction, save(transaction, next.held ?? fresh));
    save(transaction, { ...old, owners: [], successor: claim.id });
    return claim;
  });
}

export function amend(id: string, change: (claim: Claim) => Partial<Claim>): void {
  transact((transaction) => {
    const claim = transaction.read("ids", id);
    if (claim) save(transaction, { ...claim, ...change(claim) });
  });
}

export function known(transaction: Transaction, id: string): Claim {
  const claim = transaction.read("ids", id);
  if (!claim) throw new Failure("not_found", `The registry has no record of ${id}.`);
  return claim;
}

/** `held` is a claim of this work's whose pointer is missing: its maker was killed, or is still at it. */
function firstFree(
  transaction: Transaction,
  work: Work,
  suffixedOnly: boolean,
  skip?: string,
): { id: string; held?: Claim } {
  const ids = candidates(work, suffixedOnly);
  for (;;) {
    const id = ids.next().value;
    const held = transaction.read("ids", id);
    if (id !== skip && (!held || held.owners.includes(keyOf(work)))) return { id, held };
  }
}
