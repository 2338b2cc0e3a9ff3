import { once } from "node:events";
import type { AgentProcess } from "../backends/acp/process";
import type { Message } from "../backends/acp/protocol";
import { inline } from "../conversations/markdown";
import { backendKey } from "../registry/bindings";
import { type Memory, readMemory, tentativeCopy } from "../turn/memory";
import { errorReply } from "./client";
import { assemble, noteCopied, noteOtherBranch, noteReturned, remindOf, select } from "./composer";
import { Commands, carriedFrom } from "./inheritance";
import type { Opened } from "./opening";
import type { Session } from "./session";
import { chatIn, readChat, readPrompt, type Submission } from "./submission";
import { type AgentTarget, agentTargetOf, type Place } from "./target";

/** An agent that has not ended a cancelled turn by then is stopped. */
const CANCEL_MS = 5000;
const CANCELLED: Message = { result: { stopReason: "cancelled" } };

/** What a session keeps from one turn to the next. */
export interface Past {
  /** An editor keeps a copy, for the chat's next adapter. */
  memory?: string;
  /** The session that had the last prompt. */
  opened?: Opened;
}

/** One prompt. However it ends, the agent has it once or it goes back to the user. */
export class Turn {
  delivered = false;
  /** Whether the next session should open now, while the user reads. */
  follows = false;

  private readonly stop = new AbortController();
  private readonly commands = new Commands();
  /** The editor's number for this turn. */
  private number?: number;
  /** Set while the agent has the prompt. */
  private running?: { agent: AgentProcess; opened: Opened };

  constructor(
    readonly message: Message,
    private readonly session: Session,
    private readonly past: Past,
  ) {}

  get cancelled(): boolean {
    return this.stop.signal.aborted;
  }

  async run(): Promise<Message> {
    const reply = await this.attempt().catch((error) =>
      this.cancelled ? CANCELLED : errorReply(error, "Not sent. "),
    );
    // The editor hears before the client, so that it knows what to keep when the chat is handed back.
    const status = !this.delivered ? "refused" : reply.error ? "failed" : "done";
    await this.session.context.editor?.tell("finished", { ...this.progress(), status });
    return reply;
  }

  /** An agent hears of a cancel only while it has a prompt: one between turns wedges Hermes. */
  cancel(message: Message = { method: "session/cancel" }): void {
    if (this.cancelled) return;
    this.stop.abort();
    if (!this.running) return;
    const { agent, opened } = this.running;
    agent.send({ ...message, params: { ...message.params, sessionId: opened.sessionId } });
    setTimeout(() => this.running && void agent.stop(), CANCEL_MS);
  }

  private async attempt(): Promise<Message> {
    const { session, past } = this;
    const { editor } = session.context;
    const prompt = this.message.params?.prompt ?? [];
    const chat = chatIn(prompt);
    this.number = chat?.turn;
    if (editor && chat) editor.place = chat;
    past.memory ??= chat?.memory;
    const memory = readMemory(past.memory, chat?.queued);
    const place = chat?.is_follow_up ? { ...chat, pin: memory.last ?? chat.pin } : session.place;
    const to = await agentTargetOf(place);
    const submission = editor && chat ? await readChat(chat, memory, to, editor) : readPrompt(prompt);
    try {
      return await this.send(submission, place, to, memory);
    } finally {
      if (!this.delivered) {
        if (chat) noteReturned(submission, to, memory);
        past.memory = JSON.stringify(memory);
      }
    }
  }

  private async send(
    submission: Submission,
    place: Place,
    to: AgentTarget,
    before: Memory,
  ): Promise<Message> {
    const { session, past, message } = this;
    const { editor, agents } = session.context;
    const { signal } = this.stop;
    const memory = tentativeCopy(before);
    const { going, unlisted, notes, hasMoved, carries } = await select(
      submission,
      to,
      backendKey(agents.profile),
      memory,
    );
    await session.settings.quiet();
    signal.throwIfAborted();
    const carried = place.carry && !carries ? carriedFrom(past.opened, to) : undefined;
    // A cancel is answered at once, while the switch goes on.
    const running = await Promise.race([
      session.reach(to, { signal, carried }),
      once(signal, "abort").then(() => {}),
    ]);
    if (!running || signal.aborted) return CANCELLED;

    const { opened } = running;
    if (hasMoved && editor && !carries && !opened.transcript)
      notes.unshift(`This goes to ${inline(to.claim.id)}, which has only its own turns of those above.`);
    for (const note of notes) session.output.notice("info", note);
    noteOtherBranch(opened, to);
    const told = { heard: [...opened.heard], news: [...opened.news] };
    const { blocks, isCommand } = assemble(going, submission.rules, opened, !submission.chat);
    // A session that still lacks its transcript must not replace the one that has the conversation.
    if (!opened.transcript && past.opened !== opened) session.records.adopt(opened);
    Object.assign(past, { opened, memory: JSON.stringify(memory) });
    const { destination } = to;
    void editor?.tell("sending", { ...this.progress(), destination, unlisted, stop_note: "Stopped." });

    const params = { ...message.params, sessionId: opened.sessionId, prompt: blocks };
    const reply = await this.deliver(running, { ...message, params });
    const isForgotten = this.cancelled && agents.profile.forgetsStopped && this.commands.isEmpty;
    if (isForgotten) remindOf(going, opened, told);
    await this.record(opened, place, !reply.error && !isCommand && !isForgotten).catch((error) =>
      session.warn(error),
    );
    return this.conclude(running.agent, reply);
  }

  private async deliver(running: NonNullable<Turn["running"]>, message: Message): Promise<Message> {
    const { seat, output } = this.session;
    seat.use(running.opened.sessionId);
    output.on("tool", this.commands.add);
    this.running = running;
    this.delivered = true;
    const reply = await running.agent.request(message);
    this.running = undefined;
    output.off("tool", this.commands.add);
    return reply;
  }

  private async record(opened: Opened, place: Place, wasHeard: boolean): Promise<void> {
    const { records } = this.session;
    opened.usedAt = Math.floor(Date.now() / 60_000) * 60;
    opened.stored ||= wasHeard && !this.cancelled;
    if (opened.transcript && wasHeard) {
      opened.transcript = undefined;
      records.adopt(opened);
    }
    const heir = await this.commands.lendToNewBranch(opened, place, records);
    if (!heir || this.session.place.pin) return;
    this.past.memory = JSON.stringify(noteCopied(heir, readMemory(this.past.memory)));
    this.follows = true;
  }

  private conclude(agent: AgentProcess, reply: Message): Message {
    const { output, context } = this.session;
    const { label, restartsAfterCancel } = context.agents.profile;
    if (this.cancelled && (reply.error || restartsAfterCancel)) {
      void agent.stop();
      this.follows = true;
      return CANCELLED;
    }
    // After a turn that draws nothing, CodeCompanion would not find the next message.
    if (context.editor && !output.spoke && !reply.error && !this.cancelled)
      output.notice("info", `${label} ended the turn with no answer.`);
    return reply;
  }

  private progress(): object {
    return { turn: this.number, memory: this.past.memory };
  }
}
