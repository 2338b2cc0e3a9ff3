import { basename } from "node:path";
import type { Backend } from "../backends/backend";
import { bind, bindingOn, shownId } from "../registry/bindings";
import { amend, known } from "../registry/claims";
import { earlierClaims } from "../registry/offers";
import type { Binding, Claim } from "../registry/records";
import type { Answer } from "../registry/resolve";
import { Transaction } from "../registry/transaction";
import { plainId } from "../workspace/identity/candidates";
import { type Destination, type Place, targetOf } from "./destination";
import { history, readEnd } from "./history";

export interface Opening {
  destination: Destination;
  empty: boolean;
  /** Set if the first turn will take another conversation along by itself. */
  borrows?: string;
  /** An earlier conversation that may be this work's, though no rule can be sure. */
  offer?: { id: string; question: string };
}

/** Finds out what a chat leads to. It creates nothing on the backend. */
export async function open(backend: Backend, place: Place): Promise<Opening> {
  const { destination, claim, answer } = await targetOf(place);
  if (!claim) return { destination, empty: false };
  const { binding, stored } = await backend.locate(claim);
  const empty = !stored || stored.messages === 0;
  const mayOffer = answer && empty && !binding?.declined && claim.reason !== "renewed";
  return {
    destination: { ...destination, id: shownId(claim, binding) },
    empty,
    borrows: binding?.borrows,
    offer: mayOffer ? await offer(backend, answer, binding) : undefined,
  };
}

/** The end of the conversation that a chat leads to. */
export async function restore(backend: Backend, pin: Destination): Promise<string[]> {
  const claim = pin.claim ? new Transaction().read("ids", pin.claim) : undefined;
  const id = backend.kind === "gateway" ? pin.id : bindingOn(claim, backend)?.conversation;
  return id ? history(readEnd(backend, id), pin.id, backend.label) : [];
}

/** The user said no to an offer. Dismissing the question is not a no. */
export async function decline(backend: Backend, { id }: Claim, offered: string): Promise<void> {
  // A message may have been sent while the user decided.
  const claim = known(new Transaction(), id);
  const { binding } = await backend.locate(claim);
  if (binding) bind(claim.id, { ...binding, declined: true });
  else amend(offered, () => ({ offered: true }));
}

async function offer(
  backend: Backend,
  { work, checkout, claim }: Answer,
  binding?: Binding,
): Promise<Opening["offer"]> {
  const transaction = new Transaction();
  const ask = (id: string, what: string) => ({
    id,
    question: `${backend.label} has ${what}: ${id}. Adopt it?`,
  });

  for (const earlier of await earlierClaims(transaction, work, checkout)) {
    const theirs = bindingOn(earlier, backend);
    if (earlier.offered || earlier.id === claim.id) continue;
    const stored = await backend.find(theirs?.conversation ?? earlier.id);
    if (stored && stored.messages !== 0)
      return ask(shownId(earlier, theirs), "an earlier conversation from this folder");
  }
  if (backend.kind !== "gateway") return undefined;

  // The same work has another stamp after a copy to a new machine. A binding that has been used settles the matter.
  const wasRefused = binding?.pending && binding.conversation !== claim.id;
  if (wasRefused && (await backend.find(claim.id))?.messages)
    return ask(claim.id, "a conversation that other work began");

  // A hand-written header function names the checkout's folder, where we name the remote or the main checkout.
  const byFolder = plainId({ ...work, repoName: basename(checkout.root) });
  const stored = transaction.read("ids", byFolder) ? undefined : await backend.find(byFolder);
  return stored?.messages && !stored.stamps?.length
    ? ask(byFolder, "an earlier conversation from this folder")
    : undefined;
}
