import { createParser, type EventSourceMessage } from "eventsource-parser";
import * as z from "zod/mini";
import { Failure, toProblem } from "../../errors";
import { type TurnEvent, TurnFailure } from "../backend";
import { type Exchange, NoReply } from "../http";
import { type Client, parseJson, type Reply, toReply } from "./client";

/** Hermes writes a keep-alive every 30 s. */
const PATIENCE_MS = 300_000;
/** How long a stopped turn waits for the first chunk, which has the id that stops it. */
const STOP_GRACE_MS = 10_000;

const maybeText = z.catch(z.optional(z.string()), undefined);
const frame = z.object({
  id: maybeText,
  choices: z.catch(
    z.array(
      z.object({
        delta: z.optional(z.object({ content: maybeText, reasoning_content: maybeText })),
        finish_reason: maybeText,
      }),
    ),
    [],
  ),
  usage: z.nullish(z.object({ total_tokens: z.optional(z.number()) })),
});
const toolProgress = z.object({
  toolCallId: z.string(),
  tool: maybeText,
  label: maybeText,
  status: z.string(),
});
const approval = z.object({
  run_id: maybeText,
  command: z.string(),
  choices: z.catch(z.array(z.string()), ["once", "deny"]),
  request_id: maybeText,
  execution_generation: z.optional(z.number()),
});

/** The new engine's words for a turn that it did not run, and whether it has kept the message. */
const REFUSALS: Record<string, [string, "yes" | "no"]> = {
  not_found: ["Hermes has deleted this conversation. Send again to begin another.", "no"],
  permission_denied: ["This conversation belongs to another Hermes client. Use `:SessionId new`.", "no"],
  admission_conflict: ["Hermes did not admit the turn. Send it again, or use `:SessionId new`.", "no"],
  queue_full: ["Too many turns are waiting in this conversation. Send it again later.", "no"],
  runtime_draining: ["Hermes is shutting down. Send it again when it is back.", "no"],
  storage_unavailable: ["Hermes cannot write to its store. Check its logs.", "no"],
  admission_queued: ["Hermes has queued the turn. Its answer will be in `:SessionId log`.", "yes"],
  unknown_execution: [
    "Hermes paused this conversation after a crash, and has queued the turn. Resolve it on the gateway, or use `:SessionId new`.",
    "yes",
  ],
};

/** One turn through `/v1/chat/completions`, the only route that has our history on every version. */
export class ChatTurn implements AsyncIterable<TurnEvent> {
  private readonly hangUp = new AbortController();
  /** Hermes's id for the turn. */
  private run?: string;
  private began = false;

  constructor(
    private readonly client: Client,
    private readonly request: { id: string; body: string; canStop: boolean },
    private readonly stopped: AbortSignal,
  ) {}

  async *[Symbol.asyncIterator](): AsyncGenerator<TurnEvent> {
    const { id, body, canStop } = this.request;
    this.stopped.throwIfAborted();
    const headers = { "X-Hermes-Session-Id": id };
    const { signal } = this.hangUp;
    const url = this.client.chatUrl;
    const exchange = this.client.exchange({
      method: "POST",
      url,
      headers,
      body,
      patienceMs: PATIENCE_MS,
      signal,
    });
    // The new engine runs on without its client, and stops a turn only while the stream is open.
    const onStop = () => {
      if (canStop && this.run) void this.stop();
      else setTimeout(() => this.hangUp.abort(), canStop ? STOP_GRACE_MS : 0).unref();
    };
    this.stopped.addEventListener("abort", onStop);
    try {
      for await (const message of serverEvents(exchange)) {
        for (const event of this.read(message)) {
          yield event;
          if (event.kind === "done") return;
        }
      }
    } catch (error) {
      if (!(error instanceof NoReply)) throw error;
      throw new TurnFailure(toProblem(this.client.explain(error)).message, error.sent ? "unknown" : "no");
    } finally {
      this.stopped.removeEventListener("abort", onStop);
    }
    if (!this.began) throw this.refusal(toReply(exchange.status, exchange.start));
    throw new TurnFailure(
      this.client.failure("hung up before it had finished. Check its logs.").message,
      "unknown",
    );
  }

