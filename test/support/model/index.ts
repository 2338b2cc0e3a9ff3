import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { json, text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { Listener, sendJson } from "../rig/server";
import { anthropic } from "./anthropic";
import { chatCompletions } from "./chat-completions";
import { gemini } from "./gemini";
import { responses } from "./responses";
import { failureFor, replyTo, replyToErrand } from "./script";
import type { Frame, Shown, Wire } from "./wire";

/** The formats that the model speaks, each in a file of its own. */
const WIRES: Wire[] = [chatCompletions, anthropic, responses, gemini];

/** A language model for real agents to call. `script.ts` says what it answers. */
export class ScriptedModel {
  /** What it was shown in each turn. An agent's own errands, which offer no tools, are left out. */
  readonly requests: Shown[] = [];
  /** How many commands it has asked an agent to run. */
  commands = 0;
  /** How many requests it is answering now. */
  answering = 0;

  private readonly listener = new Listener(
    createServer((request, response) => {
      this.answering++;
      response.on("close", () => this.answering--);
      this.serve(request, response).catch((error: Error) => fail(response, 400, error.message));
    }),
  );

  get origin(): string {
    return `http://127.0.0.1:${this.listener.port}`;
  }

  async start(): Promise<this> {
    await this.listener.start();
    return this;
  }

  stop(): Promise<void> {
    return this.listener.stop();
  }

  forget(): void {
    this.requests.length = 0;
    this.commands = 0;
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = new URL(request.url ?? "", this.origin).pathname;
    if (path.endsWith("/v1/models"))
      return sendJson(response, 200, { object: "list", data: [{ id: "scripted", object: "model" }] });
    const wire = WIRES.find((candidate) => candidate.accepts(path));
    if (!wire) return fail(response, 404, `The scripted model has no route ${path}`);

    const prompt = wire.read((await json(request)) as never, path);
    const isTurn = prompt.tools.length > 0;
    if (isTurn) this.requests.push({ system: prompt.system, messages: prompt.messages });
    const status = isTurn && failureFor(prompt);
    if (status) return fail(response, status, "The scripted model failed");

    const reply = isTurn ? replyTo(prompt) : replyToErrand();
    if (reply.call) this.commands++;
    if (!prompt.streamed) return sendJson(response, 200, wire.whole(reply, await text(reply.pieces)));
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    await pipeline(encode(wire.stream(reply)), response);
  }
}

async function* encode(frames: AsyncIterable<Frame>): AsyncIterable<string> {
  for await (const { event, data } of frames) {
    const name = event ? `event: ${event}\n` : "";
    yield `${name}data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`;
  }
}

function fail(response: ServerResponse, status: number, message: string): void {
  if (response.headersSent) response.destroy();
  else sendJson(response, status, { error: { message, type: "invalid_request_error" } });
}
