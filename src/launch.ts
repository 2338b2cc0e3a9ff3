import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, relative, resolve, sep } from "node:path";

/** What the program was started with. The shim overrides it, because the companion runs in a fixed folder. */
export const launch = {
  directory: ".",
  gitTimeoutMs: 2000,
};

/** The real path of a path that the program was started with, if it exists. */
export function fromStart(path: string): string | undefined {
  const full = resolve(launch.directory, path);
  return existsSync(full) ? realpathSync.native(full) : undefined;
}

/** The plugin's folder within one of the XDG base directories. */
export function ownFolder(variable: string, belowHome: string): string {
  const base = process.env[variable];
  return join(base && isAbsolute(base) ? base : join(homedir(), belowHome), "session-id.nvim");
}

export function isWithin(parent: string | undefined, path: string): boolean {
  if (parent === undefined) return false;
  const way = relative(parent, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}
