import * as z from "zod/mini";
import { Failure } from "../../errors";
import type { StoredConversation } from "../backend";
import type { Client, Reply } from "./client";

const PAGE_SIZE = 200;
export const MAX_PAGES = 250;

const session = z.object({
  id: z.string(),
  title: z.nullish(z.string()),
  end_reason: z.nullish(z.string()),
  message_count: z.nullish(z.number()),
  started_at: z.nullish(z.number()),
  last_active: z.nullish(z.number()),
  pinned: z.nullish(z.coerce.boolean()),
  archived: z.optional(z.unknown()),
  _lineage_root_id: z.nullish(z.string()),
});
const oneSession = z.object({ session });

export type HermesSession = z.infer<typeof session>;

export function sessionPath(id: string): string {
  return `/api/sessions/${encodeURIComponent(id)}`;
}

export async function findSession(client: Client, id: string): Promise<HermesSession | undefined> {
  const reply = await client.json("GET", sessionPath(id));
  if (reply.code === "session_not_found") return undefined;
  return client.expect(requireStore(client, reply), oneSession).session;
}

/** Gives the session that has the id now, whoever made it, or nothing if the gateway has retired the id. */
export async function createSession(
  client: Client,
  id: string,
  title: string,
): Promise<HermesSession | undefined> {
  const reply = await client.json("POST", "/api/sessions", { id, title });
  if (reply.code === "session_exists") return findSession(client, id);
  // A title can be in use while its id is free: the old engine leaves a deleted conversation's continuation.
  if (reply.code === "session_deleted" || reply.code === "invalid_title") return undefined;
  return client.expect(reply, oneSession).session;
}

export async function changeSession(
  client: Client,
  id: string,
  fields: Partial<HermesSession>,
): Promise<void> {
  const reply = await client.json("PATCH", sessionPath(id), fields);
  // A title that is taken leaves the session as it was, which does no harm.
  if (reply.code !== "invalid_title") client.expect(reply, oneSession);
}

/** Latest activity first. Pinned rows come on every page and falsify `has_more`, so a short page is the end. */
export async function listSessions(
  client: Client,
  pages: number,
  onProgress?: (count: number) => void,
): Promise<HermesSession[]> {
  const rows = new Map<string, HermesSession>();
  for (let page = 0; page < pages; page++) {
    const reply = await client.json("GET", `/api/sessions?limit=${PAGE_SIZE}&offset=${page * PAGE_SIZE}`);
    const { data } = client.expect(requireStore(client, reply), z.object({ data: z.array(session) }));
    const before = rows.size;
    for (const row of data) rows.set(row.id, row);
    onProgress?.(rows.size);
    if (data.length < PAGE_SIZE || rows.size === before) break;
  }
  return [...rows.values()];
}

/** Only the engine of Hermes 0.22 and later has this field. */
export function isNewEngine(row: HermesSession): boolean {
  return row.archived !== undefined;
}

export function stampsOn({ title }: HermesSession): string[] {
  return title?.match(/(?<=\[sid:)[0-9a-f]{8}(?=\])/g) ?? [];
}

/** A session that compression has continued is known by the id that it began with, which is the one in the header. */
export function toStored(row: HermesSession): StoredConversation {
  return {
    id: row._lineage_root_id ?? row.id,
    messages: row.message_count ?? 0,
    lastActive: row.last_active ?? row.started_at ?? undefined,
    stamps: stampsOn(row),
    pinned: row.pinned ?? false,
  };
}

export function requireStore(client: Client, reply: Reply): Reply {
  // An unknown profile is a 404 too, with a bare string as its error.
  const isUnknownProfile = z.object({ error: z.string() }).safeParse(reply.body).success;
  if (reply.status !== 404 || reply.code || isUnknownProfile) return reply;
  const predicate =
    "has no /api/sessions, so stored conversations are out of reach. Check the URL, or update Hermes.";
  throw new Failure("no_store", client.failure(predicate).message);
}
