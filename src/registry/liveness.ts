import { existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { diskId } from "../workspace/git/disk";
import { allRenames, branchNames, type Rename } from "../workspace/git/reflog";
import { branchIn } from "../workspace/identity/work";
import type { Claim, Sighting } from "./records";
import { takesAlong } from "./renames";

/** `unknown` is work that may well exist: on a disk that is not mounted, or in a repository that git refuses. */
export type Liveness = "live" | "gone" | "unknown";

/** Tells whether claims' work still exists, asking git about each repository once. */
export class Survey {
  private readonly repositories = new Map<string, Promise<[Set<string>, Rename[]]>>();

  async liveness(claim: Claim): Promise<Liveness> {
    const states: Liveness[] = [];
    for (const sighting of claim.sightings)
      states.push(await this.at(sighting, claim).catch(() => "unknown"));
    if (states.includes("live")) return "live";
    return states.length === 0 || states.includes("unknown") ? "unknown" : "gone";
  }

  private async at({ folder, gitDir, disk, device }: Sighting, claim: Claim): Promise<Liveness> {
    const anchor = gitDir ?? folder;
    if (!existsSync(folder) || !existsSync(anchor) || diskId(anchor) !== disk) {
      // A mount point with nothing mounted is on another device than the work was.
      return statSync(dirname(folder)).dev === device ? "gone" : "unknown";
    }
    const branch = branchIn(claim.work);
    if (branch === undefined) return "live";
    const [names, renames] = await this.branches(anchor);
    return names.has(branch) || renames.some((rename) => takesAlong(rename, claim)) ? "live" : "gone";
  }

  private branches(gitDir: string): Promise<[Set<string>, Rename[]]> {
    const site = { cwd: gitDir, gitDir };
    const found = this.repositories.get(gitDir) ?? Promise.all([branchNames(site), allRenames(site, gitDir)]);
    this.repositories.set(gitDir, found);
    return found;
  }
}
