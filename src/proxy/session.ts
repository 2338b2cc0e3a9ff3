import type { AgentProcess } from "../backends/acp/process";
import type { Message, Params, SessionState, Update } from "../backends/acp/protocol";
import type { Entry } from "../backends/backend";
import { toProblem } from "../errors";
import type { Agents } from "./agents";
import type { Client } from "./client";
import type { Editor } from "./editor";
import { type Move, Mover } from "./mover";
import type { Opened } from "./opening";
import { Output } from "./output";
import { Records } from "./records";
import { Seat } from "./seat";
import { Settings } from "./settings";
import { type AgentTarget, agentTargetOf, type Place } from "./target";

export interface Context {
  client: Client;
  agents: Agents;
  editor?: Editor;
  /** The command line's options. */
  defaults: Place;
}

interface OpenRequest {
  id: string;
  params: Params;
  /** One of the agent's own ids, which the user chose. */
  picked?: string;
  replays: boolean;
}

/** One session as the client sees it. It never changes, and the branch's own is put behind it. */
export class Session {
  readonly settings = new Settings();
  readonly output: Output;
  readonly seat: Seat;
  readonly records: Records;
  /** How many prompts are running or waiting. */
  busy = 0;

  private readonly mover: Mover;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(readonly context: Context) {
    this.output = new Output(context.client, context.agents.profile.label, context.editor);
    this.records = new Records(context.agents, this.settings, context.editor?.adapter);
    this.seat = new Seat(context.agents, {
      onMessage: (agent, message) => this.fromAgent(agent, message),
      onStale: () => this.leaveIfStale(),
    });
    this.mover = new Mover(context.agents.profile, this);
  }

  get id(): string {
    return this.output.sessionId;
  }

  /** An editor's chat can move. Any other client's session stays in its folder. */
  get place(): Place {
    const { editor, defaults } = this.context;
    return editor?.place ?? { ...defaults, query: { ...defaults.query, cwd: this.mover.params.cwd ?? "" } };
  }

  /** Answers `session/new`, `session/load` or `session/resume`. */
  open({ id, params, picked, replays }: OpenRequest, answer: (state: SessionState) => void): Promise<void> {
    return this.serial(async () => {
      this.output.sessionId = id;
      this.mover.params = params;
      const move = { onReplay: replays ? (update: Update) => this.output.replay(update) : undefined };
      const entries = await (picked
        ? this.mover.pick(this.place, picked, move)
        : this.mover.try(this.place, move));
      answer(this.settings.state);
      this.output.announce(this.seat.opened, replays ? undefined : entries, []);
    });
  }

  /** Puts the session of `to` behind this one, unless it is there. */
  reach(to: AgentTarget, move: Move): Promise<{ agent: AgentProcess; opened: Opened }> {
    return this.serial(async () => {
      if (!this.mover.isAt(to)) this.announce(await this.mover.go(to, move));
      return { agent: this.seat.agent as AgentProcess, opened: this.seat.opened as Opened };
    });
  }

  /** Moves now, and not at the next prompt. */
  follow(): void {
    this.serial(async () => {
      if (this.busy > 0 || this.mover.isAt(await agentTargetOf(this.place))) return;
      this.announce(await this.mover.try(this.place));
    }).catch((error) => this.warn(error));
  }

  /** Passes on any other message that names this session. */
  async pass(message: Message): Promise<Message> {
    const reply = await this.settings.track(message, async () => {
      // It is sent within the queue, so that no switch comes between, and awaited outside it.
      const { pending } = await this.serial(async () => {
        if (!this.seat.opened || this.seat.agent?.isGone) this.announce(await this.mover.try(this.place));
        const agent = this.seat.agent as AgentProcess;
        const renamed = { ...message, params: { ...message.params, sessionId: this.seat.opened?.sessionId } };
        return {
          pending: message.id === undefined ? agent.send(renamed) : agent.request<SessionState>(renamed),
        };
      });
      return (await pending) ?? {};
    });
    this.store(this.seat.opened);
    return reply;
  }

  close(): Promise<void> {
    return this.serial(() => this.seat.leave({ keepProcess: false }));
  }

  leaveIfStale(): void {
    if (!this.seat.stale) return;
    void this.serial(async () => {
      if (this.seat.stale && this.busy === 0) await this.seat.leave({ keepProcess: true });
    });
  }

  /** Brings the record up to date. The session works without that, so a failure is only a warning. */
  store(opened?: Opened): void {
    try {
      if (opened) this.records.update(opened);
    } catch (error) {
      this.warn(error);
    }
  }

  warn(error: unknown): void {
    this.output.notice("warn", toProblem(error).message);
  }

  private serial<T>(work: () => Promise<T>): Promise<T> {
    const result = this.queue.then(work);
    this.queue = result.catch(() => {});
    return result;
  }

  private announce(entries?: Entry[]): void {
    this.output.announce(this.seat.opened, entries, this.settings.updates());
  }

  private fromAgent(agent: AgentProcess, message: Message): void {
    const { opened, seen } = this.seat;
    const { sessionId, update } = message.params ?? {};
    if (update && !opened) this.output.hold(message);
    else if (sessionId !== undefined && (!opened || sessionId === opened.sessionId)) {
      if (update && this.settings.observe(update)) this.store(opened);
      this.output.forward(agent, message);
    } else if (!update || !seen.has(sessionId ?? "")) this.context.client.forward(agent, message);
  }
}
