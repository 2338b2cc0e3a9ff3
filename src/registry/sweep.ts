import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileOf, filesOf, finishCommit, registryFolder, scan } from "./files";
import { withLock } from "./lock";
import { KINDS } from "./records";

/** A place is recorded before its claim, so a younger one may be about to get it. */
const GRACE_MS = 60_000;

/** Deletes the claims on `ids`, then every record that no claim needs. Returns how many files went. */
export function sweep(ids: string[]): number {
  return withLock(() => {
    finishCommit();
    return remove(ids);
  });
}

function remove(ids: string[]): number {
  for (const id of ids) rmSync(fileOf("ids", id), { force: true });

  const claims = scan("ids");
  const owners = new Map(claims.map((claim) => [claim.id, claim.owners]));
  const repos = new Set(claims.map(({ work }) => work.repo));
  const disks = new Set(claims.flatMap(({ sightings }) => sightings.map(({ disk }) => disk)));
  const leftovers = readdirSync(registryFolder()).map((name) => join(registryFolder(), name));
  const unneeded = [
    ...scan("work")
      .filter(({ key, id }) => !owners.get(id)?.includes(key))
      .map(({ key }) => fileOf("work", key)),
    ...scan("places")
      .filter((place) => !place.repos.some(({ repo }) => repos.has(repo)))
      .map(({ key }) => fileOf("places", key)),
    ...scan("clones")
      .filter(({ key }) => !disks.has(JSON.parse(key)[1]))
      .map(({ key }) => fileOf("clones", key)),
    ...[...KINDS.flatMap(filesOf), ...leftovers].filter((file) => file.endsWith(".tmp")),
  ].filter((file) => (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) < Date.now() - GRACE_MS);

  for (const file of unneeded) rmSync(file, { recursive: true, force: true });
  return ids.length + unneeded.length;
}
