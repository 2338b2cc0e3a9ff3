import { amend } from "../registry/claims";
import { scan } from "../registry/files";
import { Survey } from "../registry/liveness";
import type { Claim } from "../registry/records";
import { sweep } from "../registry/sweep";
import type { Caller } from "../rpc/method";
import { findSession, setArchived } from "./api";
import { addressOf, type Home } from "./http";
import { claimed, type Listing, list } from "./list";

/** The conversations whose work is gone, less those that are pinned on the gateway or named in `keep`. */
export async function prunable(homes: Home[], keep: string[], caller: Caller): Promise<Listing> {
  const { rows, warnings } = await list(homes, claimed, caller);
  return { rows: rows.filter(({ id, gone, pinned }) => gone && !pinned && !keep.includes(id)), warnings };
}

/** Archives what the user confirmed, unless it came back to life or was pinned while they decided. */
export async function archive(homes: Home[], rows: { id: string; home: number }[]): Promise<number> {
  const claims = new Map(scan("ids").map((claim) => [claim.id, claim]));
  const survey = new Survey();
  let archived = 0;
  for (const { id, home: index } of rows) {
    const [home, claim] = [homes[index], claims.get(id)];
    if (!home || !claim || (await survey.liveness(claim)) !== "gone") continue;
    const session = await findSession(home, id);
    if (!session || session.pinned) continue;
    await setArchived(home, session.id, true);
    amend(id, ({ bindings }) => ({ bindings: bindings.map((each) => ({ ...each, hidden: true })) }));
    archived++;
  }
  return archived;
}

/** A claim is needed for as long as its conversation may exist: it keeps the id from other work. */
export async function sweepUnneeded(homes: Home[], keep: string[]): Promise<number> {
  const survey = new Survey();
  const reachable = new Map(homes.map((home) => [addressOf(home), home]));

  async function existsNowhere({ id, bindings: used }: Claim): Promise<boolean> {
    for (const { address: url } of used) {
      const home = reachable.get(url);
      if (!home || (await findSession(home, id).catch(() => reachable.delete(url)))) return false;
    }
    // With no home on record, the id went to a script or another kind of gateway.
    return used.length > 0;
  }

  const unneeded: string[] = [];
  for (const claim of scan("ids")) {
    if (keep.includes(claim.id) || (await survey.liveness(claim)) !== "gone") continue;
    if (await existsNowhere(claim)) unneeded.push(claim.id);
  }
  return sweep(unneeded);
}
