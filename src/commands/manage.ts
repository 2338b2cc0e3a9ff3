import { reach } from "../backends";
import { adopt as takeOver } from "../conversations/adopt";
import { targetOf } from "../conversations/destination";
import { claimed, inRepository, toRow, withLastWords } from "../conversations/list";
import { oneLine } from "../conversations/markdown";
import { forget, prune as hide, prunable, unneeded } from "../conversations/prune";
import { Failure } from "../errors";
import { bindingOn } from "../registry/bindings";
import { renew } from "../registry/claims";
import { describe } from "../registry/describe";
import { storedId } from "../registry/records";
import { look, take } from "../registry/resolve";
import {
  type Command,
  confirm,
  currentId,
  type Effects,
  type Invocation,
  type Located,
  type Option,
  type User,
  withCatalog,
} from "./context";
import { pick, toOptions } from "./picker";

const INFO_FIELDS = [
  "id",
  "repo",
  "branch",
  "root",
  "remote",
  "linked_worktree",
  "claimed",
  "why",
  "warning",
];

export const info: Command = async (invocation, user) => {
  const { query, chat } = invocation;
  const facts: Record<string, unknown> = chat?.pin
    ? { ...chat.pin, why: "This chat is pinned to it." }
    : { ...describe(await look(query)), id: await currentId(invocation) };
  const all = [
    ...INFO_FIELDS.map((field) => [field, facts[field]] as const),
    ...(await agentFacts(invocation, user)),
  ];
  const lines = all.flatMap(([field, value]) =>
    value === undefined ? [] : `${field.padEnd(16)} ${oneLine(String(value))}`,
  );
  return { message: `\n${lines.join("\n")}` };
};

/** Where an agent keeps the chat's conversation, and how to resume it in a terminal. */
async function agentFacts({ query, chat }: Invocation, user: User): Promise<[string, string | undefined][]> {
  if (chat?.kind !== "agent") return [];
  const { claim } = await targetOf({ query, pin: chat.pin });
  const backends = reach(await user.adapter(0));
  const backend = backends.find(({ home }) => home?.address === chat.pin?.home?.address);
  const binding = backend && bindingOn(claim, backend);
  return Object.entries((binding && !binding.borrows && backend.facts?.(binding)) || {});
}

export const startAfresh: Command = async (invocation) => {
  const { claim, work } = await take(invocation.query);
  const { id } = renew(claim.id, work);
  return { ...(await followChange(invocation)), message: `New conversation: ${id}` };
};

/** `gx` looks like a fresh start, and is none. */
export const cleared: Command = async (invocation, user) => {
  const { chat } = invocation;
  if (!chat || chat.kind === "other" || (chat.unused && !chat.outlook.has_history)) return {};
  const question = "The agent still remembers this conversation. Start a new one (:SessionId new)?";
  return (await confirm(user, question)) ? startAfresh(invocation, user) : {};
};

/** The directory has another conversation now. The chat goes there too, even if it is pinned. */
async function followChange({ query, chat }: Invocation): Promise<Effects> {
  const { destination } = await targetOf({ query });
  return { changed: destination.id, pin: chat?.pin && destination };
}

export const list: Command = async (invocation, user) => {
  const { argument } = invocation;
  if (argument && argument !== "all") throw new Failure("bad_params", "Usage: :SessionId list [all]");
  const picked = await pick("Attach to a conversation", argument ? "all" : "repository", invocation, user);
  return picked ? openOn(picked) : {};
};

export const attach: Command = async (invocation, user) => {
  if (!invocation.argument) throw new Failure("bad_params", "Usage: :SessionId attach {id}");
  return openOn(await locate(invocation.argument, invocation, user));
};

function openOn(conversation: Located): Effects {
  return { open: { adapters: [conversation.adapter] }, pin: conversation };
}

export const adopt: Command = async (invocation, user) => {
  const { query, argument } = invocation;
  const chosen = argument
    ? { id: requireId(argument), adapter: undefined }
    : await pick("Adopt a conversation", "all", invocation, user);
  if (!chosen) return {};
  const attempt = (force: boolean) =>
    withCatalog(user, async (catalog) => {
      const found = await catalog.find(chosen.id, chosen.adapter);
      const adapter = catalog.adapterName(found.backend);
      const where = adapter === catalog.adapterName() ? "" : ` It is on the adapter \`${adapter}\`.`;
      return { holder: await takeOver(await take(query), found, force), where };
    });

  const { holder, where } = await attempt(false);
  if (holder) {
    const owner = oneLine(`${holder.branch ?? "work"} in ${holder.root ?? "use"}`);
    if (!(await confirm(user, `${chosen.id} belongs to ${owner}. Take it from there?`))) return {};
    await attempt(true);
  }
  return { ...(await followChange(invocation)), message: `Adopted ${chosen.id}.${where}` };
};

export const prune: Command = async ({ chats }, user) => {
  const inUse = chats.flatMap(({ pin, used }) => [pin?.id ?? [], used[0]?.id ?? []].flat());
  let [rows, records] = await withCatalog(user, async (catalog) => {
    const gone = await withLastWords(await prunable(catalog, inUse));
    return [toOptions(gone), (await unneeded(catalog, inUse)).length] as const;
  });
  if (rows.length + records === 0) return { message: "Nothing to prune." };

  const total = { hidden: 0, archived: 0 };
  while (rows.length + records > 0) {
    const all = { text: `  Hide all ${rows.length}` };
    const sweep = { text: `  Forget the ids of ${records} that no backend has any more` };
    const options: Option[] = [...rows, ...(rows.length > 1 ? [all] : []), ...(records > 0 ? [sweep] : [])];
    const choice = await user.select("Hide a conversation whose work is gone", options, "session-id");
    if (!choice) break;
    const chosen = rows.filter((row) => choice === all || choice === row);
    if (choice === sweep) {
      await withCatalog(user, (catalog) => forget(catalog, inUse));
      records = 0;
    } else {
      const { hidden, archived } = await withCatalog(user, (catalog) => hide(catalog, chosen));
      total.hidden += hidden;
      total.archived += archived;
    }
    rows = rows.filter((row) => !chosen.includes(row));
  }
  return { message: `Hidden: ${total.hidden}. Also archived on a gateway: ${total.archived}.` };
};

/** Finds the conversation that the user named. */
export async function locate(id: string, { query }: Invocation, user: User): Promise<Located> {
  requireId(id);
  return withCatalog(user, async (catalog) => {
    const found = await catalog.find(id);
    return toRow(catalog, found, claimed(found) ?? (await inRepository(await look(query)))(found) ?? { id });
  });
}

export function requireId(id: string): string {
  if (storedId.safeParse(id).success) return id;
  throw new Failure(
    "bad_params",
    `${oneLine(id)} is not an id: an id has no slash, no ".." and at most 256 characters.`,
  );
}
