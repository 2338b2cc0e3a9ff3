import * as z from "zod/mini";
import shared from "../../lua/session-id/shared.json";

const MAX_PREFIX = shared.max_prefix;

const options = {
  prefix: z._default(
    z
      .string()
      .check(
        z.minLength(1, "must not be empty"),
        z.maxLength(MAX_PREFIX, `over ${MAX_PREFIX} characters leaves no room for the id`),
      ),
    "nvim",
  ),
  scope: z._default(z.enum(shared.scopes), "branch"),
  unique: z._default(z.boolean(), false),
};

export const query = z.strictObject({ cwd: z.string().check(z.maxLength(4096)), ...options });

/** A directory, and the options that shape its id. */
export type Query = z.infer<typeof query>;
