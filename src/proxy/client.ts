import { EventEmitter } from "node:events";
import type { Readable, Writable } from "node:stream";
import { LINE_LIMIT, readMessages, writeMessage } from "../backends/acp/lines";
import { AgentError, type AgentProcess } from "../backends/acp/process";
import { INTERNAL_ERROR, type Message, PARSE_ERROR, type RequestId } from "../backends/acp/protocol";
import { toProblem } from "../errors";

interface Question {
  agent: AgentProcess;
  /** The agent's own id for it. */
  id: RequestId;
  onAnswer?(): void;
}

/** The ACP client. It emits `message` for each request or notification. */
export class Client extends EventEmitter<{ message: [Message] }> {
  /** Agents' requests, by ids of ours: each process counts its own from the start. */
  private readonly questions = new Map<RequestId, Question>();
  private lastId = 0;
  private readonly paused = new Set<Readable>();

  constructor(
    input: Readable,
    private readonly output: Writable,
  ) {
    super();
    readMessages(input, {
      onMessage: (message) => (message.method ? this.emit("message", message) : this.answer(message)),
      onOther: () =>
        this.send({ id: null, error: { code: PARSE_ERROR, message: "The line is not JSON-RPC." } }),
      onTooLong: (ends) => this.refuse(ends),
    });
    output.on("drain", () => {
      for (const stream of this.paused) stream.resume();
      this.paused.clear();
    });
  }

  send(message: Message): void {
    writeMessage(this.output, message);
  }

  /** Passes on an agent's request or notification. The agent waits while the client is slow to read. */
  forward(agent: AgentProcess, message: Message, onAnswer?: () => void): void {
    if (message.id !== undefined) {
      this.questions.set(++this.lastId, { agent, id: message.id, onAnswer });
      this.send({ ...message, id: this.lastId });
    } else if (message.method === "$/cancel_request") {
      const { params } = message;
      const asked = [...this.questions].find(
        ([, one]) => one.agent === agent && one.id === params?.requestId,
      );
      if (asked) this.send({ ...message, params: { ...params, requestId: asked[0] } });
    } else this.send(message);
    if (this.output.writableNeedDrain) this.paused.add(agent.child.stdout.pause());
  }

  private answer(message: Message): void {
    const question = this.questions.get(message.id ?? null);
    this.questions.delete(message.id ?? null);
    question?.agent.send({ ...message, id: question.id });
    question?.onAnswer?.();
  }

  private refuse(ends: string): void {
    const [, number, text] = /"id" *: *(?:(\d+)|"([^"]*)")/.exec(ends) ?? [];
    const id = number ? Number(number) : (text ?? null);
    const reply = { id, ...errorReply(`The message is over the limit of ${LINE_LIMIT}. Attach less.`) };
    // If it was the answer to an agent's question, the agent is the one that waits.
    if (!ends.includes('"method"') && this.questions.has(id)) this.answer(reply);
    else this.send(reply);
  }
}

export function errorReply(error: unknown, lead = ""): Message {
  if (error instanceof AgentError) return { error: { ...error.rpc, message: lead + error.message } };
  const message = typeof error === "string" ? error : toProblem(error).message;
  return { error: { code: INTERNAL_ERROR, message: `session-id: ${lead}${message}` } };
}
