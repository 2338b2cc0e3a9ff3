import * as z from "zod/mini";
import type { Entry, Speech, ToolCall } from "../backend";
import { parseJson } from "./client";
import type { Row } from "./rows";

const toolResult = z.object({
  output: z.nullish(z.string()),
  error: z.optional(z.unknown()),
  exit_code: z.nullish(z.number()),
  status: z.optional(z.unknown()),
  success: z.optional(z.boolean()),
});

/** Hermes stores these as ordinary messages, though nobody said them. */
const NOTES = {
  user: /^(\[CONTEXT COMPACTION|\[System: |You've reached the maximum number of tool-calling iterations)/,
  agent: /^(\[CONTEXT COMPACTION|\(empty\)$)/,
};
const INTERRUPTED = /^Operation interrupted[.: ]/;
const MESSAGE_IN_SUMMARY = /^\[PRIOR CONTEXT.*\n([\s\S]*?)\s*\[END OF PRIOR CONTEXT/;

/** A conversation's entries, as they arrive. Only a few are in memory at a time. */
export async function* toEntries(rows: AsyncIterable<Row>): AsyncGenerator<Entry> {
  // The last words are held back until the next row shows whether their turn finished.
  let held: Speech | undefined;
  let calls: ToolCall[] = [];
  let answered = true;

  for await (const message of rows) {
    const { role, timestamp: time } = message;
    if (role === "tool") {
      const call = calls.find((each) => each.id === message.tool_call_id);
      if (call) Object.assign(call, resultOf(textOf(message)));
    }
    if ((role !== "user" && role !== "assistant") || message.display_kind === "hidden") continue;

    const speaker = role === "user" ? "user" : "agent";
    const whole = textOf(message);
    const text = MESSAGE_IN_SUMMARY.exec(whole)?.[1] ?? whole;
    const interrupted = speaker === "agent" && INTERRUPTED.test(text);
    const isSpoken = text.trim() !== "" && !interrupted && !NOTES[speaker].test(text);
    if (held && (interrupted || (isSpoken && speaker === "user" && !answered))) held.cutOff = true;
    if (isSpoken) {
      if (held) yield held;
      yield* calls;
      [held, calls] = [{ role: speaker, text, time }, []];
    }
    if (isSpoken || speaker === "agent") answered = speaker === "agent" && !message.tool_calls?.length;
    for (const { id, function: call } of message.tool_calls ?? []) {
      calls.push({ role: "tool", id, name: call.name, input: inputOf(call.arguments), output: "", time });
    }
  }
  if (held) yield held;
  yield* calls;
}

function textOf({ content }: Row): string {
  return Array.isArray(content) ? content.map(({ text }) => text ?? "[image]").join("\n") : (content ?? "");
}

function inputOf(json: string): string {
  return z.object({ command: z.string() }).safeParse(parseJson(json)).data?.command ?? json;
}

function resultOf(stored: string): Pick<ToolCall, "output" | "outcome"> {
  // Hermes can append advice for the model to a tool's JSON.
  const result = toolResult.safeParse(parseJson(stored) ?? parseJson(stored.split("\n", 1)[0] ?? "")).data;
  if (!result) return { output: stored };
  const { output, error, exit_code, status, success } = result;
  const said = typeof output === "string" ? [output, error].filter(Boolean).join("\n") : stored;
  if (status === "pending_approval" || String(error).includes("Asking the user for approval")) {
    return { output: said, outcome: "needs_approval" };
  }
  return { output: said, outcome: error || exit_code || success === false ? "failed" : "completed" };
}
