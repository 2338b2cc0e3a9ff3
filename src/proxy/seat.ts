import type { AgentProcess } from "../backends/acp/process";
import type { Message } from "../backends/acp/protocol";
import { type LeaseOptions, lease } from "../registry/leases";
import type { Agents } from "./agents";
import type { Opened } from "./opening";

interface Handlers {
  onMessage(agent: AgentProcess, message: Message): void;
  /** The seat should be left once it is idle: its process has ended, or another chat wants a lease. */
  onStale(): void;
}

/** One agent process, the session that is open in it, and the leases that make it the only writer. */
export class Seat {
  agent?: AgentProcess;
  opened?: Opened;
  /** Another chat has asked for a lease. */
  wanted = false;
  /** Every session that this process has had. Late updates of the others are of no interest. */
  readonly seen = new Set<string>();

  private root?: string;
  /** Sessions that were loaded or prompted here, and so must be let go of before another process has them. */
  private readonly live = new Set<string>();
  private readonly leases = new Map<string, () => void>();

  constructor(
    private readonly agents: Agents,
    private readonly handlers: Handlers,
  ) {}

  get stale(): boolean {
    return this.wanted || this.agent?.ended !== undefined;
  }

  /** Leaves, and gives a process for this checkout. A new one starts while the last one ends. */
  async enter({ cwd, root }: { cwd: string; root?: string }): Promise<AgentProcess> {
    const leaving = this.leave({ keepProcess: this.root === root });
    await Promise.all([leaving, this.agent ?? this.start(cwd)]).finally(() => leaving);
    this.root = root;
    return this.agent ?? this.start(cwd);
  }

  /** Waits for the lease on a claim's id or a session's. */
  async hold(id: string, options: LeaseOptions): Promise<void> {
    if (this.leases.has(id)) return;
    const onWanted = () => {
      this.wanted = true;
      this.handlers.onStale();
    };
    this.leases.set(id, await lease(this.agents.profile, id, { ...options, onWanted }));
  }

  use(sessionId: string): void {
    this.live.add(sessionId);
    this.seen.add(sessionId);
  }

  /** Lets go of the sessions, and only then of their leases. */
  async leave({ keepProcess }: { keepProcess: boolean }): Promise<void> {
    const { agent } = this;
    const live = [...this.live];
    const { closes, can } = this.agents.profile;
    const canClose = closes && can.close;
    if (this.opened && canClose && !live.includes(this.opened.sessionId)) live.push(this.opened.sessionId);
    this.opened = undefined;
    this.live.clear();

    const keeps = keepProcess && agent && !agent.isGone && (canClose || live.length === 0);
    if (!keeps || !(await closeAll(agent, live))) {
      this.agent = undefined;
      this.seen.clear();
      await agent?.stop();
    }
    for (const release of this.leases.values()) release();
    this.leases.clear();
    this.wanted = false;
  }

  private async start(cwd: string): Promise<AgentProcess> {
    const agent = await this.agents.take(cwd, this.handlers.onMessage);
    agent.once("end", () => this.handlers.onStale());
    this.agent = agent;
    return agent;
  }
}

async function closeAll(agent: AgentProcess, sessionIds: string[]): Promise<boolean> {
  const replies = sessionIds.map((sessionId) =>
    agent.request({ method: "session/close", params: { sessionId } }),
  );
  return (await Promise.all(replies)).every(({ error }) => !error);
}
