import * as z from "zod/mini";

/** The stored format, described in docs/ids.md. Changing it takes a new version and a migration. */
export const VERSION = 2;

/** Any id that Hermes takes, less those that CodeCompanion would expand as `${variable}`. */
export const storedId = z
  .string()
  .check(
    z.regex(/^(?![A-Za-z]:|\s|.*(\.\.|\$\{|\s$))[^\p{Cc}/\\]{1,256}$/u, "not an id that Hermes accepts"),
  );

const reason = z.enum([
  "plain",
  "taken",
  "non_ascii",
  "too_long",
  "unique",
  "renewed",
  "refused",
  "renamed",
  "remote_added",
  "respelled",
  "adopted",
]);

const work = z.object({
  prefix: z.string(),
  repo: z.string(),
  part: z.string(),
  repoName: z.string(),
  partName: z.optional(z.string()),
});

/** Where work was seen, so that `prune` can tell whether it still exists. */
const sighting = z.object({
  folder: z.string(),
  gitDir: z.optional(z.string()),
  disk: z.string(),
  device: z.number(),
});

/** Ties a claim to one backend's conversation. */
const binding = z.object({
  kind: z.enum(["gateway", "agent"]),
  /** The name of the gateway's adapter, or of the agent. */
  name: z.string(),
  /** The gateway's URL without credentials, or the agent's home. */
  address: z.string(),
  /** The backend's own id for the conversation. */
  conversation: z.string(),
  /** Marks the conversation on a gateway. An adopted one has none, and is ours whatever stamp it bears. */
  stamp: z.optional(z.string()),
  /** Set until the backend is known to have the conversation. */
  pending: z.optional(z.boolean()),
  /** Set by `prune`. */
  hidden: z.optional(z.boolean()),
  /** The conversation whose turn made this branch. The first turn here takes it along. */
  borrows: z.optional(z.string()),
  /** What the backend needs to open the conversation again. It holds no key. */
  details: z.optional(z.record(z.string(), z.unknown())),
});

const claim = z.object({
  id: storedId,
  /** The keys of the work that has this id now. With none the id stays taken, since its conversation remains. */
  owners: z.array(z.string()),
  work,
  reason,
  /** Absent from an adopted id, which is ours whatever stamp it bears. */
  stamp: z.optional(z.string()),
  /** Renames of the branch count from this second on, except those whose marks are listed. */
  renames: z.object({ since: z.number(), except: z.array(z.string()) }),
  sightings: z.array(sighting),
  /** The one that was used last comes first. */
  bindings: z.array(binding),
  successor: z.optional(storedId),
  offered: z.optional(z.boolean()),
});

export const schemas = {
  /** By id. These are the truth. */
  ids: claim,
  /** By work key. One counts only if its id names it back. */
  work: z.object({ key: z.string(), id: storedId }),
  /** By disk id or by path: the repositories that were there. */
  places: z.object({
    key: z.string(),
    repos: z.array(z.object({ repo: z.string(), remotePath: z.optional(z.string()) })),
  }),
};

export type Kind = keyof typeof schemas;
export type Stored<K extends Kind> = z.infer<(typeof schemas)[K]>;
export type Claim = Stored<"ids">;
export type Binding = z.infer<typeof binding>;
export type Reason = z.infer<typeof reason>;
export type Sighting = z.infer<typeof sighting>;

export const MAX_REMEMBERED = 8;

/** Adds `item` to a bounded list, in place of any that is the `same`. A list that has it is left alone. */
export function remember<T>(list: T[], item: T, same: (other: T) => boolean): T[] {
  if (list.some((other) => JSON.stringify(other) === JSON.stringify(item))) return list;
  return [item, ...list.filter((other) => !same(other))].slice(0, MAX_REMEMBERED);
}
