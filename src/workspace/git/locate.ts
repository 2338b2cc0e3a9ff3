import { isUtf8 } from "node:buffer";
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { errno, Failure } from "../../errors";
import { fromStart, isWithin } from "../../launch";
import type { Evidence } from "../cache/evidence";
import { probes } from "../cache/probes";
import { damaged, type Site } from "./run";

/** The nearest .git, not yet confirmed by git. */
export interface Location {
  root: string;
  gitDir: string;
  commonDir: string;
  site: Site;
}

/** What marks the root of another version control system's checkout. */
const OTHER_SYSTEMS = [".jj", ".hg"];

export function realFolder(given: string, evidence: Evidence): string {
  // This is all that Neovim knows of a directory that has been deleted.
  if (given === "")
    throw new Failure("no_folder", "The current directory does not exist. Change to another one.");
  const cwd = resolve(given);
  try {
    const real = probes.real(cwd);
    if (statSync(real).isDirectory()) return evidence.observe(cwd, "real");
  } catch (error) {
    requireUtf8(evidence.exists(cwd) ? probes.real(cwd) : cwd);
    const cause = errno(error) === "ENOENT" ? "does not exist" : `cannot be read (${errno(error)})`;
    throw new Failure("no_folder", `The directory ${cwd} ${cause}. Change to another one.`);
  }
  throw new Failure("no_folder", `${cwd} is a file. Give its directory.`);
}

/** A name that is not UTF-8 reaches Node garbled, and then seems not to exist. */
function requireUtf8(path: string): void {
  let missing = path;
  while (!existsSync(dirname(missing))) missing = dirname(missing);
  const parent = dirname(missing);
  const [, start] = /^(\p{ASCII}*)\P{ASCII}/u.exec(basename(missing)) ?? [];
  if (start === undefined || existsSync(missing) || !statSync(parent).isDirectory()) return;
  if (readdirSync(parent, "buffer").some((name) => !isUtf8(name) && name.toString().startsWith(start))) {
    throw new Failure("no_folder", `The name of a folder in ${parent} is not valid UTF-8. Rename it.`);
  }
}

/**
 * Finds the nearest repository at or above `folder`, or else the folder that stands for it outside git.
 * Git's own search will not do: it reports a broken repository as a plain folder, or passes over it for the
 * one around it.
 */
export function locate(folder: string, evidence: Evidence): Location | string {
  for (let dir = folder; ; dir = dirname(dir)) {
    const dotGit = join(dir, ".git");
    if (evidence.exists(dotGit) && !isEmptyFolder(dotGit, evidence)) {
      return at(dir, target(dotGit, evidence), { cwd: dir }, evidence);
    }
    if (OTHER_SYSTEMS.some((name) => evidence.exists(join(dir, name)))) return dir;
    // `git init --bare` makes no `.git`.
    if (dir === folder) evidence.exists(join(dir, "HEAD"));
    if (isGitDir(dir)) return at(basename(dir) === ".git" ? dirname(dir) : dir, dir, { cwd: dir }, evidence);
    if (dirname(dir) === dir) return inherited(folder, evidence) ?? folder;
  }
}

/** Codex's sandbox leaves an empty `.git` in each folder that it may write to. */
function isEmptyFolder(dotGit: string, evidence: Evidence): boolean {
  return !evidence.exists(join(dotGit, "HEAD")) && evidence.observe(dotGit, "empty");
}

function at(root: string, gitDir: string, site: Site, evidence: Evidence): Location {
  const commonDir = resolve(gitDir, evidence.text(join(gitDir, "commondir"))?.trimEnd() ?? ".");
  return { root, gitDir, commonDir, site };
}

/** The git directory that a `.git` is, or points to. */
function target(dotGit: string, evidence: Evidence): string {
  const named = statSync(dotGit).isFile() && evidence.text(dotGit)?.replace(/^gitdir: |[\r\n]+$/g, "");
  const gitDir = resolve(dirname(dotGit), named || dotGit);
  if (named && !evidence.exists(gitDir)) {
    requireUtf8(gitDir);
    throw damaged(dirname(dotGit), "its .git file points to nothing");
  }
  if (!statSync(gitDir).isDirectory()) throw damaged(dirname(dotGit), "its .git file names no directory");
  // Only a path that passes through a link can come to lead elsewhere unnoticed.
  return probes.real(gitDir) === gitDir ? gitDir : evidence.observe(gitDir, "real");
}

function isGitDir(dir: string): boolean {
  const has = (name: string) => existsSync(join(dir, name));
  return has("HEAD") && ((has("objects") && has("refs")) || has("commondir"));
}

/** An inherited `GIT_DIR` counts only inside its own work tree, as with a bare store of dotfiles. */
function inherited(folder: string, evidence: Evidence): Location | undefined {
  const { GIT_DIR, GIT_WORK_TREE } = process.env;
  if (!GIT_DIR || !GIT_WORK_TREE) return undefined;
  const root = fromStart(GIT_WORK_TREE);
  if (!root || !isWithin(root, folder)) return undefined;
  const gitDir = fromStart(GIT_DIR);
  if (!gitDir) throw damaged(root, "GIT_DIR points to nothing");
  return at(root, gitDir, { cwd: root, gitDir }, evidence);
}
