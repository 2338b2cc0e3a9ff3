import { existsSync } from "node:fs";
import { Failure } from "../../errors";
import { lease } from "../../registry/leases";
import type { Entry, ReadOptions } from "../backend";
import { type Profile, profileOf } from "./agents";
import { load } from "./load";
import { AgentError, type AgentProcess } from "./process";
import type { Program } from "./program";
import { AUTH_REQUIRED, INTERNAL_ERROR, type Introduction } from "./protocol";

/** An idle chat lets go of a session well within this time, so a longer wait means that it is in a turn. */
export const PATIENCE_MS = 2500;
/** How long an agent may take to start, or to replay one session. */
const TIMEOUT_MS = 25_000;

/** Reads sessions, one after the other, through one process. */
export class Reader {
  private running?: Promise<{ agent: AgentProcess; profile: Profile }>;
  private queue: Promise<unknown> = Promise.resolve();
  private readonly leases = new Map<string, () => void>();
  private closed = false;

  constructor(
    private readonly program: Program,
    private readonly directory: string,
    private readonly authMethod?: string,
  ) {}

  introduce(): Promise<Profile> {
    return this.serial(async () => (await this.start()).profile);
  }

  /** Gives nothing if the agent has lost the session. */
  read(sessionId: string, cwd: string | undefined, options: ReadOptions): Promise<Entry[] | undefined> {
    const params = { sessionId, cwd: cwd && existsSync(cwd) ? cwd : this.directory, mcpServers: [] };
    return this.serial(async () => {
      const { agent, profile } = await this.start();
      if (!profile.readsSafely) await this.hold(profile, sessionId, options);
      const loaded = await load(agent, profile, params).catch(async (error) => {
        // A login can open a browser, so it is tried only when the agent asks for one.
        if (!(error instanceof AgentError && error.rpc.code === AUTH_REQUIRED && this.authMethod))
          throw error;
        await agent.call("authenticate", { methodId: this.authMethod });
        return load(agent, profile, params);
      });
      if (profile.closes) await agent.request({ method: "session/close", params: { sessionId } });
      return loaded?.entries;
    }, options.signal);
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.stop();
  }

  /** Ends the process, which is all that makes some agents let go, and only then the leases. */
  private async stop(): Promise<void> {
    this.running = undefined;
    await this.program.stopAll();
    for (const release of this.leases.values()) release();
    this.leases.clear();
  }

  private serial<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const result = this.queue.then(async () => {
      signal?.throwIfAborted();
      const stop = () => void this.stop();
      const timer = setTimeout(stop, TIMEOUT_MS);
      signal?.addEventListener("abort", stop);
      try {
        return await work();
      } finally {
        clearTimeout(timer);
        signal?.removeEventListener("abort", stop);
      }
    });
    this.queue = result.catch(() => {});
    return result;
  }

  private start(): Promise<{ agent: AgentProcess; profile: Profile }> {
    if (this.closed) throw new Failure("agent", "The agent is no longer being read.");
    this.running ??= (async () => {
      const agent = this.program.spawn(this.directory);
      agent.on("message", ({ id }) => {
        if (id !== undefined) agent.send({ id, error: { code: INTERNAL_ERROR, message: "Only reading." } });
      });
      const introduction = await agent.call<Introduction>("initialize", {
        protocolVersion: 1,
        clientCapabilities: {},
      });
      return { agent, profile: profileOf(introduction, this.program.command, this.program.env) };
    })();
    return this.running;
  }

  /** An idle chat gives its session up for this, except for a mere glance at the last words. */
  private async hold(profile: Profile, sessionId: string, { last }: ReadOptions): Promise<void> {
    if (this.leases.has(sessionId)) return;
    const signal = last === undefined ? AbortSignal.timeout(PATIENCE_MS) : AbortSignal.abort();
    const onWanted = () => void this.serial(() => this.stop());
    const release = await lease(profile, sessionId, { signal, onWanted }).catch((error) => {
      if (!signal.aborted) throw error;
      throw new Failure(
        "agent",
        `${profile.label} is in a turn in that conversation. Try again when it ends.`,
      );
    });
    if (this.running) this.leases.set(sessionId, release);
    else release();
  }
}
