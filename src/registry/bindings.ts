import { candidates } from "../workspace/identity/candidates";
import { stampOf } from "../workspace/identity/work";
import { known, save } from "./claims";
import { type Binding, type Claim, MAX_REMEMBERED } from "./records";
import { Transaction, transact } from "./transaction";

/** What tells one backend from another. */
export type BackendName = Pick<Binding, "kind" | "name" | "address">;

/** A gateway is its address alone, because an adapter's name can come to mean another gateway. */
export function backendKey({ kind, name, address }: BackendName): string {
  return kind === "gateway" ? address : `${name} ${address}`;
}

export function bindingOn(claim: Claim | undefined, backend: BackendName): Binding | undefined {
  return claim?.bindings.find((binding) => backendKey(binding) === backendKey(backend));
}

export function lastGateway(claim: Claim): Binding | undefined {
  return claim.bindings.find(({ kind }) => kind === "gateway");
}

/** The id that a header for the gateway used last would carry. */
export function headerId(claim: Claim): string {
  return lastGateway(claim)?.conversation ?? claim.id;
}

/** The id that the user knows a conversation by. An agent's own ids mean nothing to a person. */
export function shownId(claim: Claim, binding: Binding | undefined): string {
  return binding?.kind === "gateway" ? binding.conversation : claim.id;
}

/** Sets the binding of the claim on `id` for one backend, and makes it the one used last. */
export function bind(id: string, binding: Binding): Claim {
  return transact((transaction) => {
    const claim = known(transaction, id);
    if (binding.kind === "gateway") keepFromOtherWork(transaction, claim, binding.conversation);
    const others = claim.bindings.filter((other) => backendKey(other) !== backendKey(binding));
    const forgotten = others.filter(({ kind }) => kind === binding.kind).slice(MAX_REMEMBERED - 1);
    const bindings = [binding, ...others.filter((other) => !forgotten.includes(other))];
    return save(transaction, { ...claim, bindings });
  });
}

/** Changes a binding where it stands, or removes it if `change` gives nothing. */
export function amendBinding(
  id: string,
  backend: BackendName,
  change: (old: Binding) => Binding | undefined,
): void {
  transact((transaction) => {
    const claim = known(transaction, id);
    const old = bindingOn(claim, backend);
    const bindings = claim.bindings.flatMap((binding) => (binding === old ? (change(old) ?? []) : binding));
    save(transaction, { ...claim, bindings });
  });
}

/** Binds a claim to its next id that nobody has, on a gateway where the present one will not do. */
export function bindNextId(id: string, { kind, name, address }: BackendName): Claim {
  const transaction = new Transaction();
  const { work } = known(transaction, id);
  const ids = candidates(work, true);
  let conversation = ids.next().value;
  while (transaction.read("ids", conversation)) conversation = ids.next().value;
  return bind(id, { kind, name, address, conversation, stamp: stampOf(work), pending: true });
}

/** An id that has a record is never given to other work, even if the record has no owner. */
function keepFromOtherWork(transaction: Transaction, claim: Claim, id: string): void {
  if (!transaction.read("ids", id)) save(transaction, { ...claim, id, owners: [], bindings: [] });
}
