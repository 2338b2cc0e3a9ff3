import { type Target, targetOf } from "../conversations/destination";
import { CARRIED_LABEL, transcript } from "../conversations/transcript";
import { Failure, toProblem } from "../errors";
import { shownId } from "../registry/bindings";
import { claimOf } from "../registry/claims";
import { look } from "../registry/resolve";
import { Transaction } from "../registry/transaction";
import { parentBranch } from "../workspace/git/parent";
import { onBranch } from "../workspace/identity/work";
import { branchChat } from "./chats";
import { type Command, currentId, type Effects, type Invocation, type User, withCatalog } from "./context";
import { requireId } from "./manage";
import { pick } from "./picker";

interface Source {
  id: string;
  adapter?: string;
}

/** Attaches another conversation's transcript to the next message of this chat, or else of the branch's. */
export const carry: Command = async (invocation, user) => {
  if (invocation.chat) return carryToChat(invocation, user);
  const { own, effects } = await branchChat(invocation);
  const carried = await carryToChat({ ...invocation, chat: own }, user);
  return carried.attach ? { ...effects, ...carried } : carried;
};

const carryToChat: Command = async (invocation, user) => {
  const { argument, query, chat } = invocation;
  const target = await targetOf({ query, pin: chat?.pin });
  const attach = (source: Source) => attachment(source, target, invocation, user);
  if (argument) return attach({ id: requireId(argument) });

  for (const source of await likelySources(target, invocation)) {
    const effects = await attach(source).catch((error) => {
      if (toProblem(error).code !== "not_found") throw error;
    });
    if (effects) return effects;
  }
  const picked = await pick("Carry a conversation along", "repository", invocation, user);
  return picked ? attach(picked) : {};
};

/** The conversation that this chat used last, then that of the branch that this one was made from. */
async function likelySources({ destination }: Target, invocation: Invocation): Promise<Source[]> {
  const { chat, query } = invocation;
  const id = await currentId(invocation);
  const previous = chat?.used.find((used) => used.id !== id || used.adapter !== chat.adapter);
  // Between repositories, only what the user names or picks is carried.
  const sources: Source[] = previous && previous.repo_key === destination.repo_key ? [previous] : [];

  const cwd = destination.cwd ?? destination.root;
  const here = cwd ? await look({ ...query, cwd }).catch(() => undefined) : undefined;
  const site = here?.checkout.location?.site;
  const parent = site && destination.branch && (await parentBranch(site, destination.branch));
  const claim = here && parent ? claimOf(new Transaction(), onBranch(here.work, parent)) : undefined;
  return claim ? [...sources, { id: shownId(claim, claim.bindings[0]) }] : sources;
}

async function attachment(
  source: Source,
  { destination }: Target,
  invocation: Invocation,
  user: User,
): Promise<Effects> {
  const { chat, query } = invocation;
  const own = await currentId(invocation);
  return withCatalog(user, async (catalog) => {
    // One id can name a conversation on each backend. The chat's own is no source.
    if (source.id === own) catalog.leaveOut(chat?.adapter ?? catalog.adapterName());
    if (source.id === own && catalog.backends.length === 0)
      throw new Failure("refused", `${own} is this chat's own conversation.`);
    const { id, backend, stored } = await catalog.find(source.id, source.adapter);
    const carried = await transcript(backend.read(stored.id), id, id === own ? undefined : own);
    if (!carried)
      throw new Failure("not_found", `Nothing has been said in ${id}, so there is nothing to carry.`);
    const label = `${CARRIED_LABEL}${id} on ${backend.label}</carried>`;
    return {
      attach: { label, text: carried.text, path: destination.root ?? query.cwd },
      message: carried.note,
    };
  });
}
