import { randomUUID } from "node:crypto";
import { type BackendName, bind, bindingOn, bindNextId } from "../../registry/bindings";
import type { Binding, Claim } from "../../registry/records";
import { Transaction } from "../../registry/transaction";
import { stampOf } from "../../workspace/identity/work";
import type { Client } from "./client";
import {
  changeSession,
  createSession,
  findSession,
  type HermesSession,
  listSessions,
  stampsOn,
} from "./sessions";

const MAX_CANDIDATES = 100;
const MAX_TITLE = 100;

export interface Located {
  binding: Binding;
  row?: HermesSession;
}

/** Finds the conversation that is this claim's on a gateway, or else an id that is free there. It only reads. */
export async function locate(client: Client, gateway: BackendName, first: Claim): Promise<Located> {
  let claim = first;
  for (let tried = 0; tried < MAX_CANDIDATES; tried++) {
    const binding = bindingFor(claim, gateway);
    const row = await findSession(client, binding.conversation);
    if (!row) return (await stampedElsewhere(client, claim, binding)) ?? { binding };
    if (isOurs(row, binding, claim)) return { binding, row };
    claim = bindNextId(claim.id, gateway);
  }
  throw client.failure(`holds ${MAX_CANDIDATES} ids in a row for other work.`);
}

/** Makes a conversation this claim's on a gateway, and creates it if need be. */
export async function reserve(
  client: Client,
  gateway: BackendName,
  first: Claim,
): Promise<{ row: HermesSession; vanished: boolean }> {
  let claim = first;
  let vanished = false;
  for (let tried = 0; tried < MAX_CANDIDATES; tried++) {
    const { binding, row: found } = await locate(client, gateway, claim);
    const { conversation, stamp } = binding;
    vanished ||= !found && !binding.pending;
    const row =
      found ?? (await createSession(client, conversation, titleOf(conversation, [stampOf(claim.work)])));
    if (row && isOurs(row, binding, claim)) {
      if (row.archived) await changeSession(client, row.id, { archived: false });
      if (stamp) await stampAgain(client, row, stampOf(claim.work));
      const confirmed = {
        stamp: stamp && (stampsOn(row)[0] ?? stamp),
        pending: undefined,
        hidden: undefined,
      };
      bind(claim.id, { ...binding, name: gateway.name, ...confirmed });
      return { row, vanished };
    }
    claim = bindNextId(claim.id, gateway);
  }
  throw client.failure(`refused ${MAX_CANDIDATES} ids in a row.`);
}

/** Without `gateway.multiplex_profiles`, Hermes takes any profile's name and uses its own profile. */
export async function requireProfile(client: Client): Promise<void> {
  if (!client.profile) return;
  const { status } = await client.json("GET", `/../${randomUUID()}/health`);
  if (status !== 200) return;
  throw client.failure(
    `would ignore the profile ${client.profile}. Set gateway.multiplex_profiles to true in its config.yaml, or take /p/${client.profile} out of the adapter's URL.`,
  );
}

function bindingFor(claim: Claim, { kind, name, address }: BackendName): Binding {
  const unused = { kind, name, address, conversation: claim.id, stamp: claim.stamp, pending: true };
  return bindingOn(claim, unused) ?? unused;
}

/** A conversation with no stamp is ours: it was begun without reserving, or someone retitled it. */
function isOurs(row: HermesSession, binding: Binding, claim: Claim): boolean {
  // After `:SessionId new`, one that has begun will not do, even our own from another machine.
  if (claim.reason === "renewed" && binding.pending && row.message_count) return false;
  const stamps = stampsOn(row);
  const ours = [binding.stamp, claim.stamp, stampOf(claim.work)];
  return !binding.stamp || stamps.length === 0 || stamps.some((stamp) => ours.includes(stamp));
}

/** On another machine this work may have kept an id from before a rename, or from before it had its remote. */
async function stampedElsewhere(
  client: Client,
  claim: Claim,
  binding: Binding,
): Promise<Located | undefined> {
  if (!binding.pending || claim.reason === "renewed") return undefined;
  const stamp = stampOf(claim.work);
  const row = (await listSessions(client, 1)).find(
    (each) =>
      stampsOn(each)[1] === stamp &&
      each.title === titleOf(each.id, stampsOn(each)) &&
      !new Transaction().read("ids", each.id),
  );
  return row && { binding: { ...binding, conversation: row.id, stamp }, row };
}

/** Adds the work's present stamp. The first stamp stays, because other machines may know the work by it. */
async function stampAgain(client: Client, row: HermesSession, stamp: string): Promise<void> {
  const stamps = stampsOn(row);
  const isRetitled = row.title && row.title !== titleOf(row.id, stamps);
  if (isRetitled || stamps.includes(stamp)) return;
  await changeSession(client, row.id, { title: titleOf(row.id, [...stamps.slice(0, 1), stamp]) });
}

function titleOf(id: string, stamps: string[]): string {
  return (id + stamps.map((stamp) => ` [sid:${stamp}]`).join("")).slice(-MAX_TITLE);
}
