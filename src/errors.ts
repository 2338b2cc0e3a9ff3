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

export function toProblem(error: unknown): Problem {
  return error instanceof Failure
    ? { code: error.code, message: error.message }
    : { code: "internal", message: String(error) };
}

/** The system's word for an error, such as `ENOENT`. */
export function errno(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? String(error);
}
