import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import type { BackendName } from "../../registry/bindings";
import type { Introduction } from "./protocol";

/** What an agent does that its capabilities do not say. An unknown agent is trusted with none of it. */
export interface Traits {
  label: string;
  /** The name of its adapter, unless the user gives another. */
  adapter?: string;
  /** The variable that names its home, and the home without it, below the user's own. */
  home?: { variable: string; standard: string };
  /** A loaded session works in the directory that the load names. */
  moves?: boolean;
  /** `session/close` lets go of a session at once, so that one process can switch. */
  closes?: boolean;
  /** A load does no harm to a session that another process has open. */
  readsSafely?: boolean;
  /** A cancel can leave a session unusable until the process restarts. */
  restartsAfterCancel?: boolean;
  /** It drops a message that is stopped before any tool has run. */
  forgetsStopped?: boolean;
  /** The terminal client's command, which takes a session's id. */
  resume?: string;
}

/** By `agentInfo.name`. */
const KNOWN: Record<string, Traits> = {
  "@agentclientprotocol/claude-agent-acp": {
    label: "Claude Code",
    adapter: "claude_code",
    home: { variable: "CLAUDE_CONFIG_DIR", standard: ".claude" },
    moves: true,
    closes: true,
    readsSafely: true,
    resume: "claude --resume",
  },
  "@agentclientprotocol/codex-acp": {
    label: "Codex",
    adapter: "codex",
    home: { variable: "CODEX_HOME", standard: ".codex" },
    moves: true,
    resume: "codex resume",
  },
  OpenCode: {
    label: "opencode",
    adapter: "opencode",
    home: { variable: "XDG_DATA_HOME", standard: ".local/share" },
    closes: true,
    readsSafely: true,
    resume: "opencode --session",
  },
  "gemini-cli": {
    label: "Gemini",
    adapter: "gemini_cli",
    home: { variable: "GEMINI_CLI_HOME", standard: "." },
    forgetsStopped: true,
    resume: "gemini --resume",
  },
  "hermes-agent": {
    label: "Hermes",
    adapter: "hermes_acp",
    home: { variable: "HERMES_HOME", standard: ".hermes" },
    moves: true,
    restartsAfterCancel: true,
    resume: "hermes --resume",
  },
};

export const HOME_VARIABLES = Object.values(KNOWN).flatMap(({ home }) => home?.variable ?? []);

/** An agent in one of its homes. */
export interface Profile extends BackendName, Traits {
  can: Record<"load" | "list" | "close" | "fork", boolean>;
}

export function traitsOf(name: string): Traits {
  const current = name.replace(/^@zed-industries\//, "@agentclientprotocol/");
  const traits = Object.hasOwn(KNOWN, current) ? KNOWN[current] : undefined;
  if (!traits) return { label: name };
  // The packages' older releases, under another scope, behave differently.
  return current === name ? traits : { ...traits, moves: false, closes: false, readsSafely: false };
}

export function stockAgent(adapter: string): string | undefined {
  return Object.keys(KNOWN).find((name) => KNOWN[name]?.adapter === adapter);
}

/** The environment that makes an agent use another of its homes. */
export function withHome(
  env: NodeJS.ProcessEnv,
  other?: { name: string; address: string },
): NodeJS.ProcessEnv {
  const variable = other && traitsOf(other.name).home?.variable;
  if (!other || !variable) return env;
  // Claude Code keeps its login elsewhere once the variable is set, even to the standard folder.
  const { [variable]: _, ...without } = env;
  return homeOf(other.name, without) === other.address ? without : { ...env, [variable]: other.address };
}

export function homeOf(name: string, env: NodeJS.ProcessEnv): string {
  const { home } = traitsOf(name);
  const user = env.HOME ?? homedir();
  const path = home ? env[home.variable] || home.standard : ".";
  return realPath(resolve(user, path.replace(/^~\//, "")));
}

export function profileOf(introduction: Introduction, command: string[], env: NodeJS.ProcessEnv): Profile {
  const name = introduction.agentInfo?.name ?? basename(command[0] ?? "");
  const { loadSession = false, sessionCapabilities: has } = introduction.agentCapabilities ?? {};
  const can = { load: loadSession, list: !!has?.list, close: !!has?.close, fork: !!has?.fork };
  return { ...traitsOf(name), kind: "agent", name, address: homeOf(name, env), can };
}

/** A home has the same path before and after the agent makes it. */
function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}
