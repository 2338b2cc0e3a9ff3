import { basename, dirname, join, resolve } from "node:path";
import { toProblem } from "../../errors";
import type { Evidence } from "../cache/evidence";
import { remoteNames } from "./config";
import { observeDisk } from "./disk";
import type { Location } from "./locate";
import { parseRemote, type Remote } from "./remote";
import { damaged, git } from "./run";

/** What is true of a worktree whichever branch it is on. */
export interface Repository {
  /** The main checkout, or the store where none can be found. */
  mainFolder: string;
  disk: string;
  worktreeDisk: string;
  remote?: Remote;
  /** The address that format 1 of the registry knew it by. */
  formerAddress?: string;
}

export async function readRepository(location: Location, evidence: Evidence): Promise<Repository> {
  const { gitDir, commonDir, site } = location;
  const worktreeDisk = observeDisk(gitDir, evidence);
  // Without HEAD, git does not take it for a repository.
  evidence.exists(join(gitDir, "HEAD"));
  const [{ origin, former }] = await Promise.all([
    remoteNames(location, evidence),
    requireAgreement(location),
  ]);
  const mainFolder = mainFolderOf(location);
  const readRemote = async (name?: string) => {
    const url = name && (await git(site, ["remote", "get-url", "--", name]));
    return url ? parseRemote(url, mainFolder) : undefined;
  };
  const remote = await readRemote(origin);
  // A remote that identifies nothing may have any URL.
  const formerRemote = former === origin ? remote : await readRemote(former).catch(ignoreBadUrl);
  return {
    mainFolder,
    disk: commonDir === gitDir ? worktreeDisk : observeDisk(commonDir, evidence),
    worktreeDisk,
    remote,
    formerAddress: formerRemote?.literal,
  };
}

function ignoreBadUrl(error: unknown): undefined {
  if (toProblem(error).code !== "bad_remote") throw error;
}

async function requireAgreement({ site, gitDir, root }: Location): Promise<void> {
  const found = await git(site, ["rev-parse", "--absolute-git-dir"]);
  if (resolve(found?.replace(/\n$/, "") ?? "") !== gitDir) throw damaged(root, "it is damaged");
}

function mainFolderOf({ gitDir, commonDir, root }: Location): string {
  if ([".git", ".bare"].includes(basename(commonDir))) return dirname(commonDir);
  return gitDir === commonDir ? root : commonDir;
}
