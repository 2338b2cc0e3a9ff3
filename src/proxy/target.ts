import { realpathSync } from "node:fs";
import * as z from "zod/mini";
import { place, type Target, targetOf } from "../conversations/destination";
import { Failure } from "../errors";
import type { Claim } from "../registry/records";
import type { Answer } from "../registry/resolve";
import { checkoutOf } from "../turn/rules";

/** Where a chat is, with the option `carry`. */
export const chatPlace = z.extend(place, { carry: z.optional(z.boolean()) });
export type Place = z.infer<typeof chatPlace>;

export function parse<Schema extends z.ZodMiniType>(schema: Schema, data: unknown): z.infer<Schema> {
  const parsed = schema.safeParse(data);
  if (parsed.success) return parsed.data;
  throw new Failure(
    "bad_params",
    `The value of \`${parsed.error.issues[0]?.path.at(-1)?.toString()}\` is not valid.`,
  );
}

/** The conversation that a message goes to, and the checkout where the agent is to work on it. */
export interface AgentTarget extends Target {
  claim: Claim;
  here: Answer;
  cwd: string;
  root: string;
}

export async function agentTargetOf(place: Place): Promise<AgentTarget> {
  const target = await targetOf(place);
  const { claim, destination } = target;
  if (!claim)
    throw new Failure("refused", `${destination.id} is only on a gateway. Use \`:SessionId unpin\`.`);
  // A pinned conversation whose checkout is gone can go on in another of the same repository.
  for (const cwd of [destination.cwd ?? destination.root ?? place.query.cwd, place.query.cwd]) {
    const moved = { ...target, destination: { ...destination, id: claim.id, cwd } };
    const here = await checkoutOf(moved, place.query);
    if (here) return { ...moved, claim, here, cwd: realpathSync.native(cwd), root: here.checkout.root };
  }
  const cure = "Open a chat in a checkout of that repository, or use `:SessionId carry`.";
  throw new Failure("no_folder", `The folder of ${claim.id} is gone. ${cure}`);
}
