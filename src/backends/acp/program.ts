import { EventEmitter } from "node:events";
import { resolve } from "node:path";
import { HOME_VARIABLES } from "./agents";
import { AgentProcess } from "./process";
import type { Params } from "./protocol";

/** These describe the folder where the editor started, which need not be the session's. */
const WITHHELD = ["OLDPWD", "NVIM_SESSION_ID", "NVIM_SESSION_WORKTREE"];

/** An agent's command, which can be started in any folder. It emits `spawn` for each process. */
export class Program extends EventEmitter<{ spawn: [AgentProcess] }> {
  readonly command: string[];
  readonly env: NodeJS.ProcessEnv;
  /** The requests that a process gets before any other: `initialize`, and perhaps `authenticate`. */
  readonly greeting = new Map<string, Params | undefined>();
  /** Those that have not been stopped, or are still ending. */
  readonly processes = new Set<AgentProcess>();

  /** A relative program or home is taken from `directory`. */
  constructor([program = "", ...args]: string[], env: NodeJS.ProcessEnv, directory: string) {
    super();
    this.command = [program.includes("/") ? resolve(directory, program) : program, ...args];
    this.env = { ...env };
    for (const name of WITHHELD) delete this.env[name];
    for (const name of HOME_VARIABLES) {
      const home = env[name];
      if (home && !home.startsWith("~")) this.env[name] = resolve(directory, home);
    }
  }

  spawn(cwd: string): AgentProcess {
    const agent = new AgentProcess(this.command, cwd, this.env);
    this.processes.add(agent);
    agent.once("end", () => void agent.stop().then(() => this.processes.delete(agent)));
    this.emit("spawn", agent);
    return agent;
  }

  /** A process that has had the greeting. */
  async start(cwd: string): Promise<AgentProcess> {
    const agent = this.spawn(cwd);
    try {
      for (const [method, params] of this.greeting) await agent.call(method, params);
      return agent;
    } catch (error) {
      await agent.stop();
      throw error;
    }
  }

  async stopAll(): Promise<void> {
    while (this.processes.size > 0) await Promise.all([...this.processes].map((agent) => agent.stop()));
  }
}
