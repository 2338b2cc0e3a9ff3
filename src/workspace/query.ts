import * as z from "zod/mini";

const MAX_PREFIX = 64;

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
  scope: z._default(z.enum(["branch", "repo", "checkout"]), "branch"),
  unique: z._default(z.boolean(), false),
};

export const query = z.strictObject({ cwd: z.string().check(z.maxLength(4096)), ...options });

/** A directory, and the options that shape its id. */
export type Query = z.infer<typeof query>;
