import * as z from "zod/mini";
import type { Adapter } from "../backends";
import { Catalog } from "../conversations/catalog";
import { type Destination, destination } from "../conversations/destination";
import { Failure } from "../errors";
import { headerId } from "../registry/bindings";
import { look } from "../registry/resolve";
import { query } from "../workspace/query";

/** A conversation, with the name of the adapter that reaches it. */
const located = z.extend(destination, { adapter: z.string() });
export type Located = z.infer<typeof located>;

/** Where a chat's next message goes, as last worked out. */
const outlook = z.object({
  destination: z.optional(destination),
  /** The directory's id at that time. */
  header_id: z.optional(z.string()),
  has_history: z.optional(z.boolean()),
  /** What the prompt says of that conversation. */
  hint: z.optional(z.string()),
});
export type Outlook = z.infer<typeof outlook>;

export const chat = z.object({
  bufnr: z.number(),
  /** Its adapter's name, and what that adapter is to us, if anything. */
  adapter: z._default(z.string(), ""),
  kind: z.optional(z.enum(["hermes", "other", "agent"])),
  pin: z.optional(destination),
  /** Where it has sent, latest first. */
  used: z.array(located),
  outlook: z._default(outlook, {}),
  visible: z.optional(z.boolean()),
  /** Whether it has no turns. */
  unused: z.optional(z.boolean()),
});
export type Chat = z.infer<typeof chat>;

/** What the editor knows when the user gives a command. */
export const invocation = z.object({
  query,
  argument: z.optional(z.string()),
  /** The chat under the cursor, if it is ours. */
  chat: z.optional(chat),
  /** All of this editor's chats, oldest first. */
  chats: z._default(z.array(chat), []),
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
  /** The names of our adapters. The one that a command means is first. */
  adapterNames(): Promise<string[]>;
  /** One of those, by its index. This runs its commands, which may ask for a password. */
  adapter(index: number): Promise<Adapter>;
  /** Gives nothing if the user dismisses the prompt. */
  select<T extends Option>(prompt: string, options: T[], kind: string): Promise<T | undefined>;
  /** An empty text takes the last one away. */
  progress(text: string): void;
  warn(text: string): void;
}

/** What the editor does when a command ends, in this order. */
export interface Effects {
  /** The directory's new id. */
  changed?: string;
  /** The buffers of chats to hide. */
  hide?: number[];
  /** The buffer of the chat that the rest is about, if that is not the one under the cursor. */
  chat?: number;
  show?: boolean;
  /** Opens the chat that the rest is about, with one of these adapters. */
  open?: { adapters: string[]; or_any?: boolean };
  /** The conversation to hold the chat on, or `false` to let it follow. */
  pin?: Destination | false;
  /** An attachment for the chat's next message. */
  attach?: { label: string; text: string; path: string };
  /** A buffer to show. */
  edit?: string;
  quickfix?: {
    title: string;
    items: { filename: string; module: string; lnum: number; col: number; text: string }[];
  };
  message?: string;
}

export type Command = (invocation: Invocation, user: User) => Promise<Effects>;

/** The id that a command is about. A chat's backend may know it by another id than the gateway used last. */
export async function currentId({ query, chat }: Invocation): Promise<string> {
  if (chat?.pin) return chat.pin.id;
  const id = headerId((await look(query)).claim);
  return (chat?.outlook.header_id === id && chat.outlook.destination?.id) || id;
}

/** Gives `use` the user's backends, and ends whatever they started afterwards. */
export async function withCatalog<T>(user: User, use: (catalog: Catalog) => Promise<T>): Promise<T> {
  const catalog = new Catalog();
  const names = await user.adapterNames();
  if (names.length === 0) {
    throw new Failure("not_found", "CodeCompanion has no adapter of ours. See `:help session-id-setup`.");
  }
  const [adapters, used] = [[await user.adapter(0)], catalog.backendNames()];
  for (const [index, name] of names.entries()) {
    // Another adapter counts only if a claim was used through it, and it can be described.
    const other = index > 0 && used.includes(name) && (await user.adapter(index).catch(() => undefined));
    if (other) adapters.push(other);
  }
  catalog.reach(adapters);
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
