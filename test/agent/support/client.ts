import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import type { Block, Message, Params, SessionState, Update } from "../../../src/backends/acp/protocol";
import type { Sandbox } from "../../support/rig/sandbox";
import type { Setup } from "./agents";

export interface ClientOptions {
  cwd?: string;
  /** The proxy's own options. */
  args?: string[];
  env?: NodeJS.ProcessEnv;
  /** Talks to the agent with no proxy. */
  direct?: boolean;
}

/** A bare ACP client, which allows whatever the agent asks. It emits `word` for each piece of an answer. */
export class AcpClient extends EventEmitter {
  readonly process: ChildProcessWithoutNullStreams;
  readonly updates: Update[] = [];
  sessionId?: string;
  /** Set to leave permission requests unanswered. They collect here. */
  unanswered?: Message[];

  private readonly waiting = new Map<unknown, (reply: Message) => void>();
  private readonly cwd: string;
  private readonly exited: Promise<unknown>;
  private lastId = 0;

  constructor(
    sandbox: Sandbox,
    private readonly setup: Setup,
    { cwd = "app", args = [], env, direct }: ClientOptions = {},
  ) {
    super();
    const proxy = [process.execPath, resolve("bin/nvim-session-id.cjs"), "acp", ...args, "--"];
    const [program = "", ...rest] = [...(direct ? [] : proxy), ...setup.command];
    this.cwd = sandbox.path(cwd);
    this.process = spawn(program, rest, { cwd: this.cwd, env: { ...sandbox.env, ...setup.env, ...env } });
    this.exited = once(this.process, "exit");
    this.process.stdin.on("error", () => {});
    this.process.stderr.resume();
    createInterface({ input: this.process.stdout }).on("line", (line) => {
      if (line.startsWith("{")) this.receive(JSON.parse(line));
    });
  }

  send(message: Message): void {
    this.process.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  /** A request about the open session, if there is one. */
  request<Result>(method: string, params: Params = {}): Promise<Message<Result>> {
    this.send({ id: ++this.lastId, method, params: { sessionId: this.sessionId, ...params } });
    return new Promise((done) => this.waiting.set(this.lastId, done as (reply: Message) => void));
  }

  async greet(): Promise<Message> {
    const reply = await this.request("initialize", { protocolVersion: 1, clientCapabilities: {} });
    if (this.setup.authMethod) await this.request("authenticate", { methodId: this.setup.authMethod });
    return reply;
  }

  /** Starts a session, or loads the one that is named. */
  async open(sessionId?: string, cwd = this.cwd): Promise<SessionState> {
    const method = sessionId ? "session/load" : "session/new";
    const { result, error } = await this.request<SessionState>(method, { sessionId, cwd, mcpServers: [] });
    if (!result) throw new Error(error?.message);
    this.sessionId = sessionId ?? result.sessionId;
    return result;
  }

  prompt(...blocks: (string | Block)[]): Promise<Message<{ stopReason: string }>> {
    const prompt = blocks.map((block) => (typeof block === "string" ? { type: "text", text: block } : block));
    return this.request("session/prompt", { prompt });
  }

  /** The answer's text. It fails with the error that the prompt ended in. */
  async say(...blocks: (string | Block)[]): Promise<string> {
    let answer = "";
    const collect = (word: string) => {
      answer += word;
    };
    this.on("word", collect);
    const { error } = await this.prompt(...blocks);
    this.off("word", collect);
    if (error) throw new Error(error.message);
    return answer;
  }

  cancel(): void {
    this.send({ method: "session/cancel", params: { sessionId: this.sessionId } });
  }

  async quit(): Promise<void> {
    this.process.stdout.resume();
    this.process.stdin.end();
    await this.exited;
  }

  private receive(message: Message): void {
    const { id, method, params } = message;
    if (!method) this.waiting.get(id)?.(message);
    else if (method === "session/request_permission") this.permit(message);
    else if (params?.update) {
      this.updates.push(params.update);
      const { sessionUpdate, content } = params.update;
      if (sessionUpdate === "agent_message_chunk") this.emit("word", (content as Block).text);
    }
    this.emit("message", message);
  }

  private permit(request: Message): void {
    if (this.unanswered) return void this.unanswered.push(request);
    const options = request.params?.options as { kind: string; optionId: string }[];
    const { optionId } = options.find(({ kind }) => kind === "allow_once") ?? {};
    this.send({ id: request.id, result: { outcome: { outcome: "selected", optionId } } });
  }
}
