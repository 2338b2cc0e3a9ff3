import { backendKey, bind } from "../registry/bindings";
import { Survey } from "../registry/liveness";
import type { Claim } from "../registry/records";
import { sweep } from "../registry/sweep";
import type { Catalog } from "./catalog";
import { claimed, type Listed, list } from "./list";

/** The conversations whose work is gone, less those that are pinned on their backend or named in `keep`. */
export async function prunable(catalog: Catalog, keep: string[]): Promise<Listed[]> {
  const listed = await list(catalog, claimed);
  return listed.filter(({ found, row }) => row.gone && !found.stored.pinned && !keep.includes(row.id));
}

/** Hides what the user confirmed, unless it came back to life or was pinned while they decided. */
export async function prune(
  catalog: Catalog,
  chosen: { id: string; adapter: string }[],
): Promise<{ hidden: number; archived: number }> {
  const counts = { hidden: 0, archived: 0 };
  for (const { found, row } of await prunable(catalog, [])) {
    const { backend, stored, claim, binding } = found;
    if (!claim || !chosen.some(({ id, adapter }) => id === row.id && adapter === row.adapter)) continue;
    if (await backend.archive?.(stored.id)) counts.archived++;
    const { kind, name, address } = backend;
    // A conversation that no binding leads to is marked on the record of its own id.
    const unbound = { kind, name, address, conversation: stored.id, stamp: claim.stamp };
    bind(claim.id, { ...(binding ?? unbound), hidden: true });
    counts.hidden++;
  }
  return counts;
}

/** The claims that nothing needs. One is needed while its conversation may exist: it keeps the id from other work. */
export async function unneeded(catalog: Catalog, keep: string[]): Promise<string[]> {
  const survey = new Survey();
  const reachable = new Map(catalog.backends.map((backend) => [backendKey(backend), backend]));

  async function existsNowhere({ bindings }: Claim): Promise<boolean> {
    for (const binding of bindings) {
      const key = backendKey(binding);
      const backend = reachable.get(key);
      if (!backend || (await backend.find(binding.conversation).catch(() => reachable.delete(key))))
        return false;
    }
    // With no binding, the id went to a script or another kind of gateway.
    return bindings.length > 0;
  }

  const ids: string[] = [];
  for (const claim of catalog.claims.values()) {
    if (keep.includes(claim.id) || (await survey.liveness(claim)) !== "gone") continue;
    if (await existsNowhere(claim)) ids.push(claim.id);
  }
  return ids;
}

export async function forget(catalog: Catalog, keep: string[]): Promise<void> {
  sweep(await unneeded(catalog, keep));
}
