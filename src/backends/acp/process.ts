import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { EventEmitter } from "node:events";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errno, Failure } from "../../errors";
import { endFamily } from "./family";
import { LINE_LIMIT, readMessages, writeMessage } from "./lines";
import { INTERNAL_ERROR, type Message, type Params, type RequestId, type RpcError } from "./protocol";

/** An error that an agent answered with. A client gets it as it was, since its code can ask for a login. */
export class AgentError extends Failure {
  constructor(readonly rpc: RpcError) {
    super("agent", rpc.message);
  }
}

/** One running agent. It emits `message` for each request or notification, and `end` once. */
export class AgentProcess extends EventEmitter<{ message: [Message]; end: [] }> {
  readonly child: ChildProcessWithoutNullStreams;
  /** Why it no longer answers. */
  ended?: RpcError;

  private readonly name: string;
  private readonly exited: Promise<unknown>;
  private readonly waiting = new Map<unknown, { clientId?: RequestId; resolve(reply: Message): void }>();
  private lastId = 0;
  private stderr = "";
  private stopping?: Promise<void>;

  constructor(
    [program = "", ...args]: string[],
    readonly cwd: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    super();
    this.name = basename(program);
    // A group of its own lets us end a wrapper's children too.
    this.child = spawn(program, args, { cwd, env: { ...env, PWD: cwd }, detached: true });
    this.exited = new Promise((resolve) => this.child.on("exit", resolve).on("error", resolve));
    this.child.stdin.on("error", () => {});
    this.child.stderr.on("data", (data) => {
      this.stderr = (this.stderr + data).slice(-4000);
    });
    readMessages(this.child.stdout, {
      onMessage: (message) => this.receive(message),
      onTooLong: () => this.end(`sent a message of over ${LINE_LIMIT}, and was stopped.`),
    });
    this.child.on("error", (error) =>
      this.end(`could not be started (${errno(error)}). Install it, or give its full path as the command.`),
    );
    this.child.on("exit", async (code, signal) => {
      // Its last output may still be in the pipe, which its children can hold open.
      await Promise.race([new Promise((resolve) => this.child.on("close", resolve)), sleep(50)]);
      this.end(`ended (${signal ?? `status ${code}`}). ${this.lastWords()}`.trim());
    });
  }

  /** True a little before `ended` is set, which waits for its last output. */
  get isGone(): boolean {
    return this.ended !== undefined || this.child.exitCode !== null || this.child.signalCode !== null;
  }

  send(message: Message): void {
    writeMessage(this.child.stdin, message);
  }

  /** Gives the whole reply, also when it is an error. The message's own id, if any, is a client's. */
  request<Result>(message: Message): Promise<Message<Result>> {
    if (this.ended) return Promise.resolve({ error: this.ended });
    return new Promise((resolve) => {
      this.waiting.set(++this.lastId, { clientId: message.id, resolve: resolve as (reply: Message) => void });
      this.send({ ...message, id: this.lastId });
    });
  }

  async call<Result>(method: string, params?: Params): Promise<Result> {
    const { result, error } = await this.request<Result>({ method, params });
    if (error) throw new AgentError(error);
    return result ?? ({} as Result);
  }

  /** The id under which a client's request is waiting here. */
  idOf(clientId: RequestId): number | undefined {
    return [...this.waiting].find(([, request]) => request.clientId === clientId)?.[0] as number | undefined;
  }

  async stop(): Promise<void> {
    this.end("was stopped.");
    await this.stopping;
  }

  private receive(message: Message): void {
    if (this.ended) return;
    if (message.method) this.emit("message", message);
    else {
      this.waiting.get(message.id)?.resolve(message);
      this.waiting.delete(message.id);
    }
  }

  private end(why: string): void {
    if (this.ended) return;
    this.ended = { code: INTERNAL_ERROR, message: `${this.name} ${why}` };
    if (this.child.pid) this.stopping = endFamily(this.child.pid, this.exited);
    for (const { resolve } of this.waiting.values()) resolve({ error: this.ended });
    this.waiting.clear();
    this.emit("end");
  }

  /** The end of its standard error, without any key from its environment. */
  private lastWords(): string {
    let text = this.stderr;
    for (const [name, value] of Object.entries(this.env)) {
      if (value && /KEY|TOKEN|SECRET|PASSWORD/i.test(name)) text = text.replaceAll(value, "…");
    }
    return text.trim().slice(-300);
  }
}
