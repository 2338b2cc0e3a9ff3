import { basename } from "node:path";
import { Failure } from "../errors";
import { amend, assign, save } from "../registry/claims";
import { type Conversation, describeClaim } from "../registry/describe";
import { Survey } from "../registry/liveness";
import { earlierClaims } from "../registry/offers";
import type { Claim } from "../registry/records";
import type { Answer } from "../registry/resolve";
import { Transaction, transact } from "../registry/transaction";
import { plainId } from "../workspace/identity/candidates";
import { findSession, type Session } from "./api";
import { askHomes } from "./homes";
import type { Home } from "./http";
import { isOurs, stampOn } from "./reserve";

/** Finds a stored conversation on the current home, or else on one that it was used on. */
export async function find(
  homes: Home[],
  id: string,
): Promise<{ home: Home; session: Session; claim?: Claim }> {
  const claim = new Transaction().read("ids", id);
  const { answers, warnings } = await askHomes(homes, claim ? [claim] : [], (home) => findSession(home, id));
  const found = answers.flatMap(({ home, value }) => (value ? [{ home, session: value }] : []));
  // Opening a chat reserves the id, so an empty conversation may stand before the real one.
  const best = found.find(({ session }) => session.message_count) ?? found[0];
  if (best) return { ...best, claim: claim && isOurs(best.session, claim) ? claim : undefined };
  const cure = warnings[0] ?? "`:SessionId list all` shows the ones that exist.";
  throw new Failure("not_found", `No gateway has a conversation ${id}. ${cure}`);
}

/** Makes `id` this work's. Unless forced, it returns the other work that holds it, if that may still exist. */
export async function adopt(here: Answer, id: string, force: boolean): Promise<{ holder?: Conversation }> {
  const held = new Transaction().read("ids", id);
  if (!force && held && id !== here.claim.id && (await isLiveElsewhere(held, here))) {
    return { holder: describeClaim(held) };
  }
  if (id === here.claim.id) return {};
  transact((transaction) => {
    assign(transaction, {
      ...here.claim,
      id,
      reason: "adopted",
      stamp: undefined,
      bindings: held?.bindings ?? [],
    });
    save(transaction, { ...here.claim, owners: [], successor: id });
  });
  return {};
}

/** An earlier conversation that may be this work's, though no rule can be sure. Each is offered once. */
export async function offer(home: Home, { work, checkout, claim }: Answer): Promise<string | undefined> {
  const transaction = new Transaction();
  for (const { id, offered } of await earlierClaims(transaction, work, checkout)) {
    if (offered || id === claim.id || !(await findSession(home, id))?.message_count) continue;
    amend(id, () => ({ offered: true }));
    return id;
  }
  // A hand-written header function names the checkout's folder, where we name the remote or the main checkout.
  const byFolder = plainId({ ...work, repoName: basename(checkout.root) });
  const session = transaction.read("ids", byFolder) ? undefined : await findSession(home, byFolder);
  return session?.message_count && !stampOn(session) ? byFolder : undefined;
}

async function isLiveElsewhere(held: Claim, { work, checkout }: Answer): Promise<boolean> {
  // The same branch of this very repository, under its former remote, is not other work.
  const sightings = held.sightings.filter(({ disk, folder }) =>
    held.work.repo.startsWith("folder:")
      ? folder !== checkout.root
      : disk !== checkout.disk || held.work.part !== work.part,
  );
  if (held.owners.length === 0 || (sightings.length === 0 && held.sightings.length > 0)) return false;
  return (await new Survey().liveness({ ...held, sightings })) !== "gone";
}
