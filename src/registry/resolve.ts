import { toProblem } from "../errors";
import type { Evidence } from "../workspace/cache/evidence";
import { Memo } from "../workspace/cache/memo";
import type { Watch } from "../workspace/cache/watch";
import { type Checkout, readCheckout } from "../workspace/git/checkout";
import { keyOf, type Work, workOf } from "../workspace/identity/work";
import type { Query } from "../workspace/query";
import { claimFirst, save } from "./claims";
import { recordPlace, withSighting } from "./places";
import type { Claim } from "./records";
import { claimAcrossRemotes } from "./remotes";
import { followRenames, noteUse } from "./renames";
import { ATTEMPTS, contended, Transaction, transact } from "./transaction";
import { formerClaim } from "./upgrade";

/** A directory's id, and what it was worked out from. */
export interface Answer {
  checkout: Checkout;
  work: Work;
  claim: Claim;
  /** What must be stored before the id is handed out. */
  transaction: Transaction;
}

const answers = new Memo<Answer>();

/** The directories that a caller has subscribed to, by `queryKey`. */
export const watches = new Map<string, Watch<Answer>>();

/** The id that `take` would give now. It stores nothing. */
export async function look(query: Query, outer?: Evidence): Promise<Answer> {
  const key = queryKey(query);
  const watched = outer ? undefined : await watches.get(key)?.current();
  return watched ?? answers.get(key, (evidence) => workOut(query, evidence), outer);
}

/** The id, claimed. */
export async function take(query: Query, outer?: Evidence): Promise<Answer> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const answer = await look(query, outer);
    const { transaction, work, checkout, claim } = answer;
    if (!transaction.changed) return answer;
    try {
      transact((places) => recordPlace(places, work, checkout));
      // Won or lost, the registry now differs from the evidence, so the next look reads the outcome.
      transaction.commit();
    } catch (error) {
      // On a full disk the notes can wait. Only a new id cannot be given without them.
      if (toProblem(error).code === "registry_unusable" && transaction.isStored("ids", claim.id))
        return answer;
      throw error;
    }
  }
  throw contended();
}

export function queryKey({ cwd, prefix, scope, unique }: Query): string {
  return `${scope} ${unique} ${prefix.length} ${prefix}${cwd}`;
}

async function workOut(query: Query, evidence: Evidence): Promise<Answer> {
  const checkout = await readCheckout(query.cwd, evidence);
  const work = workOf(checkout, query);
  const transaction = new Transaction(evidence);
  const followsBranches = query.scope === "branch" && !checkout.given;
  if (followsBranches) await followRenames(transaction, work, checkout);

  const former = await formerClaim(transaction, work, checkout);
  const found =
    former ?? claimAcrossRemotes(transaction, work, checkout) ?? claimFirst(transaction, work, query.unique);
  // A folder that has moved has a new name, which later ids should show.
  const current = keyOf(found.work) === keyOf(work) ? { ...found, work } : found;
  const claim = save(transaction, withSighting(current, work, (former && checkout.subfolder) ?? checkout));
  if (followsBranches) noteUse(transaction, work, checkout, claim);
  return { checkout, work, transaction, claim };
}
