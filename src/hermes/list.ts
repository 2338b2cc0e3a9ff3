import { type Conversation, describeClaim } from "../registry/describe";
import { scan } from "../registry/files";
import { Survey } from "../registry/liveness";
import type { Claim } from "../registry/records";
import type { Answer } from "../registry/resolve";
import type { Caller } from "../rpc/method";
import { branchNames } from "../workspace/git/reflog";
import { plainId, sanitise } from "../workspace/identity/candidates";
import { onBranch, stampOf } from "../workspace/identity/work";
import { allSessions, rootId, type Session } from "./api";
import { ATTACHMENTS, lastWords } from "./history";
import { askHomes } from "./homes";
import type { Home } from "./http";
import { isOurs, stampOn } from "./reserve";

/** How many of the newest rows may each cost a request for a better preview. */
const BETTER_PREVIEWS = 20;

export interface Row extends Conversation {
  /** The home's place in the list that was given, from 0. */
  home: number;
  last_active: number;
  message_count: number;
  preview: string;
  pinned: boolean;
  gone: boolean;
}

export interface Listing {
  rows: Row[];
  warnings: string[];
}

/** Says whether to list a conversation, and what is known of it. `claim` is set if it is ours. */
export type Filter = (session: Session, claim: Claim | undefined) => Conversation | undefined;

/** The conversations that pass `filter`, latest activity first. */
export async function list(homes: Home[], filter: Filter, caller: Caller): Promise<Listing> {
  const claims = new Map(scan("ids").map((claim) => [claim.id, claim]));
  const { answers, warnings } = await askHomes(homes, [...claims.values()], (home) =>
    allSessions(home, (count) => caller.notify("progress", { home: home.name, count })),
  );
  const survey = new Survey();
  const rows: Row[] = [];
  for (const { home, value: sessions } of answers) {
    for (const session of sessions) {
      const held = claims.get(rootId(session));
      const claim = held && isOurs(session, held) ? held : undefined;
      const conversation = filter(session, claim);
      if (!conversation) continue;
      rows.push({
        ...conversation,
        home: homes.indexOf(home),
        last_active: session.last_active ?? session.started_at ?? 0,
        message_count: session.message_count ?? 0,
        preview: session.preview?.slice(0, 200) ?? "",
        pinned: session.pinned ?? false,
        gone: claim !== undefined && (await survey.liveness(claim)) === "gone",
      });
    }
  }
  rows.sort((a, b) => b.last_active - a.last_active);
  await Promise.all(
    rows.map((row, index) => improvePreview(row, index < BETTER_PREVIEWS ? homes[row.home] : undefined)),
  );
  return { rows, warnings };
}

/** Hermes previews the start of the first turn. Where that is an attachment, the last words say more. */
async function improvePreview(row: Row, home: Home | undefined): Promise<void> {
  if (!row.preview.startsWith(ATTACHMENTS.open)) return;
  row.preview = (home && (await lastWords(home, row.id).catch(() => "")))?.slice(0, 200) ?? "";
}

export const claimed: Filter = (_, claim) => claim && describeClaim(claim);

export function withPrefix(prefix: string): Filter {
  const start = `${sanitise(prefix)}-`;
  return (session, claim) =>
    claimed(session, claim) ?? (rootId(session).startsWith(start) ? { id: rootId(session) } : undefined);
}

/** Another machine's conversation is this repository's if it bears the stamp of a branch here. */
export async function inRepository({ work, checkout, claim: own }: Answer): Promise<Filter> {
  const whole = { ...work, part: "whole", partName: undefined };
  const names = checkout.location ? await branchNames(checkout.location.site) : [];
  const works = [work, whole, ...[...names].map((name) => onBranch(work, name))];
  const stamped = new Map(works.map((each) => [stampOf(each), each]));

  return (session, claim) => {
    const id = rootId(session);
    if (claim) {
      const here =
        claim.work.repo === work.repo || claim.sightings.some(({ disk }) => disk === checkout.disk);
      return here ? describeClaim(claim) : undefined;
    }
    const stamp = stampOn(session);
    const match = stamp ? stamped.get(stamp) : `${id}-`.startsWith(`${plainId(whole)}-`) && whole;
    return match ? describeClaim({ ...own, id, work: match }) : undefined;
  };
}
