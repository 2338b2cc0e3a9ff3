import { statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import type { Target } from "../conversations/destination";
import { shownLabel } from "../conversations/markdown";
import { describe } from "../registry/describe";
import { type Answer, look } from "../registry/resolve";
import type { Query } from "../workspace/query";

/** File times can lag the clock by a tick of the kernel's. */
const CLOCK_SLACK_MS = 20;

/** The rules that CodeCompanion has loaded into a chat. */
export const loadedRules = z.object({
  directory: z.string(),
  /** Unix milliseconds, or 0 if they may be from anywhere. */
  at: z.number(),
  files: z.array(z.string()),
  /** Their entries in the Context block. */
  labels: z._default(z.array(z.string()), []),
});

export const rule = z.object({ label: z.string(), text: z.string() });
export type Rule = z.infer<typeof rule>;

/** The Context block above a message was written before the destination's own rules were loaded. */
export function notesOnRules(loaded: z.infer<typeof loadedRules> | undefined, going: Rule[]): string[] {
  const [listed, labels] = [new Set(loaded?.labels), new Set(going.map(({ label }) => label))];
  if (!loaded || (listed.size === labels.size && [...listed].every((label) => labels.has(label)))) return [];
  if (labels.size === 0) return ["The rules listed above are not this conversation's, and do not go."];
  return [`The rules that go are this conversation's own: ${[...labels].map(shownLabel).join(", ")}.`];
}

/** The checkout in which a conversation's work is done, if that is still there. */
export async function checkoutOf({ destination, answer }: Target, query: Query): Promise<Answer | undefined> {
  if (answer) return answer;
  const cwd = destination.cwd ?? destination.root;
  const found = cwd === undefined ? undefined : await look({ ...query, cwd }).catch(() => undefined);
  return found && describe(found).repo_key === destination.repo_key ? found : undefined;
}

/** The directory to load the rules from again, unless the chat has the destination's own. */
export function reloadFrom(
  loaded: z.infer<typeof loadedRules>,
  { destination }: Target,
  here?: Answer,
): string | undefined {
  // With no checkout, only the rules that the user has for every directory apply.
  const directory = (here && (destination.cwd ?? destination.root)) ?? "/";
  if (directory !== loaded.directory || loaded.at === 0) return directory;
  // A pinned chat keeps its own branch's rules while another is checked out.
  if (!here || describe(here).branch !== destination.branch) return undefined;

  const changedSince = (path: string) => {
    const time = statSync(path, { throwIfNoEntry: false })?.ctimeMs;
    return time === undefined ? loaded.files.includes(path) : time > loaded.at - CLOCK_SLACK_MS;
  };
  const gitDir = here.checkout.location?.gitDir;
  const heads = gitDir ? [join(gitDir, "HEAD"), join(gitDir, "reftable/tables.list")] : [];
  return [...heads, ...loaded.files].some(changedSince) ? directory : undefined;
}
