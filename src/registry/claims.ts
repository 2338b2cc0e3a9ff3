import { Failure } from "../errors";
import { candidates, flawOf, plainId } from "../identity/candidates";
import { keyOf, stampOf, type Work } from "../identity/work";
import { type Draft, transact } from "./draft";
import type { Claim, Reason } from "./records";

export function claimOf(draft: Draft, work: Work): Claim | undefined {
  const key = keyOf(work);
  const pointer = draft.read("work", key);
  const claim = pointer && draft.read("ids", pointer.id);
  return claim?.owners.includes(key) ? claim : undefined;
}

export function save(draft: Draft, claim: Claim): Claim {
  draft.write("ids", claim.id, claim);
  return claim;
}

/** Hands a claim to its `owners`. Their pointers go first, and count from the moment the claim is stored. */
export function assign(draft: Draft, claim: Claim): Claim {
  for (const key of claim.owners) draft.write("work", key, { key, id: claim.id });
  return save(draft, claim);
}

/** Gives work that has no id its first free candidate. */
export function claimFirst(draft: Draft, work: Work, unique: boolean, renames: Claim["renames"]): Claim {
  const owners = [keyOf(work)];
  const { id, held } = firstFree(draft, work, unique);
  const reason = id === plainId(work) ? "plain" : (flawOf(work) ?? (unique ? "unique" : "taken"));
  const claim = held ?? { id, owners, work, reason, stamp: stampOf(work), renames, sightings: [], homes: [] };
  // The id goes first here: until it is won, nothing may point to it.
  return assign(draft, save(draft, claim));
}

/** Moves the work that has `id` on to its next candidate. If it has moved on already, says where to. */
export function renew(id: string, reason: Extract<Reason, "renewed" | "refused">): Claim {
  return transact((draft) => {
    const old = known(draft, id);
    if (old.successor) return known(draft, old.successor);
    if (old.owners.length === 0) throw new Failure("not_found", `No work has the id ${id} any more.`);

    const { owners, work, renames, sightings } = old;
    const next = firstFree(draft, work, true, id);
    const fresh = { id: next.id, owners, work, reason, stamp: stampOf(work), renames, sightings, homes: [] };
    const claim = assign(draft, save(draft, next.held ?? fresh));
    save(draft, { ...old, owners: [], successor: claim.id });
    return claim;
  });
}

/** Gives `id` to the work that has `currentId`, and takes it from any other. */
export function adopt(currentId: string, id: string): void {
  if (id === currentId) return;
  transact((draft) => {
    const { owners, work, renames, sightings, ...current } = known(draft, currentId);
    const homes = draft.read("ids", id)?.homes ?? [];
    assign(draft, { id, owners, work, reason: "adopted", renames, sightings, homes });
    save(draft, { ...current, owners: [], work, renames, sightings, successor: id });
  });
}

export function amend(id: string, change: (claim: Claim) => Partial<Claim>): void {
  transact((draft) => {
    const claim = draft.read("ids", id);
    if (claim) save(draft, { ...claim, ...change(claim) });
  });
}

export function known(draft: Draft, id: string): Claim {
  const claim = draft.read("ids", id);
  if (!claim) throw new Failure("not_found", `The registry has no record of ${id}.`);
  return claim;
}

/** `held` is a claim of this work's whose pointer is missing: its maker was killed, or is still at it. */
function firstFree(
  draft: Draft,
  work: Work,
  suffixedOnly: boolean,
  skip?: string,
): { id: string; held?: Claim } {
  const ids = candidates(work, suffixedOnly);
  for (;;) {
    const id = ids.next().value;
    const held = draft.read("ids", id);
    if (id !== skip && (!held || held.owners.includes(keyOf(work)))) return { id, held };
  }
}
