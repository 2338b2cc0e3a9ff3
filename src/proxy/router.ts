import { randomUUID } from "node:crypto";
import type { Message } from "../backends/acp/protocol";
import { toProblem } from "../errors";
import type { Agents } from "./agents";
import { type Client, errorReply } from "./client";
import type { Editor } from "./editor";
import { Session } from "./session";
import type { Place } from "./target";
import { Turns } from "./turns";

/** Marks a session id that we made. To load one means "this branch's". */
const OURS = "session-id:";

/** Gives each of the client's messages to the session that it names, or else to an agent. */
export class Router {
  private readonly sessions = new Map<unknown, { session: Session; turns: Turns }>();
  private editor?: Promise<Editor>;

  constructor(
    private readonly client: Client,
    private readonly agents: Agents,
    private readonly defaults: Place,
    private readonly quit: (status: number) => Promise<void>,
  ) {
    client.on("message", (message) => {
      const answer = (reply?: Message) => {
        if (reply && message.id !== undefined) client.send({ ...reply, id: message.id });
      };
      this.handle(message, answer).then(answer, (error) => answer(errorReply(error)));
    });
  }

  attach(editor: Promise<Editor>): void {
    this.editor = editor;
    void editor.then((connected) => {
      connected.onFollow = () => {
        for (const { session } of this.sessions.values()) session.follow();
      };
    });
  }

  private async handle(message: Message, answer: (reply: Message) => void): Promise<Message | undefined> {
    const { method = "", params } = message;
    // All that follows the greeting waits alike, which keeps it in order.
    const editor = this.agents.introduced ? await this.editor : undefined;
    if (/^session\/(new|load|resume)$/.test(method)) return this.open(message, answer, editor);
    if (method === "$/cancel_request") return void this.cancelRequest(message);

    const named = this.sessions.get(params?.sessionId);
    if (!named) return this.pass(message, answer);
    if (method === "session/prompt") return void (await named.turns.run(message, answer));
    if (method === "session/cancel") return void named.turns.cancel(message);
    if (method !== "session/close") return named.session.pass(message);
    this.sessions.delete(params?.sessionId);
    named.turns.cancel();
    await named.session.close();
    return { result: {} };
  }

  private async open(
    { method, params }: Message,
    answer: (reply: Message) => void,
    editor?: Editor,
  ): Promise<undefined> {
    const { sessionId: id = OURS + randomUUID(), ...rest } = params ?? {};
    // A chat has one session, and `/resume` leaves the last one without a word.
    const earlier = editor ? [...this.sessions.values()][0] : this.sessions.get(id);
    const { client, agents, defaults } = this;
    const session = earlier?.session ?? new Session({ client, agents, editor, defaults });
    this.sessions.delete(session.id);
    this.sessions.set(id, earlier ?? { session, turns: new Turns(session) });
    try {
      const picked = id.startsWith(OURS) ? undefined : id;
      await session.open({ id, params: rest, picked, replays: method === "session/load" }, (state) =>
        answer({ result: { ...state, sessionId: method === "session/new" ? id : undefined } }),
      );
    } catch (error) {
      if (!earlier) this.sessions.delete(id);
      if (!earlier) await editor?.tell("failed", { message: toProblem(error).message });
      throw error;
    }
  }

  private async pass(message: Message, answer: (reply: Message) => void): Promise<Message | undefined> {
    const running = [...this.sessions.values()].map(({ session }) => session.seat.agent);
    const reply = await this.agents.pass(message, running);
    if (!reply?.error || !/^(initialize|authenticate)$/.test(message.method ?? "")) return reply;
    // CodeCompanion shows no reason for these.
    await (await this.editor)?.tell("failed", { message: reply.error.message });
    answer(reply);
    if (
      !this.editor &&
      !this.agents.introduced &&
      [...this.agents.program.processes].every(({ ended }) => ended)
    )
      await this.quit(1);
  }

  private cancelRequest(message: Message): void {
    const clientId = message.params?.requestId ?? null;
    const turns = [...this.sessions.values()].flatMap((each) => [...each.turns.all]);
    const turn = turns.find((one) => one.message.id === clientId);
    turn?.cancel();
    if (turn) return;
    for (const agent of this.agents.program.processes) {
      const requestId = agent.idOf(clientId);
      if (requestId) agent.send({ ...message, params: { ...message.params, requestId } });
    }
  }
}