  private *read({ event, data }: EventSourceMessage): Generator<TurnEvent> {
    const json = parseJson(data);
    this.began = true;
    if (event) {
      yield { kind: "accepted" };
      return yield* this.readNamed(event, json);
    }
    const chunk = frame.safeParse(json).data;
    if (!this.run && chunk?.id) {
      this.run = chunk.id;
      if (this.stopped.aborted && this.request.canStop) void this.stop();
    }
    const { delta, finish_reason } = chunk?.choices[0] ?? {};
    const { code, message } = finish_reason || !delta ? toReply(200, data) : ({} as Reply);
    const refusal = REFUSALS[code ?? ""] ?? REFUSALS[message ?? ""];
    if (refusal) throw new TurnFailure(...refusal);

    // The old engine sends its first chunk before it has stored the message.
    if (delta?.content || delta?.reasoning_content) yield { kind: "accepted" };
    if (delta?.reasoning_content) yield { kind: "thought", text: delta.reasoning_content };
    if (delta?.content) yield { kind: "text", text: delta.content };
    if (finish_reason === "length")
      throw new TurnFailure("The answer was cut short. Ask Hermes to go on.", "yes");
    if (finish_reason === "error" || (message && !finish_reason)) {
      throw new TurnFailure(
        `Hermes failed in this turn: ${this.client.quote(message ?? "it gave no reason.")}`,
        "unknown",
        false,
      );
    }
    if (finish_reason)
      yield* [{ kind: "accepted" }, { kind: "done", tokens: chunk?.usage?.total_tokens }] as const;
  }

  private *readNamed(event: string, json: unknown): Generator<TurnEvent> {
    const tool = event === "hermes.tool.progress" && toolProgress.safeParse(json).data;
    if (tool) {
      const title = tool.label ? `${tool.tool}: ${tool.label}` : tool.tool;
      yield { kind: "tool", id: tool.toolCallId, title, running: tool.status === "running" };
    }
    const status = event === "hermes.status" && z.object({ text: z.string() }).safeParse(json).data;
    if (status) yield { kind: "status", text: this.client.quote(status.text) };

    const asked = event === "approval.request" && approval.safeParse(json).data;
    if (asked) {
      const { run_id, command, choices, request_id, execution_generation } = asked;
      const answer = (choice: string) =>
        this.control(run_id ?? this.run, "approval", { choice, request_id, execution_generation });
      yield { kind: "permission", command, choices, answer };
    }
  }

  /** The reply was no stream. */
  private refusal(reply: Reply): TurnFailure {
    const known = REFUSALS[reply.code ?? ""];
    if (known) return new TurnFailure(...known);
    const mayBeStored = reply.status >= 500 && reply.status !== 503;
    return new TurnFailure(this.client.unexpected(reply).message, mayBeStored ? "unknown" : "no");
  }

  private async stop(): Promise<void> {
    const hasStopped = await this.control(this.run, "stop", {}).catch(() => false);
    this.hangUp.abort(
      hasStopped ? undefined : new Failure("not_stopped", "Hermes did not stop the turn, so it may run on."),
    );
  }

  /** Gives false if the turn or its request has ended. */
  private async control(run = "", action: string, body: object): Promise<boolean> {
    const reply = await this.client.json("POST", `/v1/runs/${encodeURIComponent(run)}/${action}`, body);
    if (reply.status === 404 || reply.status === 409) return false;
    return Boolean(this.client.expect(reply, z.object({})));
  }
}

async function* serverEvents(exchange: Exchange): AsyncGenerator<EventSourceMessage> {
  const messages: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (message) => messages.push(message) });
  const decoder = new TextDecoder();
  for await (const chunk of exchange) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    yield* messages.splice(0);
  }
}
