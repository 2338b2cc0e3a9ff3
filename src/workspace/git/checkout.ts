import { basename } from "node:path";
import { fromStart, isWithin } from "../../launch";
import type { Evidence } from "../cache/evidence";
import { Memo } from "../cache/memo";
import { observeDisk } from "./disk";
import { type Branch, readBranch } from "./head";
import { type Location, locate, realFolder } from "./locate";
import { parseRemote } from "./remote";
import { type Repository, readRepository } from "./repository";

/** All that git and the environment say of a directory. */
export interface Checkout extends Repository {
  root: string;
  /** Absent outside git. */
  location?: Location;
  branch?: Branch;
  /** Set when the remote comes from `NVIM_SESSION_REMOTE`. */
  given?: { branch?: string };
  /** The folder that was asked about, if that is below the root of another system's checkout. */
  subfolder?: Checkout;
}

// Two caches, so that a switch does not read the configuration again.
const repositories = new Memo<Repository>();
const branches = new Memo<Branch | undefined>();

export async function readCheckout(cwd: string, evidence: Evidence): Promise<Checkout> {
  const folder = realFolder(cwd, evidence);
  const found = locate(folder, evidence);
  const checkout = typeof found === "string" ? outsideGit(found, evidence) : await inGit(found, evidence);
  if (!checkout.location && checkout.root !== folder) checkout.subfolder = outsideGit(folder, evidence);
  return checkout.remote ? checkout : withGivenRemote(checkout, folder);
}

export function repoName({ remote, mainFolder, location }: Checkout): string {
  const folder = basename(mainFolder);
  return remote?.name || (location?.commonDir === mainFolder ? folder.replace(/\.git$/, "") : folder);
}

async function inGit(location: Location, evidence: Evidence): Promise<Checkout> {
  const key = `${location.root}\0${location.gitDir}\0${location.commonDir}`;
  const repository = repositories.get(key, (own) => readRepository(location, own), evidence);
  const branch = branches.get(key, (own) => readBranch(location, own), evidence);
  // Even after a failure, wait for both: a watch needs all the evidence.
  await Promise.allSettled([repository, branch]);
  return { ...(await repository), branch: await branch, root: location.root, location };
}

function outsideGit(folder: string, evidence: Evidence): Checkout {
  const disk = observeDisk(folder, evidence);
  return { root: folder, mainFolder: folder, disk, worktreeDisk: disk };
}

function withGivenRemote(checkout: Checkout, folder: string): Checkout {
  const { NVIM_SESSION_REMOTE: url, NVIM_SESSION_BRANCH: branch } = process.env;
  const start = url?.includes("/") ? fromStart(".") : undefined;
  if (!url || !start || !isWithin(start, folder)) return checkout;
  const remote = parseRemote(url, start);
  return {
    ...checkout,
    ...(!checkout.location && { root: start }),
    remote,
    formerAddress: checkout.formerAddress ?? remote.literal,
    given: { branch: branch?.trim().replace(/^refs\/heads\//, "") || undefined },
  };
}
