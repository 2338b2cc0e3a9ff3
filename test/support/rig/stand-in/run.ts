import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import { type Answer, type Engine, refusal } from "./store";

/** One turn of the agent, which a test can script. */
export class Run {
  readonly id = `chatcmpl-${randomUUID()}`;
  answer = "";
  outcome?: "finished" | "failed" | "stopped" | "interrupted";
  private pending?: (choice: string) => void;

  constructor(
    private readonly engine: Engine,
    readonly response: ServerResponse,
    private readonly streamed: boolean,
  ) {
    if (!streamed) return;
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    this.chunk({ role: "assistant" });
    // The new engine runs on without its client.
    response.on("close", () => {
      if (engine === "old") this.outcome ??= "interrupted";
    });
  }

  say(text: string): void {
    this.answer += text;
    this.chunk({ content: text });
  }

  event(name: string, data: object): void {
    if (this.streamed) this.response.write(`event: ${name}\ndata: ${JSON.stringify(data)}\n\n`);
  }

  /** Waits for the user's choice. */
  askApproval(command: string): Promise<string> {
    const choices = ["once", "session", "always", "deny"];
    this.event("approval.request", {
      run_id: this.id,
      command,
      request_id: "r1",
      execution_generation: 3,
      choices,
    });
    return new Promise((resolve) => {
      this.pending = resolve;
    });
  }

  finish(error?: string): void {
    if (this.response.writableEnded) return;
    this.outcome ??= error ? "failed" : "finished";
    const failure = error && { error: { message: error, type: "RuntimeStoreError" } };
    const finish_reason = error ? "error" : "stop";
    if (this.streamed) {
      this.chunk({}, finish_reason, failure || {});
      this.response.end("data: [DONE]\n\n");
    } else {
      const choices = [{ index: 0, message: { role: "assistant", content: this.answer }, finish_reason }];
      this.response.end(JSON.stringify({ id: this.id, object: "chat.completion", choices, ...failure }));
    }
  }

  /** `POST /v1/runs/<id>/<action>` */
  control(action: string, body: Record<string, unknown>): Answer {
    if (action === "stop") {
      if (this.engine === "old" || this.response.closed) return refusal(409, "run_not_active");
      this.outcome ??= "stopped";
      return [200, { run_id: this.id, status: "stopping" }];
    }
    const exact = Object.keys(body).sort().join() === "choice,execution_generation,request_id";
    if (this.engine === "new" && !exact) return refusal(400, "invalid_params");
    if (!this.pending) return refusal(409, "approval_not_pending");
    this.pending(String(body.choice));
    this.pending = undefined;
    return [200, { run_id: this.id }];
  }

  private chunk(delta: object, finish_reason: string | null = null, extra: object = {}): void {
    const chunk = {
      id: this.id,
      object: "chat.completion.chunk",
      choices: [{ index: 0, delta, finish_reason }],
    };
    if (this.streamed) this.response.write(`data: ${JSON.stringify({ ...chunk, ...extra })}\n\n`);
  }
}
