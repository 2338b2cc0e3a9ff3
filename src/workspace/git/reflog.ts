import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { git, type Site } from "./run";

export interface Rename {
  from: string;
  /** What that branch is called today, after any later renames. */
  current: string;
  /** Unix seconds. */
  at: number;
  /** Tells renames within one second apart. It stays the same through later renames. */
  mark: string;
}

interface Entry {
  branch: string;
  at: number;
  message: string;
}

/** Git takes quadratic time over the reflogs that it walks together. */
const BATCH = 1000;

const RENAMED = /^Branch: renamed refs\/heads\/([^ ]+) to refs\/heads\/([^ ]+)$/;

export function usesReftable(commonDir: string): boolean {
  return existsSync(join(commonDir, "reftable"));
}

/** When a branch got its name, by creation, rename or copy. */
export async function namedAt(site: Site, branch: string): Promise<{ namedAt?: number; renamed: boolean }> {
  const entries = await reflog(site, [`refs/heads/${branch}`]);
  const naming = entries.find(({ message }) => message.startsWith("Branch: ")) ?? entries.at(-1);
  return { namedAt: naming?.at, renamed: RENAMED.test(naming?.message ?? "") };
}

/** Every branch's renames, oldest first. */
export async function allRenames(site: Site, commonDir: string): Promise<Rename[]> {
  const refs = usesReftable(commonDir)
    ? [...(await branchNames(site))].map((name) => `refs/heads/${name}`)
    : renamedRefs(join(commonDir, "logs"), "refs/heads", true);
  // Creations are matched too, so that git has something to print.
  const filter = ["--grep-reflog=^[Bb]ranch: ", "--basic-regexp", "--ignore-missing"];
  const batches = Array.from({ length: Math.ceil(refs.length / BATCH) }, (_, index) =>
    reflog(site, [...filter, ...refs.slice(index * BATCH, (index + 1) * BATCH)]),
  );
  const entries = (await Promise.all(batches)).flat();
  const histories = new Map<string, Rename[]>();
  for (const { branch, at, message } of entries.reverse()) {
    // A copy takes over the original's reflog, renames included, but is other work.
    if (message.startsWith("Branch: copied")) histories.delete(branch);
    const [, from, to] = RENAMED.exec(message) ?? [];
    if (!from) continue;
    const history = histories.get(branch) ?? [];
    histories.set(branch, [...history, { from, current: branch, at, mark: `${at} ${history.length} ${to}` }]);
  }
  return [...histories.values()].flat().sort((a, b) => a.at - b.at);
}

/** The refs whose log files mention a rename. Finding them is far quicker than having git walk the rest. */
function renamedRefs(logs: string, ref: string, isFolder: boolean): string[] {
  const path = `${logs}/${ref}`;
  try {
    if (!isFolder) return readFileSync(path, "utf8").includes("\tBranch: renamed") ? [ref] : [];
    return readdirSync(path, { withFileTypes: true }).flatMap((entry) =>
      renamedRefs(logs, `${ref}/${entry.name}`, entry.isDirectory()),
    );
  } catch {
    // It has no log, or was deleted just now.
    return [];
  }
}

/** The names of the branches that exist, and of those that worktrees are on before their first commit. */
export async function branchNames(site: Site): Promise<Set<string>> {
  const listings = await Promise.all([
    git(site, ["for-each-ref", "--format=branch %(refname)", "refs/heads"]),
    git(site, ["worktree", "list", "--porcelain"]),
  ]);
  return new Set(listings.join("\n").match(/(?<=^branch refs\/heads\/).+/gm));
}

/** Newest first. */
async function reflog(site: Site, selection: string[]): Promise<Entry[]> {
  const format = ["--no-show-signature", "--date=unix", "--format=%gD %gs"];
  const text = await git(site, ["log", "--walk-reflogs", ...format, ...selection, "--"], /bad revision/);
  return [...(text ?? "").matchAll(/^refs\/heads\/([^ ]+)@\{(\d+)\} (.*)$/gm)].map(
    ([, branch = "", at, message = ""]) => ({ branch, at: Number(at), message }),
  );
}
