import { basename, dirname, join, resolve } from "node:path";
import type { Evidence } from "../cache/evidence";
import { remoteName } from "./config";
import { observeDisk } from "./disk";
import type { Location } from "./locate";
import { parseRemote, type Remote } from "./remote";
import { git, refusal } from "./run";

/** What is true of a worktree whichever branch it is on. */
export interface Repository {
  /** The main checkout, or the store where none can be found. */
  mainFolder: string;
  disk: string;
  worktreeDisk: string;
  remote?: Remote;
}

export async function readRepository(location: Location, evidence: Evidence): Promise<Repository> {
  const { gitDir, commonDir, site } = location;
  const worktreeDisk = observeDisk(gitDir, evidence);
  // Without HEAD, git does not take it for a repository.
  evidence.exists(join(gitDir, "HEAD"));
  const [name] = await Promise.all([remoteName(location, evidence), requireAgreement(location)]);
  const url = name && (await git(site, ["remote", "get-url", "--", name]));
  const mainFolder = mainFolderOf(location);
  return {
    mainFolder,
    disk: commonDir === gitDir ? worktreeDisk : observeDisk(commonDir, evidence),
    worktreeDisk,
    remote: url ? parseRemote(url, mainFolder) : undefined,
  };
}

async function requireAgreement({ site, gitDir, root }: Location): Promise<void> {
  const found = await git(site, ["rev-parse", "--absolute-git-dir"]);
  if (resolve(found?.replace(/\n$/, "") ?? "") !== gitDir) throw refusal(root, "it is damaged");
}

function mainFolderOf({ gitDir, commonDir, root }: Location): string {
  if ([".git", ".bare"].includes(basename(commonDir))) return dirname(commonDir);
  return gitDir === commonDir ? root : commonDir;
}
