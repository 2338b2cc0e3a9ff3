import * as z from "zod/mini";
import { known } from "../registry/claims";
import { describe } from "../registry/describe";
import { type Claim, storedId } from "../registry/records";
import { type Answer, take } from "../registry/resolve";
import { Transaction } from "../registry/transaction";
import { query } from "../workspace/query";

/** A conversation that a chat can send to. */
export const destination = z.object({
  id: storedId,
  /** The claim whose binding leads to it. Without one, it is exactly `id`. */
  claim: z.optional(z.string()),
  repo: z.optional(z.string()),
  repo_key: z.optional(z.string()),
  branch: z.optional(z.string()),
  root: z.optional(z.string()),
  /** The directory that it was worked out from. */
  cwd: z.optional(z.string()),
  /** Set if it is in another of an agent's homes than the adapter's own. */
  home: z.optional(z.object({ name: z.string(), address: z.string() })),
});
export type Destination = z.infer<typeof destination>;

/** Where a chat is: its directory, and the conversation that it is pinned to, if any. */
export const place = z.object({ query, pin: z.optional(destination) });
export type Place = z.infer<typeof place>;

export interface Target {
  destination: Destination;
  claim?: Claim;
  /** Absent from a pinned chat. */
  answer?: Answer;
}

/** Where a chat's next message goes. This claims the id. */
export async function targetOf({ query, pin }: Place): Promise<Target> {
  if (pin) return { destination: pin, claim: pin.claim ? known(new Transaction(), pin.claim) : undefined };
  const answer = await take(query);
  const { id, repo, repo_key, branch, root } = describe(answer);
  const { claim } = answer;
  return {
    destination: { id, claim: claim.id, repo, repo_key, branch, root, cwd: query.cwd },
    claim,
    answer,
  };
}
