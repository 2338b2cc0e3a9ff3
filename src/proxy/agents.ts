import { type Profile, profileOf } from "../backends/acp/agents";
import type { AgentProcess } from "../backends/acp/process";
import type { Program } from "../backends/acp/program";
import type { Introduction, Message } from "../backends/acp/protocol";
import { Failure } from "../errors";
import { fromStart } from "../launch";
import type { Client } from "./client";

/** The proxy's agent processes. Each session gets one of its own, so that a restart cuts off no other's answer. */
export class Agents {
  private learned?: Profile;
  /** A process that no session has. */
  private spare?: AgentProcess;
  private readonly listeners = new WeakMap<AgentProcess, (message: Message) => void>();

  constructor(
    readonly program: Program,
    first: AgentProcess,
    private readonly client: Client,
  ) {
    this.spare = first;
    this.listen(first);
    program.on("spawn", (agent) => this.listen(agent));
  }

  get introduced(): boolean {
    return this.learned !== undefined;
  }

  get profile(): Profile {
    if (!this.learned) throw new Failure("bad_params", "Send `initialize` first.");
    return this.learned;
  }

  /** A process that started in `cwd`: an agent can put its own folder, and that folder's rules, in a prompt. */
  async take(cwd: string, onMessage: (agent: AgentProcess, message: Message) => void): Promise<AgentProcess> {
    const { spare } = this;
    this.spare = undefined;
    const fits = spare && !spare.ended && spare.cwd === cwd;
    if (!fits) void spare?.stop();
    const agent = fits ? spare : await this.program.start(cwd);
    this.listeners.set(agent, (message) => onMessage(agent, message));
    return agent;
  }

  /** Passes on a message that is about none of our sessions. */
  async pass(message: Message, running: (AgentProcess | undefined)[]): Promise<Message | undefined> {
    const { method = "", params } = message;
    let agent = [this.spare, ...running].find((one) => one && (!one.ended || !this.introduced));
    agent ??= this.spare = await this.program.start(fromStart(".") ?? "/");
    if (message.id === undefined) return void agent.send(message);

    const reply = await agent.request<Introduction>(message);
    if (reply.error) return reply;
    if (method === "initialize" || method === "authenticate") this.program.greeting.set(method, params);
    if (method === "logout") this.program.greeting.delete("authenticate");
    if (method === "initialize") {
      this.learned = profileOf(reply.result ?? {}, this.program.command, this.program.env);
      // A fork would live in a process that the next switch may end.
      delete reply.result?.agentCapabilities?.sessionCapabilities?.fork;
    }
    return reply;
  }

  private listen(agent: AgentProcess): void {
    agent.on("message", (message) => {
      const listener = this.listeners.get(agent);
      if (listener) listener(message);
      else this.client.forward(agent, message);
    });
    agent.child.stderr.on("data", (data) => process.stderr.writableNeedDrain || process.stderr.write(data));
  }
}
