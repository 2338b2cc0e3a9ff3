import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { Evidence } from "../cache/evidence";
import type { Location } from "./locate";
import { git } from "./run";

interface Setting {
  scope: string;
  file?: string;
  key: string;
  value: string;
}

/** The names of the remote that identifies a repository, and of the one that did in format 1 of the registry. */
export async function remoteNames(
  location: Location,
  evidence: Evidence,
): Promise<{ origin?: string; former?: string }> {
  const all = await settings(location, evidence);
  const names = all
    .filter(({ scope, value }) => (scope === "local" || scope === "worktree") && value !== "")
    .flatMap(({ key }) => /^remote\.(.+)\.url$/.exec(key)?.[1] ?? []);
  if (names.includes("origin")) return { origin: "origin", former: "origin" };
  const preferred = all.findLast(({ key }) => key === "clone.defaultremotename")?.value;
  // Any other remote may be a library's or a template's.
  return { origin: names.find((name) => name === preferred), former: names[0] };
}

/** Git's settings, with every file that they come from, or could come from, covered before git reads it. */
async function settings({ site, gitDir, commonDir }: Location, evidence: Evidence): Promise<Setting[]> {
  let uncovered = [join(commonDir, "config"), join(gitDir, "config.worktree"), ...sharedFiles()];
  for (;;) {
    for (const file of uncovered) evidence.cover(file);
    const listing = await git(site, ["config", "--list", "--null", "--show-scope", "--show-origin"]);
    const found = parse(listing ?? "", site.cwd);
    const files = new Set(found.flatMap((setting) => filesBehind(setting, gitDir)));
    uncovered = [...files].filter((file) => !evidence.covers(file));
    if (uncovered.length === 0) return found;
  }
}

function sharedFiles(): string[] {
  const { GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM, XDG_CONFIG_HOME } = process.env;
  const user = [
    join(homedir(), ".gitconfig"),
    join(XDG_CONFIG_HOME || join(homedir(), ".config"), "git/config"),
  ];
  return [GIT_CONFIG_SYSTEM || "/etc/gitconfig", ...(GIT_CONFIG_GLOBAL ? [GIT_CONFIG_GLOBAL] : user)];
}

function filesBehind({ file, key, value }: Setting, gitDir: string): string[] {
  if (!file) return [];
  if (!/^include(if\..*)?\.path$/.test(key)) return [file];
  const included = resolve(dirname(file), value.replace(/^~(?=\/)/, homedir()));
  return key.startsWith("includeif.onbranch:") ? [file, included, join(gitDir, "HEAD")] : [file, included];
}

function parse(listing: string, cwd: string): Setting[] {
  return [...listing.matchAll(/([^\0]*)\0([^\0]*)\0([^\0\n]*)\n?([^\0]*)\0/g)]
    .filter(([, , , key]) => !key?.startsWith("branch."))
    .map(([, scope = "", origin = "", key = "", value = ""]) => ({
      scope,
      file: origin.startsWith("file:") ? resolve(cwd, origin.slice("file:".length)) : undefined,
      key,
      value,
    }));
}
