import * as z from "zod/mini";
import english from "zod/v4/locales/en.js";
import { Failure } from "../errors";
import type { Evidence } from "../workspace/cache/evidence";

z.config(english());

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
  notify(event: string, data: object): void;
  /** Only an editor can answer questions. */
  ask?(question: string, data: object): Promise<unknown>;
  /** Fires when the caller cancels this call. */
  signal?: AbortSignal;
  /** Collects what the answer rests on, for a caller that wants to keep it. */
  evidence?: Evidence;
}
