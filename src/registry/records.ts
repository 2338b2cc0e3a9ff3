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
  "upgraded",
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
  /** Set if format 1 saw it. There, renames counted from the second `since`, `except` those listed. */
  format1: z.optional(z.object({ since: z.number(), except: z.array(z.string()) })),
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
  /** Set when the user declined to adopt an earlier conversation instead. */
  declined: z.optional(z.boolean()),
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
  /** Absent from an id that format 1 adopted, which is ours whatever stamp it bears. */
  stamp: z.optional(z.string()),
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
  /** By disk id, by path or by folder name: the repositories that were there. */
  places: z.object({
    key: z.string(),
    repos: z.array(
      z.object({ repo: z.string(), remotePath: z.optional(z.string()), worktree: z.optional(z.string()) }),
    ),
    /** Where the repository with this disk id was last. */
    seen: z.optional(sighting),
  }),
  /** By prefix and disk id: what a repository's branches were when an id was last handed out there. */
  clones: z.object({
    key: z.string(),
    /** The renames that have been applied: one list for each branch that has any. */
    applied: z.array(z.array(z.string())),
    /** While `renameStamp` gives this, there are no others. */
    stamp: z.optional(z.string()),
    /** The worktrees whose branch has no reflog, by the path from the common git directory to theirs. */
    unlogged: z.array(z.object({ worktree: z.string(), branch: z.string(), unborn: z.boolean() })),
    /** The ids that were handed out, latest first. */
    used: z.array(z.object({ branch: z.string(), id: storedId })),
  }),
};

export type Kind = keyof typeof schemas;
export const KINDS = Object.keys(schemas) as Kind[];
export type Stored<K extends Kind> = z.infer<(typeof schemas)[K]>;
export type Claim = Stored<"ids">;
export type Clone = Stored<"clones">;
export type Binding = z.infer<typeof binding>;
export type Reason = z.infer<typeof reason>;
export type Sighting = z.infer<typeof sighting>;

export const MAX_REMEMBERED = 8;

/** Adds `item` to a bounded list, in place of any that is the `same`. A list that has it is left alone. */
export function remember<T>(list: T[], item: T, same: (other: T) => boolean, limit = MAX_REMEMBERED): T[] {
  if (list.some((other) => JSON.stringify(other) === JSON.stringify(item))) return list;
  return [item, ...list.filter((other) => !same(other))].slice(0, limit);
}
