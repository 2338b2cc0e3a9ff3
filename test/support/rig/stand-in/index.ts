import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { Run } from "./run";
import { sessionsRoute } from "./sessions";
import { type Answer, type Engine, isValidId, refusal, Store } from "./store";
import { type ChatBody, hasUnsupportedPart, readTurn, type Turn } from "./turn";

const MAX_BODY = 10_000_000;

export interface Received {
  method: string;
  path: string;
  headers: IncomingHttpHeaders;
  body: ChatBody & Record<string, unknown>;
}

/** A stand-in for Hermes's API server, written from a reading of its source. It has never met the real one. */
export class Gateway {
  readonly key = "stand-in-key-0123456789";
  readonly store: Store;
  readonly profiles = new Map<string, { key: string; store: Store }>();
  readonly requests: Received[] = [];
  /** What the agent got, with the id that it was filed under. */
  readonly turns: (Turn & { id: string; headers: IncomingHttpHeaders; run: Run })[] = [];
  /** What the agent does in the coming turns. After these it says what it remembers. */
  readonly script: ((run: Run) => unknown)[] = [];
  /** Answers a request in the gateway's place, if it returns something. */
  fault?: (request: Received, response: ServerResponse) => unknown;
  url = "";

  private readonly server = createServer((request, response) => {
    this.serve(request, response).catch(() => response.destroy());
  });

  constructor(readonly engine: Engine = "new") {
    this.store = new Store(engine);
  }

  /** Listens on loopback, on a free port or the one it had before. */
  async start(): Promise<this> {
    await once(this.server.listen(this.url ? Number(new URL(this.url).port) : 0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  async stop(): Promise<void> {
    this.server.closeAllConnections();
    await new Promise((resolve) => this.server.close(resolve));
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const raw = await buffer(request);
    const { method = "", url: path = "", headers } = request;
    const received = { method, path, headers, body: raw.length > 0 ? JSON.parse(raw.toString()) : {} };
    this.requests.push(received);
    if (this.fault?.(received, response)) return;

    const answer =
      raw.length > MAX_BODY ? refusal(413, "body_too_large") : await this.route(received, response);
    if (answer)
      response.writeHead(answer[0], { "Content-Type": "application/json" }).end(JSON.stringify(answer[1]));
  }

  private async route(request: Received, response: ServerResponse): Promise<Answer | undefined> {
    const url = new URL(this.url + request.path);
    const [, name, path = ""] = /^(?:\/p\/([^/]+))?(.*)$/.exec(url.pathname) ?? [];
    const profile = name ? this.profiles.get(name) : this;
    if (!profile) return [404, { error: "Unknown or unconfigured profile" }];
    if (path === "/health") return [200, { status: "ok", platform: "hermes-agent" }];
    if (request.headers.authorization !== `Bearer ${profile.key}`) return refusal(401, "gateway_auth_failed");

    if (path === "/v1/chat/completions") return this.chat(profile.store, request, response);
    if (path.startsWith("/api/sessions"))
      return sessionsRoute(profile.store, request.method, url, request.body as object);
    const [, runId, action] = /^\/v1\/runs\/([^/]+)\/(stop|approval)$/.exec(path) ?? [];
    if (!action) return refusal(404, null, "Not found");
    return (
      this.turns.find(({ run }) => run.id === runId)?.run.control(action, request.body) ??
      refusal(404, "run_not_found")
    );
  }

  private async chat(
    store: Store,
    { headers, body }: Received,
    response: ServerResponse,
  ): Promise<Answer | undefined> {
    const turn = readTurn(body);
    const anonymous = `api-${createHash("sha256")
      .update(turn.system + turn.text)
      .digest("hex")
      .slice(0, 16)}`;
    const id = String(headers["x-hermes-session-id"] ?? "").trim() || anonymous;
    if (!isValidId(id)) return refusal(400, null, "Invalid session ID");
    if (hasUnsupportedPart(body)) return refusal(400, "unsupported_content_type");
    if (!turn.text.trim() && turn.images.length === 0)
      return refusal(400, null, "No user message found in messages");

    const foreign = this.engine === "new" && (store.live(id)?.source ?? "api_server") !== "api_server";
    const refused = store.retired.has(id) ? "not_found" : foreign && "permission_denied";
    if (refused && !body.stream) return refusal(409, refused);
    response.setHeader("X-Hermes-Session-Id", id);
    const run = new Run(this.engine, response, body.stream ?? false);
    if (refused) return void run.finish(refused);

    const remembered = store
      .said(id)
      .map((text) => JSON.stringify(String(text).split("\n").at(-1)?.slice(0, 60)));
    const session = store.live(id) ?? store.create(id);
    session.messages.push({ role: "user", content: turn.text });
    session.last_active = Date.now() / 1000;
    this.turns.push({ ...turn, id, headers, run });

    const recall = () =>
      run.say(remembered.length > 0 ? `I remember ${remembered.join(", ")}.` : "This is new to me.");
    await (this.script.shift() ?? recall)(run);
    session.messages.push({ role: "assistant", content: run.answer });
    run.finish();
  }
}
