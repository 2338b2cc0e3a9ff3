import { Failure } from "../errors";
import { bind } from "../registry/bindings";
import { known, renew } from "../registry/claims";
import type { Claim } from "../registry/records";
import { Transaction } from "../registry/transaction";
import { stampOf } from "../workspace/identity/work";
import { createSession, findSession, type Session, setArchived } from "./api";
import { addressOf, type Home } from "./http";

const MAX_CANDIDATES = 100;

export interface Reservation {
  claim: Claim;
  /** Whether the conversation had no messages yet. */
  empty: boolean;
  /** Whether this is the claim's first use on this home. */
  first: boolean;
}

/**
 * Makes sure that a claimed id is this work's on a gateway too, moving the claim on until it is.
 * With `fresh`, a conversation that has begun will not do, even our own from another machine.
 */
export async function reserve(home: Home, id: string, fresh = false): Promise<Reservation> {
  let claim = known(new Transaction(), id);
  for (let tried = 0; tried < MAX_CANDIDATES; tried++) {
    const row = await findOrCreate(home, claim);
    if (row && isOurs(row, claim) && !(fresh && row.message_count)) {
      if (claim.bindings.some(({ hidden }) => hidden)) await setArchived(home, row.id, false);
      recordHome(claim.id, home);
      return {
        claim,
        empty: !row.message_count,
        first: !claim.bindings.some(({ address }) => address === addressOf(home)),
      };
    }
    claim = renew(claim.id);
  }
  throw new Failure("gateway", `The gateway at ${addressOf(home)} refused ${MAX_CANDIDATES} ids in a row.`);
}

export function recordHome(id: string, home: Home): void {
  const { stamp } = known(new Transaction(), id);
  bind(id, { kind: "gateway", name: home.name, address: addressOf(home), conversation: id, stamp });
}

export function stampOn(row: Session): string | undefined {
  return /\[sid:([0-9a-f]{8})\]/.exec(row.title ?? "")?.[1];
}

/** A conversation with no stamp is ours: it was begun without reserving, or someone retitled it. */
export function isOurs(row: Session, claim: Claim): boolean {
  return !claim.stamp || [undefined, claim.stamp, stampOf(claim.work)].includes(stampOn(row));
}

/** Nothing, if the gateway has retired the id. */
async function findOrCreate(home: Home, { id, stamp, work }: Claim): Promise<Session | undefined> {
  const row = await findSession(home, id);
  if (row) return row;
  const outcome = await createSession(home, id, `${id.slice(-85)} [sid:${stamp ?? stampOf(work)}]`);
  if (outcome === "exists") return findSession(home, id);
  return outcome === "created" ? { id } : undefined;
}
