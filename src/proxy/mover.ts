import { existsSync } from "node:fs";
import type { Profile } from "../backends/acp/agents";
import { detailsOf } from "../backends/acp/details";
import { AgentError } from "../backends/acp/process";
import type { Params } from "../backends/acp/protocol";
import { PATIENCE_MS } from "../backends/acp/reader";
import type { Entry } from "../backends/backend";
import { Failure, toProblem } from "../errors";
import { bindingOn } from "../registry/bindings";
import { create, type Opening, openSession, type Source } from "./opening";
import type { Output } from "./output";
import type { Records } from "./records";
import type { Seat } from "./seat";
import type { Settings } from "./settings";
import { type AgentTarget, agentTargetOf, type Place } from "./target";

export interface Move extends Pick<Opening, "onReplay"> {
  /** A prompt waits for a lease until it is cancelled. Without one, the wait is short. */
  signal?: AbortSignal;
  /** Used if the destination has no session. */
  carried?: Source;
}

/** Opens a destination's session in a seat. Its methods give that conversation's history. */
export class Mover {
  /** Those of the client's `session/new`, which go with every load. */
  params: Params = {};

  constructor(
    private readonly profile: Profile,
    private readonly parts: { seat: Seat; output: Output; settings: Settings; records: Records },
  ) {}

  isAt({ claim, root }: AgentTarget): boolean {
    const { opened, agent } = this.parts.seat;
    if (agent?.isGone || opened?.to?.claim.id !== claim.id || opened.to.root !== root) return false;
    return existsSync(opened.cwd) && opened.recorded === bindingOn(claim, this.profile)?.conversation;
  }

  async go(to: AgentTarget, { signal, carried, onReplay }: Move): Promise<Entry[]> {
    const { profile, params } = this;
    const { seat, output, settings, records } = this.parts;
    const notice = output.notice.bind(output);
    const hold = (id: string) => this.hold(id, to, signal);
    const reserve = async (sessionId: string, exclusive: boolean) => {
      if (exclusive) await hold(sessionId);
      seat.use(sessionId);
    };
    try {
      const agent = await seat.enter(to);
      await hold(to.claim.id);
      const binding = records.bindingOf(to);
      if (!profile.can.load)
        notice("warn", `${profile.label} cannot load sessions, so each one starts empty.`);
      const source = profile.can.load ? (records.sourceOf(to) ?? carried) : undefined;
      const opening = { agent, profile, params, reserve, notice, onReplay };
      const { opened, state, entries } = await openSession(opening, to, source);
      await hold(opened.sessionId);

      const refused = await settings.restore(agent, opened.sessionId, state, detailsOf(binding).settings);
      if (refused.length > 0) notice("warn", `${profile.label} would not take: ${refused.join(", ")}.`);
      settings.begin(!opened.stored);
      seat.opened = { ...opened, to, recorded: binding?.conversation };
      // A borrowed session is forked once, so that the parent's later turns stay its own.
      if (binding?.borrows && binding.borrows === source?.sessionId && opened.stored)
        records.adopt(seat.opened);
      return entries;
    } catch (error) {
      await seat.leave({ keepProcess: true });
      throw error;
    }
  }

  /** If the branch's session cannot be had, a blank one stands in, and each prompt tries again. */
  async try(place: Place, move: Move = {}): Promise<Entry[] | undefined> {
    const { seat, output, settings } = this.parts;
    try {
      return await this.go(await agentTargetOf(place), move);
    } catch (error) {
      if (error instanceof AgentError) throw error;
      output.notice("warn", toProblem(error).message);
    }
    const cwd = existsSync(place.query.cwd) ? place.query.cwd : "/";
    const agent = await seat.enter({ cwd });
    const { opened, state } = await create({ agent, params: this.params }, cwd);
    await settings.restore(agent, opened.sessionId, state);
    seat.opened = opened;
  }

  /** Opens a session that the user chose from the agent's own list. */
  async pick(place: Place, sessionId: string, move: Move): Promise<Entry[]> {
    const { seat, records } = this.parts;
    const to = await agentTargetOf(place);
    records.pick(to, sessionId, this.params.cwd ?? to.cwd);
    try {
      const entries = await this.go(to, move);
      if (entries.length > 0) return entries;
      throw new Failure("not_found", `${this.profile.label} has no session ${sessionId}. Choose another.`);
    } catch (error) {
      records.unpick();
      await seat.leave({ keepProcess: true });
      throw error;
    }
  }

  private async hold(id: string, to: AgentTarget, signal?: AbortSignal): Promise<void> {
    // An agent that cannot load has no session to share, and would lose its own by giving way.
    if (!this.profile.can.load) return;
    const { seat, output } = this.parts;
    const busy = `${to.claim.id} is in a turn in another chat.`;
    const told = signal && setTimeout(() => output.notice("warn", `${busy} Waiting for it.`), PATIENCE_MS);
    try {
      await seat.hold(id, { signal: signal ?? AbortSignal.timeout(PATIENCE_MS) });
    } catch (error) {
      if ((error as Error).name !== "TimeoutError") throw error;
      throw new Failure("agent", `${busy} Your next message will wait for it.`);
    } finally {
      clearTimeout(told);
    }
  }
}
