import * as z from "zod/mini";
import { type Kind, VERSION } from "./records";

const claimVersion1 = z.looseObject({
  id: z.string(),
  stamp: z.optional(z.string()),
  renames: z.unknown(),
  sightings: z.array(z.looseObject({})),
  homes: z.array(z.object({ name: z.string(), url: z.string() })),
  pruned: z.optional(z.boolean()),
});

/** A stored record in today's format, or nothing if it has no known version. The file changes at its next write. */
export function migrate(kind: Kind, record: { version?: unknown } | null): unknown {
  if (record?.version === VERSION) return record;
  if (record?.version !== 1) return undefined;
  if (kind !== "ids") return record;

  const claim = claimVersion1.safeParse(record).data;
  const bindings = claim?.homes.map(({ name, url }) => ({
    kind: "gateway",
    name,
    address: url,
    conversation: claim.id,
    stamp: claim.stamp,
    hidden: claim.pruned,
  }));
  const sightings = claim?.sightings.map((sighting) => ({ ...sighting, format1: claim.renames }));
  return { ...claim, bindings, sightings };
}
