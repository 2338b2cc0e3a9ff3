import { type Answer, isValidId, refusal, type Session, type Store } from "./store";

/** The routes under `/api/sessions`. */
export function sessionsRoute(store: Store, method: string, url: URL, body: Partial<Session>): Answer {
  const [id, action] =
    url.pathname.split("/api/sessions")[1]?.split("/").slice(1).map(decodeURIComponent) ?? [];
  if (!id) return method === "POST" ? create(store, body) : list(store, url.searchParams);

  const session = store.sessions.get(id);
  if (!session) return refusal(404, "session_not_found");
  if (action === "messages") return messages(store.live(id) ?? session, url.searchParams);
  if (method === "PATCH") Object.assign(session, body);
  if (method === "DELETE") store.delete(id);
  return [200, one(session)];
}

function one({ messages, next, last_active, _lineage_root_id, ...fields }: Session) {
  return { object: "hermes.session", session: { ...fields, message_count: messages.length } };
}

function create(store: Store, { id = "", title = null }: Partial<Session>): Answer {
  if (!isValidId(id)) return refusal(400, "invalid_session_id");
  if (store.sessions.has(id)) return refusal(409, "session_exists");
  if (store.retired.has(id)) return refusal(409, "session_deleted");
  if (title && title.length > 100) return refusal(500, null, "Title too long");
  if (title && [...store.sessions.values()].some((other) => other.title === title))
    return refusal(400, "invalid_title");
  return [201, one(store.create(id, { title }))];
}

function list(store: Store, query: URLSearchParams): Answer {
  const limit = Math.min(Number(query.get("limit") ?? 50), 200);
  const offset = Number(query.get("offset") ?? 0);
  const all = [...store.sessions.values()]
    .filter(({ archived, next }) => !archived && !next)
    .sort((a, b) => b.last_active - a.last_active);
  const page = all.slice(offset, offset + limit);
  // Pinned rows come on every page, and one inside the page makes `has_more` false.
  const data = [...new Set([...page, ...all.filter(({ pinned }) => pinned)])].map((session) => ({
    ...one(session).session,
    last_active: session.last_active,
    preview: String(session.messages[0]?.content ?? "").slice(0, 60),
    _lineage_root_id: session._lineage_root_id,
  }));
  const has_more = page.filter(({ pinned }) => !pinned).length === limit;
  return [200, { object: "list", data, limit, offset, has_more }];
}

function messages(session: Session, query: URLSearchParams): Answer {
  const limit = Math.min(Number(query.get("limit") ?? 500), 500);
  const data =
    query.get("order") === "latest" ? session.messages.slice(-limit) : session.messages.slice(0, limit);
  return [200, { object: "list", session_id: session.id, data }];
}
