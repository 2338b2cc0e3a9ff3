import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import {
  Gateway,
  RIG_HEADER,
  type Seed,
  type SeedOptions,
  type SessionRow,
  type StoredMessage,
} from "../gateway";
import { describeRequest, type Fault, type Received } from "../received";
import { Listener, sendJson } from "../server";
import { type Answer, refusal } from "./answer";
import { Engine } from "./engine";
import { listRow, sessionsRoute } from "./sessions";
import { Store } from "./store";

const MAX_BODY = 10_000_000;
const HEALTH = { status: "ok", platform: "hermes-agent", version: "0.22.3" };
const FEATURES = {
  chat_completions: true,
  chat_completions_streaming: true,
  session_resources: true,
  session_fork: true,
  tool_progress_events: true,
  approval_events: true,
  run_approval_response: true,
  run_stop: true,
  reasoning_streaming: true,
  run_unknown_resolution: true,
};

/**
 * Plays the API server of Hermes 0.22 and later, which is not on PyPI, and fails on demand.
 * It follows that version's source and published transcripts, and was never compared with a running one.
 */
export class StandIn extends Gateway {
  private readonly engine = new Engine();
  readonly store = new Store();
  /** Served under `/p/<name>`. While there are none, any name leads to the gateway's own profile. */
  readonly profiles = new Map<string, { key: string; store: Store }>();
  /** Every request, except those of `api()`. */
  readonly requests: Received[] = [];
  /** Every turn that was taken, including those still in a queue. */
  readonly turns = this.engine.turns;
  /** What the agent does in the coming turns. After these it answers as the scripted model does. */
  readonly script = this.engine.script;
  /** Words with which the coming turns are refused, such as `queue_full`. Nothing of them is stored. */
  readonly refusals = this.engine.refusals;
  fault?: Fault;

  private readonly listener = new Listener(
    createServer((request, response) => {
      this.serve(request, response).catch(() => response.destroy());
    }),
  );

  get url(): string {
    return `http://127.0.0.1:${this.listener.port}`;
  }

  /** Listens on a free port, or on the one that it had before. */
  async start(): Promise<this> {
    await this.listener.start();
    return this;
  }

  async stop(): Promise<void> {
    await this.listener.stop();
    for (const { run } of this.turns) run.finish("runtime_draining");
  }

  /** A crash. A conversation that was in a turn refuses all later ones. */
  async kill(): Promise<void> {
    for (const { store } of [this, ...this.profiles.values()]) {
      for (const session of store.sessions.values()) session.isPaused ||= session.queue.length > 0;
    }
    await this.stop();
  }

  async messages(id: string): Promise<StoredMessage[]> {
    return [...(this.store.live(id)?.messages ?? [])];
  }

  async sessions(): Promise<SessionRow[]> {
    return this.store.listed().map(listRow);
  }

  async seed(id: string, texts: Seed, options?: SeedOptions): Promise<void> {
    this.store.seed(id, texts, options);
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const raw = await buffer(request);
    const received = describeRequest(request, raw);
    if (!request.headers[RIG_HEADER]) {
      this.requests.push(received);
      if (this.fault?.(received, response)) return;
    }
    const answer =
      raw.length > MAX_BODY ? refusal(413, "body_too_large") : await this.route(received, response);
    if (answer) sendJson(response, ...answer);
  }

  private async route(request: Received, response: ServerResponse): Promise<Answer | undefined> {
    const url = new URL(this.url + request.path);
    const [, prefix, path = ""] = /^(?:\/p\/([^/]+))?(.*)$/.exec(url.pathname) ?? [];
    const name = this.profiles.size > 0 ? prefix : undefined;
    const profile = name ? this.profiles.get(name) : this;
    if (!profile) return [404, { error: "Unknown or unconfigured profile" }];
    if (path === "/health") return [200, HEALTH];
    if (request.headers.authorization !== `Bearer ${profile.key}`)
      return refusal(401, "gateway_auth_failed", "Invalid gateway API key");

    const model = name ?? "hermes-agent";
    if (path === "/v1/models") return [200, { object: "list", data: [{ id: model, object: "model" }] }];
    if (path === "/v1/capabilities") return [200, { platform: "hermes-agent", model, features: FEATURES }];
    if (path === "/v1/chat/completions") return this.engine.chat(profile.store, request, response);
    if (path.startsWith("/api/sessions"))
      return sessionsRoute(profile.store, request.method, url, request.body);

    const [, runId, action] = /^\/v1\/runs\/([^/]+)\/(stop|approval)$/.exec(path) ?? [];
    if (!action) return refusal(404, null, "Not found");
    const run = this.turns.find((turn) => turn.run.id === runId)?.run;
    if (!run) return refusal(404, "run_not_found");
    return action === "stop" ? run.stop() : run.approve(request.body);
  }
}
