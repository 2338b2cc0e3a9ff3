import { describeClaim } from "../registry/describe";
import { Survey } from "../registry/liveness";
import type { Answer } from "../registry/resolve";
import { branchNames } from "../workspace/git/reflog";
import { plainId, sanitise } from "../workspace/identity/candidates";
import { onBranch, stampOf } from "../workspace/identity/work";
import type { Catalog, Found } from "./catalog";
import type { Destination } from "./destination";
import { lastWords } from "./history";
import { inParallel } from "./parallel";

/** Last words cost a request each, so only the newest rows get them, and only for so long. An agent must start first. */
const PREVIEWS = { rows: 40, gatewayMs: 1500, agentMs: 3000 };

export interface Row extends Destination {
  /** The name of the user's adapter that reaches it. */
  adapter: string;
  backend: string;
  /** Unix seconds. */
  last_active?: number;
  messages?: number;
  last_words?: string;
  /** Whether its branch or checkout no longer exists. */
  gone: boolean;
}

export interface Listed {
  found: Found;
  row: Row;
}

/** Says what is known of a conversation that should be listed. */
export type Filter = (found: Found) => Destination | undefined;

/** The conversations that pass `filter`, latest activity first. Empty ones and those that were pruned are left out. */
export async function list(catalog: Catalog, filter: Filter): Promise<Listed[]> {
  const survey = new Survey();
  const listed: Listed[] = [];
  for (const found of await catalog.list()) {
    const destination = found.stored.messages === 0 ? undefined : filter(found);
    if (!destination) continue;
    const gone = found.claim !== undefined && (await survey.liveness(found.claim)) === "gone";
    if (!(gone && found.binding?.hidden))
      listed.push({ found, row: { ...toRow(catalog, found, destination), gone } });
  }
  return listed;
}

export function toRow(catalog: Catalog, { backend, stored }: Found, destination: Destination): Row {
  const { lastActive: last_active, messages } = stored;
  return {
    ...destination,
    adapter: catalog.adapterName(backend),
    backend: backend.label,
    home: backend.home,
    last_active,
    messages,
    gone: false,
  };
}

export async function withLastWords(listed: Listed[]): Promise<Row[]> {
  const deadlines = {
    gateway: AbortSignal.timeout(PREVIEWS.gatewayMs),
    agent: AbortSignal.timeout(PREVIEWS.agentMs),
  };
  const newest = listed.slice(0, PREVIEWS.rows);
  await Promise.all(
    Object.entries(deadlines).map(([kind, signal]) =>
      inParallel(
        newest.filter(({ found }) => found.backend.kind === kind),
        async ({ found, row }) => {
          if (!signal.aborted)
            row.last_words = await lastWords(found.backend, found.stored.id, signal).catch(() => undefined);
        },
      ),
    ),
  );
  return listed.map(({ row }) => row);
}

export const claimed: Filter = ({ id, claim, binding }) =>
  claim && { ...describeClaim(claim), id, claim: binding && claim.id };

export function withPrefix(prefix: string): Filter {
  return (found) =>
    claimed(found) ?? (found.id.startsWith(`${sanitise(prefix)}-`) ? { id: found.id } : undefined);
}

/** Another machine's conversation is this repository's if it bears the stamp of a branch here. */
export async function inRepository({ work, checkout, claim: own }: Answer): Promise<Filter> {
  const whole = { ...work, part: "whole", partName: undefined };
  const names = checkout.location ? await branchNames(checkout.location.site) : [];
  const works = [work, whole, ...[...names].map((name) => onBranch(work, name))];
  const stamped = new Map(works.map((each) => [stampOf(each), each]));

  return (found) => {
    const { id, claim, stored } = found;
    if (claim) {
      const isHere =
        claim.work.repo === work.repo || claim.sightings.some(({ disk }) => disk === checkout.disk);
      return isHere ? claimed(found) : undefined;
    }
    const byName = !stored.stamps?.length && `${id}-`.startsWith(`${plainId(whole)}-`) ? whole : undefined;
    const match = stored.stamps?.map((stamp) => stamped.get(stamp)).find(Boolean) ?? byName;
    return match && describeClaim({ ...own, id, work: match });
  };
}
