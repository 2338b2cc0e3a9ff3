import { type Answer, refusal } from "./answer";
import { isValidId, type Session, type Store } from "./store";

const EDITABLE = ["title", "end_reason", "archived", "pinned", "hidden"];

/** The routes under `/api/sessions`. */
export function sessionsRoute(store: Store, method: string, url: URL, body: Partial<Session>): Answer {
  const [id, action] =
    url.pathname.split("/api/sessions")[1]?.split("/").slice(1).map(decodeURIComponent) ?? [];
  if (!id) return method === "POST" ? create(store, body) : list(store, url.searchParams);

  const session = store.sessions.get(id);
  if (!session) return refusal(404, "session_not_found");
  if (action === "messages") return messages(store.live(id) ?? session, url.searchParams);
  if (action === "fork") return fork(store, session, body);
  if (method === "PATCH") return update(store, session, body);
  if (method === "DELETE") return remove(store, session);
  return [200, one(session)];
}

export function listRow(session: Session) {
  const { last_active, _lineage_root_id, messages } = session;
  const preview = String(messages.find(({ role }) => role === "user")?.content ?? "").slice(0, 60);
  return { ...one(session).session, last_active, preview, _lineage_root_id };
}

function one({ messages, next, queue, isPaused, last_active, _lineage_root_id, ...fields }: Session) {
  return { object: "hermes.session", session: { ...fields, message_count: messages.length } };
}

function create(store: Store, { id = "", title = null }: Partial<Session>, more?: Partial<Session>): Answer {
  if (!isValidId(id)) return refusal(400, "invalid_session_id");
  if (store.sessions.has(id)) return refusal(409, "session_exists");
  if (store.retired.has(id)) return refusal(409, "session_deleted");
  return refuseTitle(store, id, title) ?? [201, one(store.create(id, { title, ...more }))];
}

function refuseTitle(store: Store, id: string, title?: string | null): Answer | undefined {
  if (!title) return undefined;
  if (title.length > 100) return refusal(500, null, "Title too long");
  const isTaken = [...store.sessions.values()].some((other) => other.id !== id && other.title === title);
  return isTaken ? refusal(400, "invalid_title") : undefined;
}

function fork(store: Store, source: Session, { id, title }: Partial<Session>): Answer {
  const copy = { messages: [...source.messages], parent_session_id: source.id };
  const answer = create(store, { id, title: title ?? `${source.title ?? "fork"} #2` }, copy);
  if (answer[0] === 201) source.end_reason = "branched";
  return answer;
}

function update(store: Store, session: Session, changes: Partial<Session>): Answer {
  if (Object.keys(changes).some((name) => !EDITABLE.includes(name)))
    return refusal(400, "unsupported_session_field");
  return refuseTitle(store, session.id, changes.title) ?? [200, one(Object.assign(session, changes))];
}

function remove(store: Store, { id, queue }: Session): Answer {
  if (queue.length > 0) return refusal(409, null, "The session is in a turn");
  store.delete(id);
  return [200, { object: "hermes.session.deleted", id, deleted: true }];
}

function list(store: Store, query: URLSearchParams): Answer {
  const limit = Math.min(Number(query.get("limit") ?? 50), 200);
  const offset = Number(query.get("offset") ?? 0);
  const all = store.listed();
  const page = all.slice(offset, offset + limit);
  // Pinned rows come on every page, and one inside the page makes `has_more` false.
  const data = [...new Set([...page, ...all.filter(({ pinned }) => pinned)])].map(listRow);
  const has_more = page.filter(({ pinned }) => !pinned).length === limit;
  return [200, { object: "list", data, limit, offset, has_more }];
}

/** A page is always oldest first. `order` says which end `offset` counts from. */
function messages({ id, messages: all }: Session, query: URLSearchParams): Answer {
  const limit = Math.min(Number(query.get("limit") ?? 500), 500);
  const offset = Number(query.get("offset") ?? 0);
  const order = query.get("order") ?? (query.has("limit") ? "oldest" : "latest");
  const start = order === "latest" ? all.length - offset - limit : offset;
  const data = all.slice(Math.max(start, 0), Math.max(start + limit, 0));
  const pagination = { limit, offset, order, returned: data.length };
  return [200, { object: "list", session_id: id, data, pagination }];
}
