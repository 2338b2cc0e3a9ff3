import { execFile, spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { test as base, expect, inject, onTestFinished } from "vitest";
import { Editor, PLUGINS } from "./rig/editor";
import { Front } from "./rig/front";
import { Hermes } from "./rig/hermes";
import { ForwardProxy } from "./rig/proxy";
import { Sandbox } from "./rig/sandbox";
import { StandIn } from "./rig/stand-in";
import { sharedHermes } from "./shared-hermes";

export const U = "https://example.org/team/app.git";
export const CLI = resolve("bin/nvim-session-id.cjs");
export const suffixed = (plain) => expect.stringMatching(new RegExp(`^${plain}-[0-9a-f]{8}$`));

class TestEditor extends Editor {
  setup(options) {
    return this.lua(`require("session-id").setup(...)`, options);
  }

  /** `{ id }` or `{ problem }`. */
  ask(where) {
    return this.lua(
      `local id, problem = require("session-id").get(...) return { id = id, problem = problem }`,
      ...(where ? [where] : []),
    );
  }

  async get(where) {
    const { id, problem } = await this.ask(where);
    if (!id) throw new Error(problem);
    return id;
  }

  status() {
    return this.lua(`return require("session-id").status()`);
  }

  command(line) {
    return this.lua("vim.cmd(...)", line);
  }

  /** Collects notices until there is one. */
  async notice(level = "INFO") {
    const seen = [];
    await expect.poll(async () => seen.push(...(await this.do("read_notices", level)))).toBeGreaterThan(0);
    return seen.join("\n");
  }

  companionPid() {
    return this.do("companion_pid");
  }
}

/** A sandbox, and the programs that a test starts in it. All of them end with the test. */
export class World extends Sandbox {
  cleanups = [];

  editor(options) {
    const editor = new TestEditor(inject("nvim"), this, options);
    this.cleanups.push(() => editor.quit());
    return editor;
  }

  /** A real Hermes with no conversations. Any option, such as `own: true`, starts one for this test alone. */
  async hermes(options) {
    if (!options) {
      this.shared ??= sharedHermes();
      return this.shared;
    }
    return this.start(new Hermes(inject("hermes"), options));
  }

  /** Plays Hermes 0.22, and fails on demand. */
  standIn() {
    return this.start(new StandIn());
  }

  /** A reverse proxy before either gateway. */
  front(gateway, options) {
    return this.start(new Front(gateway, mkdtempSync(this.path("front-")), options));
  }

  /** A forward proxy: `"http"` or `"socks"`. */
  proxy(kind) {
    return this.start(new ForwardProxy(kind));
  }

  /** Starts a server, and stops it when the test ends. */
  start(server) {
    this.cleanups.push(() => server.stop());
    return server.start();
  }

  /** The id of a folder, from one editor that lives as long as the test. */
  id(folder = "app") {
    return this.main.get({ cwd: this.path(folder) });
  }

  async problem(folder = "app") {
    const { id, problem } = await this.main.ask({ cwd: this.path(folder) });
    expect(id).toBeUndefined();
    return problem;
  }

  info(folder = "app") {
    return this.main.lua(`return require("session-id").info(...)`, { cwd: this.path(folder) });
  }

  get main() {
    this.first ??= this.editor();
    return this.first;
  }

  /** Runs a script in `app`, then gives the id of `folder`. */
  after(script, folder = "app") {
    this.sh(script, "app");
    return this.id(folder);
  }

  cli(args = [], { cwd = "app", env = {}, input = "" } = {}) {
    const options = { cwd: this.path(cwd), env: { ...this.env, ...env }, input, encoding: "utf8" };
    return spawnSync(process.execPath, [CLI, ...args], options);
  }

  cliAsync(args) {
    return promisify(execFile)(process.execPath, [CLI, ...args], { env: this.env });
  }

  useNewGit(skip) {
    if (!inject("newGit")) skip("needs git 2.45 or newer");
    this.env.PATH = `${dirname(inject("newGit"))}:${this.env.PATH}`;
  }

  /** A PATH on which `name` is a shell script. */
  fake(name, script) {
    return `${dirname(this.write(`fakes/${name}`, `#!/bin/sh\n${script}\n`, 0o755))}:${this.env.PATH}`;
  }

  /** Every file below a folder, with its contents. */
  files(folder = this.registry) {
    const entries = existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : [];
    const paths = entries
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name));
    return Object.fromEntries(paths.map((path) => [path, readFileSync(path, "latin1")]));
  }
}

export function world() {
  const made = new World();
  onTestFinished(async () => {
    await Promise.all(made.cleanups.map((cleanup) => cleanup()));
    made.remove();
  });
  return made;
}

export function isAlive(pid) {
  const state = spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout.trim();
  return state !== "" && !state.startsWith("Z");
}

/** A test that needs the real CodeCompanion, plenary and lualine. */
export const pluginTest = base.skipIf(!PLUGINS);

/** A test that needs the real Hermes. */
export const hermesTest = base.skipIf(!inject("hermes"));

/** A test that needs the real Hermes and the real CodeCompanion. */
export const chatTest = base.skipIf(!inject("hermes") || !PLUGINS);
