import type { AgentProcess } from "../backends/acp/process";
import type { Message, Update } from "../backends/acp/protocol";
import { backendKey } from "../registry/bindings";
import { madeBranch } from "../turn/made-branch";
import { type Memory, readMemory } from "../turn/memory";
import { reloadFrom } from "../turn/rules";
import { errorReply } from "./client";
import { assemble, noteReturned, select } from "./composer";
import type { Opened, Source } from "./opening";
import type { Session } from "./session";
import { type Submission, submissionOf } from "./submission";
import { type AgentTarget, agentTargetOf, type Place } from "./target";

/** An agent that has not ended a cancelled turn by then is stopped. */
const CANCEL_MS = 5000;
/** How much of each tool call is searched for a branch's name, and how many calls. */
const MAX_COMMAND = 4000;
const MAX_COMMANDS = 1000;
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
  private submission?: Submission;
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
    const outcome = reply.error ? "error" : "success";
    await this.session.context.editor?.tell("finished", { ...this.progress(), outcome });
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
    const submission = submissionOf(this.message.params?.prompt);
    this.submission = submission;
    if (editor && submission.place) editor.place = submission.place;
    past.memory ??= submission.memory;
    const memory = readMemory(past.memory);
    const chatPlace = submission.place ?? session.place;
    // A follow-up goes where the turn before it went.
    const place =
      submission.cause === "follow_up" ? { ...chatPlace, pin: memory.last ?? chatPlace.pin } : chatPlace;
    const to = await agentTargetOf(place);
    try {
      return await this.send(submission, place, to, memory);
    } finally {
      if (!this.delivered) {
        if (!submission.verbatim) noteReturned(submission, to, memory);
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
    // A refusal changes only what the user has heard, so the two memories share that list.
    const memory = { ...structuredClone(before), heard: before.heard };
    const { going, unlisted, notes } = await select(submission, to, backendKey(agents.profile), memory);
    const rules = await this.rulesFor(submission, to);
    await session.settings.quiet();
    signal.throwIfAborted();
    const carries = going.some(({ block }) => block?.text?.startsWith("<carried-conversation"));
    const carried = place.carry && !carries ? carriedFrom(past.opened, to) : undefined;
    const running = await session.reach(to, { signal, carried });
    signal.throwIfAborted();

    const { opened } = running;
    for (const note of opened.stored || opened.handover.length === 0 ? notes : [])
      session.output.notice("info", note);
    const { blocks, isCommand } = assemble(going, rules, opened, submission.verbatim);
    // A session that still lacks its transcript must not replace the one that has the conversation.
    if (opened.stored || opened.handover.length === 0) session.records.adopt(opened);
    Object.assign(past, { opened, memory: JSON.stringify(memory) });
    const settled = submission.items.map(({ key }) => key);
    void editor?.tell("sending", { ...this.progress(), settled, unlisted, destination: to.destination });

    const params = { ...message.params, sessionId: opened.sessionId, prompt: blocks };
    const reply = await this.deliver(running, { ...message, params }, place);
    opened.stored ||= !reply.error && !this.cancelled && !isCommand;
    // After a turn that draws nothing, CodeCompanion would not find the next message.
    if (editor && !session.output.spoke && !reply.error && !this.cancelled)
      session.output.notice("info", `${agents.profile.label} ended the turn with no answer.`);
    if (!this.cancelled) return reply;
    if (reply.error || agents.profile.restartsAfterCancel) {
      void running.agent.stop();
      this.follows = true;
    }
    return reply.error ? CANCELLED : reply;
  }

  /** The destination's own rules. The editor loads them again if the chat has another place's. */
  private async rulesFor({ rules, rule_texts, turn }: Submission, to: AgentTarget): Promise<string[]> {
    const directory = rules && reloadFrom(rules, to, to.here);
    if (directory === undefined) return rule_texts;
    return (await this.session.context.editor?.tell<string[]>("rules", { turn, directory })) ?? [];
  }

  private async deliver(
    running: NonNullable<Turn["running"]>,
    message: Message,
    place: Place,
  ): Promise<Message> {
    const { seat, output } = this.session;
    const { agent, opened } = running;
    const began = Math.floor(Date.now() / 1000);
    const commands: string[] = [];
    const onTool = ({ title, rawInput }: Update) => {
      if (title || rawInput) commands.push(JSON.stringify([title, rawInput]).slice(0, MAX_COMMAND));
      if (commands.length > MAX_COMMANDS) commands.shift();
    };
    seat.use(opened.sessionId);
    output.on("tool", onTool);
    Object.assign(this, { running, delivered: true });
    const reply = await agent.request(message);
    this.running = undefined;
    output.off("tool", onTool);
    opened.usedAt = began - (began % 60);
    if (commands.length > 0) await this.lendToNewBranch(opened, place, commands, began).catch(() => {});
    return reply;
  }

  /** A branch that the turn's own tools made takes the conversation along, or the agent would forget its plan. */
  private async lendToNewBranch(
    opened: Opened,
    place: Place,
    commands: string[],
    began: number,
  ): Promise<void> {
    const { records } = this.session;
    const to = await agentTargetOf(place);
    if (!opened.to || records.bindingOf(to) || !(await madeBranch(opened.to, to, commands, began))) return;
    records.lend(opened, to);
    this.follows = true;
  }

  private progress(): object {
    return { turn: this.submission?.turn, memory: this.past.memory };
  }
}

function carriedFrom(last: Opened | undefined, { destination, claim }: AgentTarget): Source | undefined {
  // After `:SessionId new` the user wants none of it.
  if (!last?.to || last.to.destination.repo_key !== destination.repo_key || claim.reason === "renewed")
    return undefined;
  return {
    sessionId: last.sessionId,
    cwd: last.cwd,
    copy: "transcript",
    from: last.to.claim.id,
    pending: true,
  };
}
