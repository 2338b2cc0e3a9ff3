import type { Evidence } from "./cache/evidence";
import { Memo } from "./cache/memo";
import { type Checkout, readCheckout } from "./git/checkout";
import { keyOf, type Work, workOf } from "./identity/work";
import type { Query } from "./params";
import { claimFirst, save } from "./registry/claims";
import { ATTEMPTS, contended, Draft, transact } from "./registry/draft";
import { claimAcrossRemotes, recordPlace, withSighting } from "./registry/places";
import type { Claim } from "./registry/records";
import { followRenames } from "./registry/renames";

/** A directory's id, and what it was worked out from. */
export interface Answer {
  checkout: Checkout;
  work: Work;
  claim: Claim;
  /** What must be stored before the id is handed out. */
  draft: Draft;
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
    if (!answer.draft.changed) return answer;
    transact((draft) => recordPlace(draft, answer.work, answer.checkout));
    // Won or lost, the registry now differs from the evidence, so the next look reads the outcome.
    answer.draft.commit();
  }
  throw contended();
}

export function queryKey({ cwd, prefix, scope, unique }: Query): string {
  return `${scope} ${unique} ${prefix.length} ${prefix}${cwd}`;
}

async function workOut(query: Query, evidence: Evidence): Promise<Answer> {
  const checkout = await readCheckout(query.cwd, evidence);
  const work = workOf(checkout, query);
  const draft = new Draft(evidence);
  const renames = await followRenames(draft, work, checkout);
  const found = claimAcrossRemotes(draft, work, checkout) ?? claimFirst(draft, work, query.unique, renames);
  // A folder that has moved has a new name, which later ids should show.
  const current = keyOf(found.work) === keyOf(work) ? { ...found, work } : found;
  return { checkout, work, draft, claim: save(draft, withSighting(current, work, checkout)) };
}
