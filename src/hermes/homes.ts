import { toProblem } from "../errors";
import type { Claim } from "../registry/records";
import { addressOf, type Home } from "./http";

/** Whether a claim was used on this home. The address decides, since a name can come to mean another gateway. */
export function usedOn(claim: Claim, home: Home): boolean {
  return claim.bindings.some(({ address }) => address === addressOf(home));
}

/**
 * Asks the current home, which is the first, and each other one that `claims` were used on.
 * One that cannot be asked is a warning, unless none can.
 */
export async function askHomes<T>(
  homes: Home[],
  claims: Claim[],
  ask: (home: Home) => Promise<T>,
): Promise<{ answers: { home: Home; value: T }[]; warnings: string[] }> {
  const asked = homes
    .filter((home, index) => index === 0 || claims.some((claim) => usedOn(claim, home)))
    .filter((home, index, all) => all.findIndex((other) => addressOf(other) === addressOf(home)) === index);
  const outcomes = await Promise.allSettled(asked.map(async (home) => ({ home, value: await ask(home) })));
  const answers = outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? [outcome.value] : []));
  const errors = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [outcome.reason] : []));
  if (answers.length === 0 && errors.length > 0) throw errors[0];
  return { answers, warnings: errors.map((error) => toProblem(error).message) };
}
