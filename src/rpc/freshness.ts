import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../errors";
import { hash } from "../workspace/identity/hash";

declare global {
  /** The fingerprint of the sources, filled in by the build. */
  const BUILT_FROM: string;
}

export function fingerprint(folder: string): string {
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) =>
    /^[\w/\\-]+\.ts$/.test(name),
  );
  return hash(
    files.sort().reduce((text, name) => text + readFileSync(join(folder, name), "latin1"), ""),
    16,
  );
}

/** Fails if a checkout was updated and not built again. A packed release has no sources to compare with. */
export function requireFreshBuild(): void {
  const sources = join(__dirname, "../src");
  if (existsSync(sources) && fingerprint(sources) !== BUILT_FROM) {
    const cure = "Run `:SessionId build`, or `npm ci` in the plugin's folder.";
    throw new Failure("outdated_build", `The build is outdated: its sources have changed. ${cure}`);
  }
}
