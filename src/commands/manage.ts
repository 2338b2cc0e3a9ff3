import { reach } from "../backends";
import { adopt as takeOver } from "../conversations/adopt";
import { targetOf } from "../conversations/destination";
import { claimed, inRepository, toRow, withLastWords } from "../conversations/list";
import { oneLine } from "../conversations/markdown";
import { forget, prune as hide, prunable, unneeded } from "../conversations/prune";
import { Failure } from "../errors";
import { bindingOn, headerId } from "../registry/bindings";
import { renew } from "../registry/claims";
import { describe } from "../registry/describe";
import { storedId } from "../registry/records";
import { look, take } from "../registry/resolve";
import {
  type Command,
  confirm,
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
    : { ...describe(await look(query)), ...(chat?.id && { id: chat.id }) };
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
  if (!chat?.is_agent) return [];
  const { claim } = await targetOf({ query, pin: chat.pin });
  const backends = (await user.adapters([])).flatMap(reach);
  const backend = backends.find(({ home }) => home?.address === chat.pin?.home?.address);
  const binding = backend && bindingOn(claim, backend);
  return Object.entries((binding && !binding.borrows && backend.facts?.(binding)) || {});
}

export const startAfresh: Command = async ({ query }) => {
  const { claim, work } = await take(query);
  const { id } = renew(claim.id, work);
  return { changed: id, message: `New conversation: ${id}` };
};

export const list: Command = async (invocation, user) => {
  const { argument } = invocation;
  if (argument && argument !== "all") throw new Failure("bad_params", "Usage: :SessionId list [all]");
  return { open: await pick("Attach to a conversation", argument ? "all" : "repository", invocation, user) };
};

export const attach: Command = async (invocation, user) => {
  if (!invocation.argument) throw new Failure("bad_params", "Usage: :SessionId attach {id}");
  return { open: await locate(invocation.argument, invocation, user) };
};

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
  return { changed: headerId((await take(query)).claim), message: `Adopted ${chosen.id}.${where}` };
};

export const prune: Command = async ({ in_use }, user) => {
  let [rows, records] = await withCatalog(user, async (catalog) => {
    const gone = await withLastWords(await prunable(catalog, in_use));
    return [toOptions(gone), (await unneeded(catalog, in_use)).length] as const;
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
      await withCatalog(user, (catalog) => forget(catalog, in_use));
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
