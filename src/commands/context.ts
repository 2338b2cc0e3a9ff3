import * as z from "zod/mini";
import type { Adapter } from "../backends";
import { Catalog } from "../conversations/catalog";
import { destination } from "../conversations/destination";
import { Failure } from "../errors";
import { query } from "../workspace/query";

/** A conversation, with the name of the adapter that reaches it. */
const located = z.extend(destination, { adapter: z.string() });
export type Located = z.infer<typeof located>;

/** What the editor knows when the user gives a command. */
export const invocation = z.object({
  query,
  argument: z.optional(z.string()),
  /** The chat under the cursor. `used` is where it has sent, latest first. */
  chat: z.optional(
    z.object({
      id: z.optional(z.string()),
      adapter: z.string(),
      is_agent: z.optional(z.boolean()),
      pin: z.optional(destination),
      used: z.array(located),
    }),
  ),
  /** The ids that this editor's chats use. */
  in_use: z._default(z.array(z.string()), []),
  ignorecase: z.optional(z.boolean()),
  smartcase: z.optional(z.boolean()),
});
export type Invocation = z.infer<typeof invocation>;

/** A line of a picker. `file` names a buffer that can preview it. */
export interface Option {
  text: string;
  file?: string;
}

/** What a command needs of the editor. */
export interface User {
  /** The adapter that a command means, then the others whose names are `wanted`. */
  adapters(wanted: string[]): Promise<Adapter[]>;
  /** Gives nothing if the user dismisses the prompt. */
  select<T extends Option>(prompt: string, options: T[], kind: string): Promise<T | undefined>;
  /** An empty text takes the last one away. */
  progress(text: string): void;
  warn(text: string): void;
}

/** What the editor does when a command ends. */
export interface Effects {
  message?: string;
  /** The directory's new id. The chat follows, even if it is pinned. */
  changed?: string;
  /** A conversation to open a pinned chat on. */
  open?: Located;
  /** A buffer to show. */
  edit?: string;
  /** An attachment for the chat's next message. */
  attach?: { label: string; text: string; path: string };
  quickfix?: {
    title: string;
    items: { filename: string; module: string; lnum: number; col: number; text: string }[];
  };
}

export type Command = (invocation: Invocation, user: User) => Promise<Effects>;

/** Gives `use` the user's backends, and ends whatever they started afterwards. */
export async function withCatalog<T>(user: User, use: (catalog: Catalog) => Promise<T>): Promise<T> {
  const catalog = new Catalog();
  catalog.reach(await user.adapters(catalog.backendNames()));
  if (catalog.backends.length === 0) {
    throw new Failure("not_found", "CodeCompanion has no adapter of ours. See `:help session-id-setup`.");
  }
  catalog.onProgress = ({ label }, count) => user.progress(`${count} conversations read from ${label}…`);
  try {
    const result = await use(catalog).finally(() => user.progress(""));
    for (const warning of new Set(catalog.warnings)) user.warn(warning);
    return result;
  } finally {
    await Promise.all(catalog.backends.map((backend) => backend.close?.()));
  }
}

/** Gives nothing if the user dismisses the question. */
export async function confirm(user: User, question: string): Promise<boolean | undefined> {
  const choice = await user.select(question, [{ text: "Yes" }, { text: "No" }], "session-id.question");
  return choice && choice.text === "Yes";
}

/** The name of the buffer that shows a whole conversation. */
export function logName({ adapter, id }: Located): string {
  return `session-id://${encodeURIComponent(adapter)}/${encodeURIComponent(id)}`;
}
