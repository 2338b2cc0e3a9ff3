import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import type { StoredMessage } from "../gateway";
import { sendJson } from "../server";
import { type Answer, refusal } from "./answer";

const CHOICES = ["once", "session", "always", "deny"];
const GENERATION = 3;

/** One turn of the agent, which a test can script. It runs on when its client leaves. */
export class Run {
  readonly id = `chatcmpl-${randomUUID()}`;
  /** All the text so far. */
  answer = "";
  outcome?: "finished" | "failed" | "stopped";
  /** Where its rows are stored. Unset while it waits in the queue. */
  rows?: StoredMessage[];

  private end = () => {};
  readonly ended = new Promise<void>((resolve) => {
    this.end = resolve;
  });
  private unstored = { content: "", reasoning: "" };
  private readonly approvals = new Map<string, (choice: string) => void>();

  constructor(
    readonly response: ServerResponse,
    private readonly streamed: boolean,
  ) {
    if (!streamed) return;
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    this.chunk({ role: "assistant" });
  }

  say(text: string): void {
    if (this.outcome) return;
    this.answer += text;
    this.unstored.content += text;
    this.chunk({ content: text });
  }

  think(text: string): void {
    this.unstored.reasoning += text;
    this.chunk({ reasoning_content: text });
  }

  event(name: string, data: object): void {
    this.write(`event: ${name}\ndata: ${JSON.stringify(data)}\n\n`);
  }

  /** A call of the terminal tool. The stream shows its start and end, and only the store has its result. */
  async tool(command: string, result: string | (() => string | Promise<string>)): Promise<void> {
    const id = `call_${randomUUID().slice(0, 8)}`;
    const invocation = { name: "terminal", arguments: JSON.stringify({ command }) };
    const progress = { tool: "terminal", toolCallId: id };
    this.storeAnswer({ tool_calls: [{ id, type: "function", function: invocation }] });
    this.event("hermes.tool.progress", { ...progress, emoji: "💻", label: command, status: "running" });
    const content = typeof result === "string" ? result : await result();
    if (this.outcome) return;
    this.rows?.push({ role: "tool", content, tool_call_id: id, tool_name: "terminal" });
    this.event("hermes.tool.progress", { ...progress, status: "completed" });
  }

  /** Waits for the user's choice. If the turn ends first, that is `deny`. */
  askApproval(command: string): Promise<string> {
    const request_id = randomUUID();
    const request = { run_id: this.id, command, request_id, execution_generation: GENERATION };
    this.event("approval.request", { ...request, choices: CHOICES });
    return new Promise((resolve) => this.approvals.set(request_id, resolve));
  }

  finish(error?: string): void {
    this.close(error ? "failed" : "finished", error);
  }

  /** `POST /v1/runs/<id>/stop` */
  stop(): Answer {
    if (this.response.closed) return refusal(409, "run_not_active");
    this.close("stopped");
    return [200, { run_id: this.id, status: "stopping" }];
  }

  /** `POST /v1/runs/<id>/approval` */
  approve(body: Record<string, unknown>): Answer {
    const { request_id, execution_generation, choice } = body;
    const isExact = Object.keys(body).sort().join() === "choice,execution_generation,request_id";
    if (!isExact || !CHOICES.includes(String(choice))) return refusal(400, "invalid_params");
    if (execution_generation !== GENERATION) return refusal(409, "stale_generation");
    const resolve = this.approvals.get(String(request_id));
    if (!resolve) return refusal(409, "approval_not_pending");
    this.approvals.delete(String(request_id));
    resolve(String(choice));
    return [200, { run_id: this.id, status: "resolved", prompt_id: request_id }];
  }

  private close(outcome: Run["outcome"], error?: string): void {
    if (this.outcome) return;
    if (!error) this.storeAnswer();
    this.rows?.push({ role: "session_meta", content: null });
    this.outcome = outcome;
    for (const resolve of this.approvals.values()) resolve("deny");
    this.approvals.clear();
    this.sendEnding(error);
    this.end();
  }

  private storeAnswer(extra: object = {}): void {
    if (this.outcome) return;
    const { content, reasoning } = this.unstored;
    this.rows?.push({ role: "assistant", content, reasoning: reasoning || null, ...extra });
    this.unstored = { content: "", reasoning: "" };
  }

  private sendEnding(error?: string): void {
    const failure = error ? { error: { message: error, type: "RuntimeStoreError" } } : {};
    const finish_reason = error ? "error" : "stop";
    if (this.streamed) {
      this.chunk({}, finish_reason, failure);
      this.write("data: [DONE]\n\n");
      this.response.end();
    } else {
      const choices = [{ index: 0, message: { role: "assistant", content: this.answer }, finish_reason }];
      sendJson(this.response, 200, { id: this.id, object: "chat.completion", choices, ...failure });
    }
  }

  private chunk(delta: object, finish_reason: string | null = null, extra: object = {}): void {
    const choices = [{ index: 0, delta, finish_reason }];
    this.write(
      `data: ${JSON.stringify({ id: this.id, object: "chat.completion.chunk", choices, ...extra })}\n\n`,
    );
  }

  private write(frame: string): void {
    if (this.streamed && !this.response.writableEnded) this.response.write(frame);
  }
}
