import { fileURLToPath } from "node:url";
import * as z from "zod/mini";
import type { Block } from "../backends/acp/protocol";
import { item } from "../turn/choose";
import { loadedRules } from "../turn/rules";
import { chatPlace, parse } from "./target";

/** The editor's prompt is one empty block, with all of this under `session-id` in its `_meta`. */
const fromEditor = z.object({
  turn: z.optional(z.number()),
  place: z.optional(chatPlace),
  /** Each has the block that the stock adapter would send for it, if any. */
  items: z.array(z.extend(item, { block: z.optional(z.custom<Block>()) })),
  listed: z._default(z.array(z.string()), []),
  rules: z.optional(loadedRules),
  rule_texts: z._default(z.array(z.string()), []),
  memory: z.optional(z.string()),
  cause: z.optional(z.string()),
});

export type Submission = z.infer<typeof fromEditor> & {
  /** Set for any other client, whose blocks go exactly as they came. */
  verbatim?: boolean;
};
export type Part = Submission["items"][number];

export function submissionOf(prompt: Block[] = []): Submission {
  const ours = prompt[0]?._meta?.["session-id"];
  if (ours) return parse(fromEditor, ours);
  const items = prompt.map((block, key): Part => {
    const link = block.uri ?? block.resource?.uri;
    const origins = link?.startsWith("file:///") ? [fileURLToPath(link)] : [];
    return { key, kind: link ? "attachment" : "typed", bytes: 0, origins, block };
  });
  return { items, listed: [], rule_texts: [], verbatim: true };
}
