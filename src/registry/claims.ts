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

/** Hands a claim to its `owners`. */
export function assign(transaction: Transaction, claim: Claim): Claim {
  for (const key of claim.owners) transaction.write("work", key, { key, id: claim.id });
  return save(transaction, claim);
}

/** Gives work that has no id its first free candidate. */
export function claimFirst(transaction: Transaction, work: Work, unique: boolean): Claim {
  const owners = [keyOf(work)];
  const { id, held } = firstFree(transaction, work, unique);
  const reason = id === plainId(work) ? "plain" : (flawOf(work) ?? (unique ? "unique" : "taken"));
  const fresh: Claim = { id, owners, work, reason, stamp: stampOf(work), sightings: [], bindings: [] };
  return assign(transaction, held ?? fresh);
}

/**
 * Moves the work that has `id` on to its next candidate, on every backend. If it has moved on already, says where to.
 * Where format 1 gave one id to what is now different work, only `asker` moves.
 */
export function renew(id: string, asker?: Work): Claim {
  return transact((transaction) => {
    const old = known(transaction, id);
    if (old.successor) return known(transaction, old.successor);
    if (old.owners.length === 0) throw new Failure("not_found", `No work has the id ${id} any more.`);

    const alone = asker && old.reason === "upgraded" && old.owners.includes(keyOf(asker));
    const work = alone ? asker : old.work;
    const owners = alone ? [keyOf(asker)] : old.owners;
    const next = firstFree(transaction, work, true, id);
    const fresh: Claim = {
      id: next.id,
      owners,
      work,
      reason: "renewed",
      stamp: stampOf(work),
      sightings: old.sightings,
      bindings: [],
    };
    const staying = old.owners.filter((key) => !owners.includes(key));
    save(transaction, { ...old, owners: staying, successor: staying.length === 0 ? next.id : undefined });
    return assign(transaction, next.held ?? fresh);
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

/** `held` is a claim of this work's whose pointer is missing: it was deleted, or format 1 was killed before writing it. */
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
