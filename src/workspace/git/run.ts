import { dirname } from "node:path";
import { GitPluginError, simpleGit } from "simple-git";
import { Failure } from "../../errors";
import { launch } from "../../launch";

/** Where to run git. `gitDir` is set only for a store that git cannot find from `cwd`. */
export interface Site {
  cwd: string;
  gitDir?: string;
}

/** Git's variables that describe the user's configuration. The others could point it at another repository. */
const KEPT = /^(?!GIT_)|^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_|VALUE_)|TEST_ASSUME_DIFFERENT_OWNER)/;

/**
 * Runs git. A failure whose message matches `expected` gives `undefined`.
 * Choose commands that always print: simple-git waits 50 ms after a silent one.
 */
export async function git(site: Site, args: string[], expected?: RegExp): Promise<string | undefined> {
  const inherited = Object.entries(process.env).filter(([name]) => KEPT.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    ...(site.gitDir && { GIT_DIR: site.gitDir }),
    // A broken repository must fail, and not be passed over for the one around it.
    GIT_CEILING_DIRECTORIES: dirname(site.cwd),
    GIT_OPTIONAL_LOCKS: "0",
    LC_ALL: "C",
  };
  try {
    return await simpleGit({
      baseDir: site.cwd,
      allowEnvironment: Object.keys(env),
      allowConfig: inherited.flatMap(([name, key]) => (name.startsWith("GIT_CONFIG_KEY_") && key ? key : [])),
      timeout: { block: launch.gitTimeoutMs, stdOut: false, stdErr: false },
      // By default a git that is killed, or fails in silence, counts as an empty answer.
      errors: (error, { exitCode }) =>
        error ?? (exitCode === 0 ? undefined : Buffer.from(`exit status ${exitCode}`)),
    })
      .env(env)
      .raw(args);
  } catch (error) {
    if (expected?.test(String(error))) return undefined;
    throw explain(error as Error, site.cwd);
  }
}

function explain(error: Error, cwd: string): Failure {
  if (error instanceof GitPluginError && error.plugin === "timeout") {
    const advice = "Try `git rev-parse HEAD` there; if it is only slow, raise timeout_ms.";
    return new Failure(
      "git_timeout",
      `git did not answer within ${launch.gitTimeoutMs} ms in ${cwd}. ${advice}`,
    );
  }
  if (error.message.includes("spawn git ENOENT")) {
    return new Failure("git_missing", "git is not on PATH. Install git 2.31 or newer.");
  }
  // Git can quote a configuration key, and `url.<base>.insteadOf` can hold a password.
  const cause = (error.message.trim().split("\n")[0] ?? "")
    .replace(/^(fatal|error): /, "")
    .replace(/\S*:\S*@/g, "…@");
  if (/^(not a git repository|invalid gitfile format)/.test(cause)) return damaged(cwd, cause);
  // Any other cause may lie outside the repository, as a typo in ~/.gitconfig does.
  const advice = cause.includes("dubious ownership") ? " If you trust it, add it to safe.directory." : "";
  return new Failure("git_refused", `git fails in ${cwd}: ${cause}.${advice}`);
}

export function damaged(cwd: string, cause: string): Failure {
  return new Failure(
    "git_refused",
    `git cannot read the repository at ${cwd}: ${cause}. Repair or remove its .git.`,
  );
}
