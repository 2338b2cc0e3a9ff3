import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Checkout, readCheckout } from "../workspace/git/checkout";
import { branchNames, type History, readHistories } from "../workspace/git/reflog";
import { branchIn, formerRepoOf, keyOf, repoOf } from "../workspace/identity/work";
import { newRenames } from "./clones";
import { findAgain } from "./places";
import type { Claim, Sighting } from "./records";
import { otherSpellings } from "./remotes";
import { Transaction } from "./transaction";

/** `unknown` is work that may well exist: on a disk that is not mounted, or in a repository that git refuses. */
export type Liveness = "live" | "gone" | "unknown";

/** Tells whether claims' work still exists, asking git about each repository once. */
export class Survey {
  private readonly names = new Map<string, Promise<Set<string>>>();
  private readonly histories = new Map<string, Promise<History[]>>();

  constructor(private readonly transaction = new Transaction()) {}

  async liveness(claim: Claim): Promise<Liveness> {
    const states: Liveness[] = [];
    for (const sighting of claim.sightings)
      states.push(await this.at(sighting, claim).catch(() => "unknown"));
    if (states.includes("live")) return "live";
    return states.length === 0 || states.includes("unknown") ? "unknown" : "gone";
  }

  /** Whether another clone that has used a branch's claim still has a branch of that name, or may have. */
  async isUsedElsewhere(claim: Claim, here: Checkout): Promise<boolean> {
    for (const sighting of claim.sightings) {
      if (sighting.disk !== here.disk && (await this.uses(sighting, claim).catch(() => true))) return true;
    }
    return false;
  }

  private async at(sighting: Sighting, { work }: Claim): Promise<Liveness> {
    const found = findAgain(this.transaction, sighting);
    // With its parent missing too, it may have moved with that.
    if (!found) return existsSync(dirname(sighting.folder)) && isMounted(sighting) ? "gone" : "unknown";
    const { gitDir, disk } = found;
    const branch = branchIn(work);
    if (branch === undefined || !gitDir || (await this.has(gitDir, branch))) return "live";
    const histories = this.histories.get(gitDir) ?? readHistories({ cwd: gitDir, gitDir }, gitDir);
    this.histories.set(gitDir, histories);
    return newRenames(this.transaction, work, disk, await histories).has(branch) ? "live" : "gone";
  }

  private async uses(sighting: Sighting, { work, owners }: Claim): Promise<boolean> {
    const gitDir = findAgain(this.transaction, sighting)?.gitDir;
    if (!gitDir) return !isMounted(sighting);
    const there = await readCheckout(gitDir, this.transaction.evidence);
    const repos = [repoOf(there), ...otherSpellings(this.transaction, there)];
    if (sighting.format1) repos.push(formerRepoOf(there));
    return (
      repos.some((repo) => owners.includes(keyOf({ ...work, repo }))) &&
      this.has(gitDir, branchIn(work) ?? "")
    );
  }

  private async has(gitDir: string, branch: string): Promise<boolean> {
    for (const file of [`refs/heads/${branch}`, "packed-refs", "reftable/tables.list"]) {
      this.transaction.evidence.cover(join(gitDir, file));
    }
    const names = this.names.get(gitDir) ?? branchNames({ cwd: gitDir, gitDir });
    this.names.set(gitDir, names);
    return (await names).has(branch);
  }
}

/** A mount point with nothing mounted is on another device than the work was. */
function isMounted({ folder, device }: Sighting): boolean {
  let parent = dirname(folder);
  while (!existsSync(parent)) parent = dirname(parent);
  return statSync(parent).dev === device;
}
