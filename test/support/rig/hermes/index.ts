import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { ScriptedModel } from "../../model";
import {
  Gateway,
  rowsOf,
  type Seed,
  type SeedOptions,
  type SessionRow,
  type StoredMessage,
} from "../gateway";
import { descendantsOf, killWithGroup } from "../processes";
import { Sandbox } from "../sandbox";
import { freePort } from "../server";
import { type Config, merge, writeHermesHome } from "./home";
import { HERMES_PYTHON } from "./install";

const START_TIMEOUT_MS = 45_000;

export interface HermesOptions {
  /** Merged into `config.yaml`. */
  config?: Config;
  /** Served under `/p/<name>`, with the same model and key. */
  profiles?: string[];
}

/** A real `hermes gateway run` on loopback, with a scripted model and a home of its own. */
export class Hermes extends Gateway {
  readonly model = new ScriptedModel();
  private readonly sandbox = new Sandbox();
  readonly home = this.sandbox.path("hermes");
  private readonly env = { ...this.sandbox.env };
  private port = 0;
  private child?: ChildProcess;
  private isPaused = false;
  /** Commands that were running when the gateway was killed. They survive it. */
  private readonly orphans: number[] = [];

  constructor(
    private readonly program: string,
    private readonly options: HermesOptions = {},
  ) {
    super();
  }

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  /** Undefined while the gateway is not running. */
  get pid(): number | undefined {
    return this.child?.exitCode === null && this.child.signalCode === null ? this.child.pid : undefined;
  }

  /** After `kill()`, starts again on the same port and home. */
  async start(): Promise<this> {
    if (!this.port) {
      await this.model.start();
      this.port = await freePort();
      this.writeHome();
      process.on("exit", this.discard);
    }
    this.child = spawn(this.program, ["gateway", "run"], { cwd: this.env.HOME, env: this.env });
    let output = "";
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream?.on("data", (chunk) => {
        output = `${output}${chunk}`.slice(-4000);
      });
    }
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (!(await this.api("GET", "/health").catch(() => false))) {
      if (!this.pid || Date.now() > deadline) {
        await this.stop();
        throw new Error(`Hermes did not start listening:\n${output}`);
      }
      await sleep(50);
    }
    return this;
  }

  /** A crash: commands that it started run on, until `stop()` or `reset()`. */
  async kill(): Promise<void> {
    if (!this.child || !this.pid) return;
    this.orphans.push(...descendantsOf(this.pid));
    this.child.kill("SIGKILL");
    this.isPaused = false;
    await once(this.child, "exit");
  }

  /** Makes it hang: the port accepts connections, and nothing answers. */
  pause(): void {
    this.isPaused = true;
    this.child?.kill("SIGSTOP");
  }

  resume(): void {
    this.isPaused = false;
    this.child?.kill("SIGCONT");
  }

  async stop(): Promise<void> {
    await this.kill();
    this.discard();
    process.off("exit", this.discard);
    await this.model.stop();
  }

  /** Leaves it running, with no conversations and an empty model log. */
  async reset(): Promise<void> {
    if (await this.isReusable()) {
      // Deleting a continuation puts the conversation that it continues back on the list.
      for (let rows = await this.sessions(); rows.length > 0; rows = await this.sessions()) {
        for (const { id } of rows) await this.expectOk("DELETE", `/api/sessions/${encodeURIComponent(id)}`);
      }
    } else {
      await this.kill();
      this.killCommands();
      rmSync(this.home, { recursive: true, maxRetries: 5 });
      this.writeHome();
      await this.start();
    }
    this.model.forget();
  }

  async messages(id: string): Promise<StoredMessage[]> {
    const path = `/api/sessions/${encodeURIComponent(id)}`;
    if ((await this.api("GET", path)).status === 404) return [];
    return (await this.expectOk<{ data: StoredMessage[] }>("GET", `${path}/messages`)).data;
  }

  async sessions(): Promise<SessionRow[]> {
    const rows: SessionRow[] = [];
    for (;;) {
      const path = `/api/sessions?limit=200&offset=${rows.length}`;
      const page = await this.expectOk<{ data: SessionRow[]; has_more: boolean }>("GET", path);
      rows.push(...page.data);
      if (!page.has_more) return rows;
    }
  }

  async seed(id: string, texts: Seed, { title, source = "api_server" }: SeedOptions = {}): Promise<void> {
    const script = resolve("test/support/rig/hermes/seed.py");
    const seeding = promisify(execFile)(HERMES_PYTHON, [script], { env: this.env });
    seeding.child.stdin?.end(JSON.stringify({ id, title, source, messages: rowsOf(texts) }));
    await seeding;
  }

  private writeHome(): void {
    const { config = {}, profiles = [] } = this.options;
    const routing = { gateway: { multiplex_profiles: profiles.length > 0 } };
    Object.assign(this.env, writeHermesHome(this.home, this.model.origin, merge(routing, config)));
    for (const name of profiles)
      writeHermesHome(join(this.home, "profiles", name), this.model.origin, config);
    // With profiles, Hermes ignores these settings in its environment.
    const settings = `API_SERVER_KEY=${this.key}\nAPI_SERVER_HOST=127.0.0.1\nAPI_SERVER_PORT=${this.port}\n`;
    this.sandbox.write("hermes/.env", settings);
  }

  /** A running turn would store its rows later, and the shell keeps its directory and variables. */
  private async isReusable(): Promise<boolean> {
    const isClean = () => this.model.commands === 0 && this.model.answering === 0;
    if (!this.pid || this.isPaused || !isClean()) return false;
    // Hermes does not report its chat turns. A new, slow one gives an earlier one time to reach the model.
    const turn = { messages: [{ role: "user", content: "SLOW<<1>>" }] };
    const { status } = await this.api("POST", "/v1/chat/completions", turn);
    return status === 200 && isClean();
  }

  private async expectOk<Body>(method: string, path: string): Promise<Body> {
    const { status, body } = await this.api(method, path);
    if (status !== 200) throw new Error(`${method} ${path} gave ${status}: ${JSON.stringify(body)}`);
    return body as Body;
  }

  private killCommands(): void {
    for (const pid of this.orphans.splice(0)) killWithGroup(pid);
  }

  /** Synchronous, so that it can run as this process exits. */
  private readonly discard = (): void => {
    if (this.pid) this.orphans.push(this.pid, ...descendantsOf(this.pid));
    this.killCommands();
    this.sandbox.remove();
  };
}
