import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ownFolder } from "./launch";

export type Code =
  | "bad_params"
  | "no_folder"
  | "git_missing"
  | "git_timeout"
  | "git_refused"
  | "bad_remote"
  | "registry_damaged"
  | "registry_newer"
  | "registry_unusable"
  | "limit"
  | "not_found"
  | "gateway"
  | "no_store"
  | "not_stopped"
  | "editor"
  | "refused"
  | "agent"
  | "outdated_build"
  | "internal";

/** A word for programs and a sentence for people: the cause, then the cure. */
export class Failure extends Error {
  constructor(
    readonly code: Code,
    message: string,
  ) {
    super(message);
  }
}

export interface Problem {
  code: Code;
  message: string;
}

const MAX_LOG_BYTES = 256 * 1024;

/** Any other error than a `Failure` is a fault of ours, and is logged. */
export function toProblem(error: unknown): Problem {
  if (error instanceof Failure) return { code: error.code, message: error.message };
  // A call that was cancelled is no fault.
  if (error instanceof Error && error.name !== "AbortError") logStack(error);
  return {
    code: "internal",
    message: `An internal error occurred (${error}). \`:checkhealth session-id\` names its log.`,
  };
}

export function errorLog(): string {
  return join(ownFolder("XDG_STATE_HOME", ".local/state"), "errors.log");
}

/** The error's message is left out, because it can quote a key or the user's text. */
function logStack({ name, message, stack = "" }: Error): void {
  const frames = stack.slice(stack.indexOf(message) + message.length).match(/^ {4}at .*/gm) ?? [];
  try {
    mkdirSync(dirname(errorLog()), { recursive: true, mode: 0o700 });
    const isFull = (statSync(errorLog(), { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES;
    const entry = [`${new Date().toISOString()} ${name}`, ...frames, ""].join("\n");
    writeFileSync(errorLog(), entry, { flag: isFull ? "w" : "a", mode: 0o600 });
  } catch {
    // The error itself still reaches the user.
  }
}

/** The system's word for an error, such as `ENOENT`. */
export function errno(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? String(error);
}
