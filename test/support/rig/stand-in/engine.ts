import { randomBytes } from "node:crypto";
import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import type { Received } from "../received";
import { answerAsModel } from "./agent";
import { type Answer, refusal } from "./answer";
import { Run } from "./run";
import { isValidId, type Session, type Store } from "./store";
import { type ChatBody, hasUnsupportedPart, readTurn, type Turn } from "./turn";

/** What the agent got, with the id that it was filed under. */
export type TakenTurn = Turn & { id: string; headers: IncomingHttpHeaders; run: Run };

/** Takes turns, and runs those of each conversation one after another. */
export class Engine {
  readonly turns: TakenTurn[] = [];
  readonly script: ((run: Run) => unknown)[] = [];
  readonly refusals: string[] = [];

  /** `POST /v1/chat/completions`. Gives no answer if a run has taken over the response. */
  async chat(store: Store, request: Received, response: ServerResponse): Promise<Answer | undefined> {
    const { headers } = request;
    const body: ChatBody = request.body;
    const turn = readTurn(body);
    const id = String(headers["x-hermes-session-id"] ?? "").trim() || `api-${randomBytes(8).toString("hex")}`;
    if (!isValidId(id)) return refusal(400, null, "Invalid session ID");
    if (hasUnsupportedPart(body)) return refusal(400, "unsupported_content_type");
    if (!turn.text.trim() && turn.images.length === 0)
      return refusal(400, null, "No user message found in messages");

    const refused = this.refusals.shift() ?? reasonToRefuse(store, id);
    if (refused && !body.stream) return refusal(409, refused);
    response.setHeader("X-Hermes-Session-Id", id);
    const run = new Run(response, body.stream ?? false);
    const original = this.findOriginal(id, headers);
    if (refused) run.finish(refused);
    else if (original) await replay(original.run, run);
    else await this.enqueue(store.live(id) ?? store.create(id), { ...turn, id, headers, run });
  }

  /** The earlier turn with the same `Idempotency-Key`. */
  private findOriginal(id: string, { "idempotency-key": key }: IncomingHttpHeaders): TakenTurn | undefined {
    return this.turns.find((turn) => key && turn.id === id && turn.headers["idempotency-key"] === key);
  }

  private async enqueue(session: Session, turn: TakenTurn): Promise<void> {
    const { run, text, images } = turn;
    const act = this.script.shift() ?? answerAsModel;
    const ahead = session.queue.map(({ ended }) => ended);
    this.turns.push(turn);
    session.queue.push(run);
    await Promise.all(ahead);
    try {
      if (run.outcome) return;
      const content = [text, ...images.map(() => "[screenshot]")].filter(Boolean).join("\n");
      // Hermes 0.22.3 marks a message that came through its API in this way, though a person wrote it.
      session.messages.push({ role: "user", content, display_kind: "internal_notification" });
      session.last_active = Date.now() / 1000;
      run.rows = session.messages;
      await Promise.race([act(run), run.ended]);
      run.finish();
    } catch (error) {
      run.finish(`The test's script failed: ${error}`);
    } finally {
      session.queue.splice(session.queue.indexOf(run), 1);
    }
  }
}

function reasonToRefuse(store: Store, id: string): string | undefined {
  const session = store.live(id);
  if (store.retired.has(id)) return "not_found";
  if (session && session.source !== "api_server") return "permission_denied";
  if (session?.isPaused) return "unknown_execution";
}

async function replay(original: Run, repeat: Run): Promise<void> {
  await original.ended;
  repeat.say(original.answer);
  repeat.finish(original.outcome === "failed" ? "The original turn failed" : undefined);
}
