import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";

/** A scratch folder with a home, a git identity and a registry of its own. */
export class Sandbox {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "session-id-")));
  readonly registry = this.path("state/session-id.nvim");
  readonly env: NodeJS.ProcessEnv = {
    PATH: process.env.PATH,
    LANG: "C.UTF-8",
    HOME: this.folder("user"),
    XDG_STATE_HOME: this.path("state"),
    GIT_CONFIG_NOSYSTEM: "1",
  };

  constructor() {
    const settings = "[user]\nname = test\nemail = test@example.org\n[init]\ndefaultBranch = main\n";
    this.write("user/.gitconfig", `${settings}[protocol "file"]\nallow = always\n`);
  }

  path(name = ""): string {
    return resolve(this.root, name);
  }

  folder(name: string): string {
    mkdirSync(this.path(name), { recursive: true });
    return this.path(name);
  }

  write(name: string, content: string | Buffer, mode?: number): string {
    this.folder(dirname(name));
    writeFileSync(this.path(name), content, { mode });
    return this.path(name);
  }

  /** Runs a shell script in a folder of the sandbox. */
  sh(script: string, cwd = ""): string {
    const options = { cwd: this.path(cwd), env: this.env, stdio: "pipe", encoding: "utf8" } as const;
    return execFileSync("sh", ["-ec", script], options).trim();
  }

  /** A repository on `main`, with one commit. */
  repo(name = "app", origin?: string): string {
    const path = this.folder(name);
    this.sh("git init -q; git commit -q --allow-empty -m first", name);
    if (origin) execFileSync("git", ["remote", "add", "origin", origin], { cwd: path, env: this.env });
    return path;
  }

  remove(): void {
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
