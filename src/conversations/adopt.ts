import { amendBinding, bind, bindingOn, bindNextId } from "../registry/bindings";
import { type Conversation, describeClaim } from "../registry/describe";
import { Survey } from "../registry/liveness";
import type { Claim } from "../registry/records";
import type { Answer } from "../registry/resolve";
import type { Found } from "./catalog";

/**
 * Makes a conversation this work's on the backend that has it, and takes it from any other work there.
 * Unless forced, it changes nothing and returns that other work, if it may still exist.
 */
export async function adopt(here: Answer, found: Found, force: boolean): Promise<Conversation | undefined> {
  const { backend, stored, claim, binding } = found;
  // A claim that was never bound here would still send to its own id.
  const holds = claim && claim.id !== here.claim.id && (binding || !bindingOn(claim, backend));
  const holder = holds ? claim : undefined;
  if (holder && !force && (await isLiveElsewhere(holder, here))) return describeClaim(holder);

  const { kind, name, address } = backend;
  bind(here.claim.id, { kind, name, address, conversation: stored.id, details: binding?.details });
  if (holder && kind === "gateway" && holder.owners.length > 0) bindNextId(holder.id, backend);
  else if (holder) amendBinding(holder.id, backend, () => undefined);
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
