import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Evidence } from "../cache/evidence";
import { Memo } from "../cache/memo";
import { unlessMissing } from "../missing";
import type { Location } from "./locate";
import { hashOfRenames, usesReftable } from "./reftable";
import { git, type Site } from "./run";

/** A line of a reflog. */
export interface Entry {
  /** Unix seconds. */
  at: number;
  commit: string;
  message: string;
}

export interface Rename extends Entry {
  from: string;
  to: string;
}

/** The renames that gave a branch its name, oldest first. */
export interface History {
  branch: string;
  renames: Rename[];
  /** When its log file was made, if that is known. It orders renames within one second. */
  created: number;
}

/** Git takes quadratic time over the reflogs that it walks together. */
const BATCH = 1000;
/** Longer than a rename takes, and than a tick of the coarsest file system's clock. */
const SETTLED_MS = 2000;
const CREATED = "branch: Created from ";
const SWITCH = /^checkout: moving from (\S+) to (\S+)$/;
const NAMING = /^Branch: (renamed|copied) refs\/heads\/([^ ]+) to refs\/heads\/([^ ]+)$/;

const reftableHistories = new Memo<History[]>();

/** A value that stays the same until a branch is renamed or copied, if there is one to trust. */
export function renameStamp(commonDir: string, branch: string | undefined, evidence: Evidence) {
  if (usesReftable(commonDir)) return hashOfRenames(commonDir);
  // Git passes the branch's log through a file in this folder, which neither a commit nor a new branch touches.
  const folder = join(commonDir, "logs/refs");
  const stamp = evidence.observe(folder, "stamp");
  // This tells a watch which name to listen for.
  evidence.exists(join(folder, ".tmp-renamed-log"));
  const changed = statSync(folder, { throwIfNoEntry: false })?.ctimeMs ?? 0;
  if (Date.now() - changed > SETTLED_MS) return stamp;
  // Git writes the rename's line last, and may not have yet.
  if (branch !== undefined) evidence.observe(join(folder, "heads", branch), "stamp");
  return undefined;
}

/** The history of each branch that has been renamed. It reads every reflog, so ask only with cause. */
export async function readHistories(site: Site, commonDir: string, outer?: Evidence): Promise<History[]> {
  const histories = usesReftable(commonDir)
    ? await reftableHistories.get(commonDir, (own) => fromReftable(site, commonDir, own), outer)
    : fromFiles(join(commonDir, "logs/refs/heads"));
  return histories.filter(({ renames }) => renames.length > 0);
}

/** A worktree's own log, oldest first. */
export async function readHeadLog(site: Site, gitDir: string): Promise<Entry[]> {
  if (!usesReftable(gitDir)) return entriesIn(join(gitDir, "logs/HEAD"), "\t");
  return (await walk(site, ["HEAD"])).get("HEAD") ?? [];
}

