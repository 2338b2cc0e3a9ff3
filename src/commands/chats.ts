/** The commands that choose a chat, or hold one on its conversation. */
import { adapterNames } from "../backends";
import { targetOf } from "../conversations/destination";
import { Failure } from "../errors";
import { type Chat, type Command, currentId, type Effects, type Invocation } from "./context";

export const showId: Command = async (invocation) => ({ message: await currentId(invocation) });

export const pin: Command = async (invocation) => {
  const { destination } = await targetOf({ query: invocation.query, pin: requireChat(invocation).pin });
  return { pin: destination, message: `Pinned to ${destination.id}` };
};

export const unpin: Command = async (invocation) => {
  requireChat(invocation);
  const { destination } = await targetOf({ query: invocation.query });
  return { pin: false, message: `Unpinned. Now following ${destination.id}` };
};

export const toggleChat: Command = async (invocation) => {
  const { own, effects } = await branchChat(invocation);
  return own?.visible ? { ...effects, show: false, hide: visible(invocation.chats) } : effects;
};

/** The chat of the branch that is checked out, if it has one, and the effects that show it alone. */
export async function branchChat({ query, chats }: Invocation): Promise<{ own?: Chat; effects: Effects }> {
  const { destination, claim } = await targetOf({ query });
  const candidates = chats.filter(({ kind, pin, used, outlook }) => {
    return kind && (pin ?? used[0] ?? outlook.destination)?.claim === destination.claim;
  });
  const own = candidates.find((chat) => chat.visible) ?? candidates.at(-1);
  const hide = visible(chats.filter((chat) => chat !== own));
  if (own) return { own, effects: { hide, chat: own.bufnr, show: true, pin: destination } };
  const adapters = claim?.bindings.slice(0, 1).flatMap(adapterNames) ?? [];
  return { effects: { hide, open: { adapters, or_any: true }, pin: destination } };
}

function visible(chats: Chat[]): number[] {
  return chats.filter((chat) => chat.visible).map(({ bufnr }) => bufnr);
}

function requireChat({ chat }: Invocation): Chat {
  if (chat) return chat;
  throw new Failure("refused", "Run this in a chat with one of our adapters.");
}
