import * as z from "zod/mini";
import english from "zod/v4/locales/en.js";
import type { Evidence } from "./cache/evidence";
import { Failure } from "./errors";

z.config(english());

const MAX_PREFIX = 64;

export const options = {
  prefix: z._default(
    z
      .string()
      .check(
        z.minLength(1, "must not be empty"),
        z.maxLength(MAX_PREFIX, `over ${MAX_PREFIX} characters leaves no room for the id`),
      ),
    "nvim",
  ),
  scope: z._default(z.enum(["branch", "repo", "checkout"]), "branch"),
  unique: z._default(z.boolean(), false),
};

export const query = z.strictObject({ cwd: z.string().check(z.maxLength(4096)), ...options });

/** A directory, and the options that shape its id. */
export type Query = z.infer<typeof query>;

/** Any id that Hermes takes, less those that CodeCompanion would expand as `${variable}`. */
export const storedId = z
  .string()
  .check(
    z.regex(/^(?![A-Za-z]:|\s|.*(\.\.|\$\{|\s$))[^\p{Cc}/\\]{1,256}$/u, "not an id that Hermes accepts"),
  );

/** Makes an entry of the method table: `run`, behind a check of its parameters. */
export function method<Schema extends z.ZodMiniType, Result>(
  schema: Schema,
  run: (params: z.infer<Schema>, caller: Caller) => Result | Promise<Result>,
): (params: unknown, caller: Caller) => Promise<Result> {
  return async (params, caller) => {
    const parsed = schema.safeParse(params);
    if (parsed.success) return run(parsed.data, caller);
    const issues = parsed.error.issues.map(
      ({ path, message }) => `${path.join(".") || "parameters"}: ${message}`,
    );
    throw new Failure("bad_params", issues.join("; "));
  };
}

/** The way back to whoever called a method. */
export interface Caller {
  notify(event: "changed" | "progress", data: object): void;
  /** Collects what the answer rests on, for a caller that wants to keep it. */
  evidence?: Evidence;
}
