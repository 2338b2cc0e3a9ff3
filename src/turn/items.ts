import * as z from "zod/mini";
import type { Memory } from "./memory";
import { loadedRules } from "./rules";

const flag = z.optional(z.boolean());

/** A message of the chat, without its text. */
const message = z.object({
  /** It grows with each message that the editor sees for the first time. */
  key: z.number(),
  /** An `update` is the change in a watched buffer. */
  kind: z.enum([
    "system",
    "rules",
    "typed",
    "answer",
    "attachment",
    "update",
    "image",
    "document",
    "summary",
  ]),
  bytes: z.number(),
  /** Its entry in the Context block. */
  label: z.optional(z.string()),
  /** The files or folders that it was made from. */
  origins: z._default(z.array(z.string()), []),
  mimetype: z.optional(z.string()),
  /** CodeCompanion attaches it again with each message. */
  synced: flag,
  /** This submit added it. */
  is_new: flag,
});

/** What a chat holds at the moment of sending. */
export const contents = z.object({
  messages: z.array(message),
  memory: z.optional(z.string()),
  /** The entries of the Context block. */
  listed: z._default(z.array(z.string()), []),
  rules: z.optional(loadedRules),
  /** CodeCompanion made this turn, which goes where the one before it went. */
  is_follow_up: flag,
  /** A follow-up that was put back in the buffer, because the turn before it failed or was stopped. */
  queued: z.optional(z.string()),
  /** The chat began with a prompt from the library. */
  from_library: flag,
});
export type Contents = z.infer<typeof contents>;

/** A message that may have to go. */
export interface Item extends z.infer<typeof message> {
  /** It stands before an answer that we did not get: another adapter's, or a saved chat's. */
  answered?: boolean;
  /** It has been delivered before. */
  delivered?: boolean;
}

/** Hermes keeps none of these past its turn. */
const PASSING = ["system", "rules", "image"];

/** The messages that may have to go: those that are not delivered, and those that must go each time. */
export function itemsOf(chat: Contents, { settled = 0 }: Memory): Item[] {
  // The answers in a prompt from the library are examples, which go with it.
  const hasExamples = chat.from_library && settled === 0;
  const lastAnswer = hasExamples ? -1 : chat.messages.findLastIndex(({ kind }) => kind === "answer");
  const repeated = repeatedQuestion(chat);
  return chat.messages.flatMap((each, index) => {
    const delivered = each.key <= settled;
    if (each === repeated) return { ...each, delivered };
    if (each.kind === "answer" ? !hasExamples : delivered && !PASSING.includes(each.kind)) return [];
    return { ...each, delivered, answered: !delivered && !each.is_new && index < lastAnswer };
  });
}

/** `gr` adds no message. It means the last question again. */
export function repeatedQuestion({ messages, is_follow_up }: Contents): Item | undefined {
  const question = messages.findLast(({ kind }) => kind === "typed");
  return is_follow_up || question?.is_new ? undefined : question;
}

/** Notes that none of the chat's messages needs to go again. */
export function settle({ messages }: Contents, memory: Memory): void {
  memory.settled = messages.reduce((newest, { key }) => Math.max(newest, key), memory.settled ?? 0);
}
