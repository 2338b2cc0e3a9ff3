import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { join, resolve } from "node:path";
import { attach, type NeovimClient } from "neovim";
import type { Sandbox } from "./sandbox";

/** A folder with checkouts of codecompanion.nvim, plenary.nvim and lualine.nvim, which no registry has. */
export const PLUGINS = process.env.SESSION_ID_PLUGINS && resolve(process.env.SESSION_ID_PLUGINS);

export interface EditorOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  /** The copy of the plugin to load, or none. */
  plugin?: string | false;
}

const silent = () => {};
const logger = { level: "error", info: silent, warn: silent, error: silent, debug: silent };

/** A real headless Neovim. `driver.lua` gives it the global `user`, which does what a person would. */
export class Editor {
  readonly process: ChildProcess;
  readonly nvim: NeovimClient;

  constructor(
    program: string,
    sandbox: Sandbox,
    { cwd = "", env, plugin = resolve(".") }: EditorOptions = {},
  ) {
    const others = PLUGINS
      ? ["codecompanion", "plenary", "lualine", "codecompanion-history"].map((name) =>
          join(PLUGINS, `${name}.nvim`),
        )
      : [];
    const args = ["--embed", "--headless", "-n", "-i", "NONE", "-u", resolve("test/support/rig/driver.lua")];
    this.process = spawn(program, args, {
      cwd: sandbox.path(cwd),
      env: {
        ...sandbox.env,
        PWD: sandbox.path(cwd),
        RIG_PLUGINS: [plugin || [], others].flat().join(","),
        SESSION_ID_PRELOAD: process.env.SESSION_ID_PRELOAD,
        ...env,
      },
    });
    this.nvim = attach({ proc: this.process, options: { logger: logger as never } });
  }

  lua<T = unknown>(code: string, ...args: unknown[]): Promise<T> {
    return this.nvim.lua(code, args as never) as Promise<T>;
  }

  /** Calls a function of `user`. */
  do<T = unknown>(action: string, ...args: unknown[]): Promise<T> {
    return this.lua(`return user.${action}(...)`, ...args);
  }

  async quit(): Promise<void> {
    if (this.process.exitCode !== null || this.process.signalCode !== null) return;
    this.process.kill("SIGKILL");
    await once(this.process, "exit");
  }
}