/** Where a branch came from: its start point, and the branch that was left for it. Nothing if git cannot say. */
export async function madeFrom(
  { site, gitDir, commonDir }: Location,
  branch: string,
): Promise<string[] | undefined> {
  const ref = `refs/heads/${branch}`;
  const log = usesReftable(commonDir)
    ? ((await walk(site, [ref])).get(branch) ?? [])
    : entriesIn(join(commonDir, "logs", ref), `\t${CREATED}`);
  const creation = log.find(({ message }) => message.startsWith(CREATED));
  const start = creation?.message.slice(CREATED.length).replace(/^refs\/heads\//, "");
  // A commit's hash is how a deleted branch is brought back.
  if (!creation || !start || creation.commit.startsWith(start)) return undefined;
  const switches = (await readHeadLog(site, gitDir)).filter(({ at }) => at >= creation.at).map(switchIn);
  const left = switches.find((found) => found?.to === branch)?.from;
  return left ? [start, left] : [start];
}

export function switchIn({ message }: Entry): { from: string; to: string } | undefined {
  const [, from, to] = SWITCH.exec(message) ?? [];
  return from && to ? { from, to } : undefined;
}

/** When a branch was made, in Unix seconds, if its log says. */
export async function branchCreatedAt(site: Site, branch: string): Promise<number | undefined> {
  return (await walk(site, [`refs/heads/${branch}`])).get(branch)?.[0]?.at;
}

/** Follows a name back through a log. Under reftable, `branch -M` mixes in the lines of the branch that it replaced. */
export function renamesOf(branch: string, log: Entry[]): Rename[] {
  const renames: Rename[] = [];
  let name = branch;
  for (const entry of log.toReversed()) {
    const [, verb, from, to] = NAMING.exec(entry.message) ?? [];
    if (!from || from === to) continue;
    // A copy takes over the original's log, renames included, but is other work.
    if (verb === "copied" ? to === name : from === name) break;
    if (to !== name) continue;
    renames.unshift({ ...entry, from, to });
    name = from;
  }
  return renames;
}

/** The names of the branches that exist, and of those that worktrees are on before their first commit. */
export async function branchNames(site: Site): Promise<Set<string>> {
  const listings = await Promise.all([
    git(site, ["for-each-ref", "--format=branch %(refname)", "refs/heads"]),
    git(site, ["worktree", "list", "--porcelain"]),
  ]);
  return new Set(listings.join("\n").match(/(?<=^branch refs\/heads\/).+/gm));
}

/** Searching the files is far quicker than having git walk them. */
function fromFiles(heads: string, prefix = ""): History[] {
  const entries = unlessMissing(() => readdirSync(join(heads, prefix), { withFileTypes: true })) ?? [];
  return entries.flatMap((entry) => {
    const branch = prefix + entry.name;
    if (entry.isDirectory()) return fromFiles(heads, `${branch}/`);
    const file = `${heads}/${branch}`;
    const renames = renamesOf(branch, entriesIn(file, "\tBranch: "));
    if (renames.length === 0) return [];
    return [{ branch, renames, created: statSync(file, { throwIfNoEntry: false })?.birthtimeMs ?? 0 }];
  });
}

/** The lines of a log file that have `needle`. Only those are decoded, since a log can have 100,000. */
function entriesIn(file: string, needle: string): Entry[] {
  const log = unlessMissing(() => readFileSync(file), "EACCES") ?? Buffer.alloc(0);
  const entries: Entry[] = [];
  for (let hit = log.indexOf(needle); hit >= 0; ) {
    const end = log.indexOf("\n", hit);
    if (end < 0) break;
    const line = log.toString("utf8", log.lastIndexOf("\n", hit) + 1, end);
    const [, commit, at, message = ""] = /^\w+ (\w+) [^\t]*> (\d+) \S+\t(.*)$/s.exec(line) ?? [];
    if (commit) entries.push({ at: Number(at), commit, message });
    hit = log.indexOf(needle, end);
  }
  return entries;
}

async function fromReftable(site: Site, commonDir: string, evidence: Evidence): Promise<History[]> {
  evidence.cover(join(commonDir, "reftable/tables.list"));
  const refs = [...(await branchNames(site))].map((name) => `refs/heads/${name}`);
  // Creations are matched too, so that git has something to print.
  const filter = ["--grep-reflog=^[Bb]ranch: ", "--grep-reflog=^clone: ", "--grep-reflog=^commit (initial)"];
  const batches = Array.from({ length: Math.ceil(refs.length / BATCH) }, (_, index) =>
    walk(site, [...filter, "--basic-regexp", ...refs.slice(index * BATCH, (index + 1) * BATCH)]),
  );
  return (await Promise.all(batches))
    .flatMap((logs) => [...logs])
    .map(([branch, log]) => ({ branch, renames: renamesOf(branch, log), created: 0 }));
}

/** The log of each ref, oldest first. */
async function walk(site: Site, selection: string[]): Promise<Map<string, Entry[]>> {
  const options = ["--no-show-signature", "--ignore-missing", "--date=unix", "--format=%gD %H %gs"];
  const text = await git(site, ["log", "--walk-reflogs", ...options, ...selection, "--"]);
  const logs = new Map<string, Entry[]>();
  const lines = [...(text ?? "").matchAll(/^(?:refs\/heads\/)?([^ ]+)@\{(\d+)\} (\w+) (.*)$/gm)];
  for (const [, name = "", at, commit = "", message = ""] of lines.reverse()) {
    if (!logs.has(name)) logs.set(name, []);
    logs.get(name)?.push({ at: Number(at), commit, message });
  }
  return logs;
}
