import * as z from "zod/mini";
import type { Binding } from "../../registry/records";

const details = z.partial(
  z.object({
    /** Where the session works, and the root of that checkout. */
    cwd: z.string(),
    root: z.string(),
    /** The mode and options that a new chat gets back. */
    settings: z.record(z.string(), z.union([z.string(), z.boolean()])),
    /** The sessions that this one replaced, newest first. */
    earlier: z.array(z.string()),
    /** Unix seconds. */
    usedAt: z.number(),
    /** The name of the adapter that it was last used through. */
    adapter: z.string(),
  }),
);

/** What an agent's binding keeps beside the session's id. */
export type Details = z.infer<typeof details>;

export function detailsOf(binding?: Binding): Details {
  return details.safeParse(binding?.details).data ?? {};
}
