import { JSONParser } from "@streamparser/json";
import * as z from "zod/mini";
import type { Entry, ReadOptions, Speech, ToolCall } from "../backend";
import { type Client, parseJson, toReply } from "./client";
import { findSession, requireStore, sessionPath } from "./sessions";

/** The old engine serialises a whole conversation before it sends a byte. */
const PATIENCE_MS = 30_000;
const PAGE_SIZE = 500;

const row = z.object({
  role: z.nullish(z.string()),
  content: z.catch(
    z.nullish(z.union([z.string(), z.array(z.object({ text: z.nullish(z.string()) }))])),
    null,
  ),
  timestamp: z.catch(z.optional(z.number()), undefined),
  display_kind: z.nullish(z.string()),
  tool_call_id: z.nullish(z.string()),
  tool_calls: z.catch(
    z.array(z.object({ id: z.string(), function: z.object({ name: z.string(), arguments: z.string() }) })),
    [],
  ),
});
type Row = z.infer<typeof row>;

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
export async function* readEntries(
  client: Client,
  id: string,
  options: ReadOptions = {},
): AsyncGenerator<Entry> {
  // The last words are held back until the next row shows whether their turn finished.
  let held: Speech | undefined;
  let calls: ToolCall[] = [];
  let answered = true;

  for await (const message of readRows(client, id, options)) {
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
    if (isSpoken || speaker === "agent") answered = speaker === "agent" && message.tool_calls.length === 0;
    for (const { id, function: call } of message.tool_calls) {
      calls.push({ role: "tool", id, name: call.name, input: inputOf(call.arguments), output: "", time });
    }
  }
  if (held) yield held;
  yield* calls;
}

/** Whether the last stored row ends a turn. */
export async function endsWithAnswer(client: Client, id: string): Promise<boolean> {
  let last: Row | undefined;
  for await (const message of readRows(client, id, { last: 2 }))
    if (message.role !== "session_meta") last = message;
  return last?.role === "assistant" && last.tool_calls.length === 0;
}

/** The old engine ignores the query and sends everything. The new one sends pages, and says so. */
async function* readRows(client: Client, id: string, { last, signal }: ReadOptions): AsyncGenerator<Row> {
  for (let offset = 0; ; offset += PAGE_SIZE) {
    const query = last ? `order=latest&limit=${last}` : `order=oldest&limit=${PAGE_SIZE}&offset=${offset}`;
    let [count, isPaged] = [0, false];
    for await (const [key, value] of readValues(client, `${sessionPath(id)}/messages?${query}`, signal)) {
      if (key === "pagination") isPaged = true;
      else if (key === "session_id") await requireSameConversation(client, id, value);
      else {
        count++;
        yield client.expect({ status: 200, body: value }, row);
      }
    }
    if (last || !isPaged || count < PAGE_SIZE) return;
  }
}

async function* readValues(
  client: Client,
  path: string,
  signal?: AbortSignal,
): AsyncGenerator<[unknown, unknown]> {
  const exchange = client.exchange({
    method: "GET",
    url: client.urlOf(path),
    patienceMs: PATIENCE_MS,
    signal,
  });
  const paths = ["$.session_id", "$.pagination", "$.data.*"];
  const parser = new JSONParser({ paths, keepStack: false, stringBufferSize: 64 * 1024 });
  const values: [unknown, unknown][] = [];
  let isBroken = false;
  parser.onValue = ({ key, value }) => values.push([key, value]);
  parser.onError = () => {
    isBroken = true;
  };
  try {
    for await (const chunk of exchange) {
      if (!isBroken) parser.write(chunk);
      yield* values.splice(0);
    }
  } catch (error) {
    throw client.explain(error);
  }
  if (exchange.status === 200 && parser.isEnded) return;
  const reply = toReply(exchange.status, exchange.start);
  if (reply.code !== "session_not_found") throw client.unexpected(requireStore(client, reply));
}

/** Once a conversation has been forked, the old engine answers with the fork's messages. */
async function requireSameConversation(client: Client, id: string, answering: unknown): Promise<void> {
  if (answering === id || (await findSession(client, id))?.end_reason === "compression") return;
  throw client.failure(
    `shows a fork in place of ${id}, so its history cannot be read. Turns still reach it.`,
  );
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
