import type { Target } from "../conversations/destination";
import { branchCreatedAt } from "../workspace/git/reflog";

/** Whether a turn's own commands made the branch that is now checked out. `began` is in Unix seconds. */
export async function madeBranch(before: Target, after: Target, commands: string[], began: number) {
  const { branch, repo_key } = after.destination;
  const site = after.answer?.checkout.location?.site;
  if (!branch || !site || after.claim?.id === before.claim?.id || repo_key !== before.destination.repo_key)
    return false;
  if (!commands.some((command) => command.includes(branch))) return false;
  // A branch with no commit has no reflog, and is as new as can be.
  return ((await branchCreatedAt(site, branch)) ?? began) >= began;
}
