import { rmSync, statSync } from "node:fs";
import { fileOf, filesOf, scan } from "./files";

/** A younger file may belong to a claim that another process is still making. */
const GRACE_MS = 60_000;

/** Deletes the claims on `ids`, then every record that no claim needs. Returns how many files went. */
export function sweep(ids: string[]): number {
  for (const id of ids) rmSync(fileOf("ids", id), { force: true });

  const claims = scan("ids");
  const owners = new Map(claims.map((claim) => [claim.id, claim.owners]));
  const repos = new Set(claims.map(({ work }) => work.repo));
  const unneeded = [
    ...scan("work")
      .filter(({ key, id }) => !owners.get(id)?.includes(key))
      .map(({ key }) => fileOf("work", key)),
    ...scan("places")
      .filter((place) => !place.repos.some(({ repo }) => repos.has(repo)))
      .map(({ key }) => fileOf("places", key)),
    ...(["ids", "work", "places"] as const).flatMap(filesOf).filter((file) => file.endsWith(".tmp")),
  ].filter((file) => (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) < Date.now() - GRACE_MS);

  for (const file of unneeded) rmSync(file, { force: true });
  return ids.length + unneeded.length;
}
