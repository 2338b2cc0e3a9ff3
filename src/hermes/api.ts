import * as z from "zod/mini";
import { exchange, expect, type Home } from "./http";

const PAGE_SIZE = 200;
const MAX_PAGES = 250;

const session = z.object({
  id: z.string(),
  title: z.nullish(z.string()),
  end_reason: z.nullish(z.string()),
  message_count: z.nullish(z.number()),
  started_at: z.nullish(z.number()),
  last_active: z.nullish(z.number()),
  preview: z.nullish(z.string()),
  pinned: z.nullish(z.coerce.boolean()),
  _lineage_root_id: z.nullish(z.string()),
});

const message = z.object({
  role: z.nullish(z.string()),
  content: z.catch(
    z.nullish(z.union([z.string(), z.array(z.object({ text: z.nullish(z.string()) }))])),
    null,
  ),
  display_kind: z.nullish(z.string()),
});

export type Session = z.infer<typeof session>;
export type Message = z.infer<typeof message>;

const one = z.object({ session });
const pathOf = (id: string): string => `/api/sessions/${encodeURIComponent(id)}`;

/** The row that holds a conversation now: after compression, that is its continuation. */
export async function findSession(home: Home, id: string): Promise<Session | undefined> {
  const reply = await exchange(home, "GET", pathOf(id));
  if (reply.code === "session_not_found") return undefined;
  const row = expect(home, reply, one).session;
  if (row.end_reason !== "compression") return row;
  const live = (await latestMessages(home, id, 1)).session_id ?? id;
  return live === id ? row : expect(home, await exchange(home, "GET", pathOf(live)), one).session;
}

export async function createSession(
  home: Home,
  id: string,
  title: string,
): Promise<"created" | "exists" | "deleted"> {
  const reply = await exchange(home, "POST", "/api/sessions", { id, title });
  if (reply.code === "session_exists") return "exists";
  // A title can be in use while its id is free: the old engine leaves a deleted conversation's continuation.
  if (reply.code === "session_deleted" || reply.code === "invalid_title") return "deleted";
  expect(home, reply, one);
  return "created";
}

export async function setArchived(home: Home, id: string, archived: boolean): Promise<void> {
  expect(home, await exchange(home, "PATCH", pathOf(id), { archived }), one);
}

/** Oldest first. */
export async function latestMessages(
  home: Home,
  id: string,
  limit: number,
): Promise<{ session_id?: string | null; data: Message[] }> {
  const reply = await exchange(home, "GET", `${pathOf(id)}/messages?order=latest&limit=${limit}`);
  if (reply.code === "session_not_found") return { data: [] };
  return expect(home, reply, z.object({ session_id: z.nullish(z.string()), data: z.array(message) }));
}

/** Pinned rows come on every page and falsify `has_more`, so the end is a page that brings nothing new. */
export async function allSessions(home: Home, onPage: (count: number) => void): Promise<Session[]> {
  const rows = new Map<string, Session>();
  for (let page = 0; page < MAX_PAGES; page++) {
    const reply = await exchange(home, "GET", `/api/sessions?limit=${PAGE_SIZE}&offset=${page * PAGE_SIZE}`);
    const before = rows.size;
    for (const row of expect(home, reply, z.object({ data: z.array(session) })).data) rows.set(row.id, row);
    if (rows.size === before) break;
    onPage(rows.size);
  }
  return [...rows.values()];
}

/** Proves the address, the key and the session store in one request. */
export async function probe(home: Home): Promise<void> {
  expect(home, await exchange(home, "GET", "/api/sessions?limit=1"), z.object({ data: z.array(session) }));
}

/** Controls a turn that is running. One that has ended, or that the old engine cannot stop, is no failure. */
export async function control(
  home: Home,
  run: string,
  action: "stop" | "approval",
  body: object,
): Promise<void> {
  const reply = await exchange(home, "POST", `/v1/runs/${encodeURIComponent(run)}/${action}`, body);
  if (reply.status !== 409 && reply.code !== "run_not_found") expect(home, reply, z.object({}));
}

/** The id that a conversation began with, which is the one in the header. */
export function rootId(row: Session): string {
  return row._lineage_root_id ?? row.id;
}
