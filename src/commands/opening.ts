import * as z from "zod/mini";
import { reach } from "../backends";
import type { Backend } from "../backends/backend";
import { adopt } from "../conversations/adopt";
import { type Destination, place, targetOf } from "../conversations/destination";
import { decline, type Opening, open, restore } from "../conversations/open";
import { take } from "../registry/resolve";
import { chat, confirm, type Outlook, type User, withCatalog } from "./context";

/** A chat that is being shown, or may have come to lead to another conversation. */
export const shownChat = z.extend(place, {
  ...chat.shape,
  /** What `prepare` gave for this chat the last time. */
  prepared: z.optional(z.string()),
  wants_history: z.boolean(),
  carry: z.boolean(),
});
type ShownChat = z.infer<typeof shownChat>;

export interface ChatView {
  leadsTo(outlook: Outlook): void;
  history(history: { claim?: string; blocks: string[] }): void;
}

/** Shows a chat where it leads and what was said there. Returns a key that spares the next call the same work. */
export async function prepare(chat: ShownChat, view: ChatView, user: User): Promise<string> {
  // With no id, the first message says why.
  const target = await targetOf(chat).catch(() => undefined);
  const key = keyOf(chat, target?.destination);
  if (key === chat.prepared) return key;
  // An agent's history comes from its proxy, which has the session open.
  if (chat.prepared && chat.kind !== "agent") view.history({ blocks: [] });
  if (!target) return key;
  view.leadsTo({ destination: target.destination, header_id: target.destination.id });

  if (chat.kind === "other") return key;
  const [backend] = reach(await user.adapter(0));
  try {
    let opening = await open(backend, chat);
    if (opening.offer && (await offerToAdopt(opening.offer, backend, chat, user)))
      opening = await open(backend, chat);
    // Opening can move the id, where the backend holds it for other work.
    const now = (await targetOf(chat)).destination;
    if (now.claim !== target.destination.claim) return "";
    view.leadsTo({
      destination: opening.destination,
      header_id: now.id,
      has_history: !opening.empty,
      hint: hintFor(chat, opening),
    });
    if (!opening.empty && chat.wants_history && chat.kind !== "agent")
      view.history({ claim: now.claim, blocks: await restore(backend, opening.destination) });
    return keyOf(chat, now);
  } finally {
    await backend.close?.();
  }
}

function keyOf({ adapter }: ShownChat, leadsTo?: Destination): string {
  return JSON.stringify([adapter, leadsTo?.claim, leadsTo?.id]);
}

async function offerToAdopt(
  offer: NonNullable<Opening["offer"]>,
  backend: Backend,
  chat: ShownChat,
  user: User,
): Promise<boolean> {
  // The branch may change while the user decides.
  const here = await take(chat.query);
  const accepted = await confirm(user, offer.question);
  if (accepted === false) await decline(backend, here.claim, offer.id);
  if (accepted)
    await withCatalog(user, async (catalog) => adopt(here, await catalog.find(offer.id, chat.adapter), true));
  return accepted === true;
}

/** A used chat that moves to an empty conversation says so before the next message is sent. */
function hintFor(
  { used: [last], adapter, carry }: ShownChat,
  { empty, destination, borrows }: Opening,
): string | undefined {
  if (empty && borrows) return "This conversation is empty, so the one that made its branch goes along.";
  if (!empty || !last || (last.id === destination.id && last.adapter === adapter)) return undefined;
  if (last.repo_key !== destination.repo_key)
    return "This conversation is empty: it has not seen the turns above.";
  if (carry && last.adapter === adapter) return "This conversation is empty, so the last one goes along.";
  return "This conversation is empty.\n:SessionId carry takes the last one along.";
}
