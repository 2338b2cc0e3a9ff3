import type { Evidence } from "../workspace/cache/evidence";
import { Memo } from "../workspace/cache/memo";
import { type Checkout, readCheckout } from "../workspace/git/checkout";
import { keyOf, type Work, workOf } from "../workspace/identity/work";
import type { Query } from "../workspace/query";
import { claimFirst, save } from "./claims";
import { claimAcrossRemotes, recordPlace, withSighting } from "./places";
import type { Claim } from "./records";
import { followRenames } from "./renames";
import { ATTEMPTS, contended, Transaction, transact } from "./transaction";

/** A directory's id, and what it was worked out from. */
export interface Answer {
  checkout: Checkout;
  work: Work;
  claim: Claim;
  /** What must be stored before the id is handed out. */
  transaction: Transaction;
}

const answers = new Memo<Answer>();

/** The id that `take` would give now. It stores nothing. */
export function look(query: Query, outer?: Evidence): Promise<Answer> {
  return answers.get(queryKey(query), (evidence) => workOut(query, evidence), outer);
}

/** The id, claimed. */
export async function take(query: Query, outer?: Evidence): Promise<Answer> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const answer = await look(query, outer);
    if (!answer.transaction.changed) return answer;
    transact((transaction) => recordPlace(transaction, answer.work, answer.checkout));
    // Won or lost, the registry now differs from the evidence, so the next look reads the outcome.
    answer.transaction.commit();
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
  const renames = await followRenames(transaction, work, checkout);
  const found =
    claimAcrossRemotes(transaction, work, checkout) ?? claimFirst(transaction, work, query.unique, renames);
  // A folder that has moved has a new name, which later ids should show.
  const current = keyOf(found.work) === keyOf(work) ? { ...found, work } : found;
  return { checkout, work, transaction, claim: save(transaction, withSighting(current, work, checkout)) };
}
