import { setImmediate as nextTurnOfLoop } from "node:timers/promises";
import { JSONParser } from "@streamparser/json";
import * as z from "zod/mini";
import type { ReadOptions } from "../backend";
import type { Body } from "../http";
import { type Client, toReply } from "./client";
import { findSession, requireStore, sessionPath } from "./sessions";

/** The old engine serialises a whole conversation before it sends a byte. */
const PATIENCE_MS = 30_000;
const PAGE_SIZE = 500;

const toolCall = z.object({
  id: z.string(),
  function: z.object({ name: z.string(), arguments: z.string() }),
});
const row = z.object({
  role: z.nullish(z.string()),
  content: z.catch(
    z.nullish(z.union([z.string(), z.array(z.object({ text: z.nullish(z.string()) }))])),
    null,
  ),
  timestamp: z.catch(z.optional(z.number()), undefined),
  display_kind: z.nullish(z.string()),
  tool_call_id: z.nullish(z.string()),
  tool_calls: z.catch(z.nullish(z.array(toolCall)), null),
});
export type Row = z.infer<typeof row>;

/** Whether the last stored row ends a turn. */
export async function endsWithAnswer(client: Client, id: string): Promise<boolean> {
  let last: Row | undefined;
  for await (const message of readRows(client, id, { last: 2 }))
    if (message.role !== "session_meta") last = message;
  return last?.role === "assistant" && !last.tool_calls?.length;
}

/** The old engine ignores the query and sends everything. The new one sends pages, and says so. */
export async function* readRows(
  client: Client,
  id: string,
  { last, signal }: ReadOptions = {},
  firstPage?: Body,
): AsyncGenerator<Row> {
  for (let offset = 0; ; offset += PAGE_SIZE) {
    const request = {
      method: "GET",
      url: client.urlOf(pathOf(id, offset, last)),
      patienceMs: PATIENCE_MS,
      signal,
    };
    let [count, isPaged] = [0, false];
    for await (const [key, value] of readValues(
      client,
      (offset === 0 && firstPage) || client.exchange(request),
    )) {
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

export async function* readRowsOfEach(client: Client, ids: string[]): AsyncGenerator<AsyncGenerator<Row>> {
  const batch = client.batch(
    ids.map((id) => pathOf(id, 0)),
    PATIENCE_MS,
  );
  try {
    for (const id of ids) yield readRows(client, id, {}, batch.next());
  } finally {
    await batch.close();
  }
}

function pathOf(id: string, offset: number, last?: number): string {
  const query = last ? `order=latest&limit=${last}` : `order=oldest&limit=${PAGE_SIZE}&offset=${offset}`;
  return `${sessionPath(id)}/messages?${query}`;
}

async function* readValues(client: Client, body: Body): AsyncGenerator<[unknown, unknown]> {
  const paths = ["$.session_id", "$.pagination", "$.data.*"];
  const parser = new JSONParser({ paths, keepStack: false, stringBufferSize: 64 * 1024 });
  const values: [unknown, unknown][] = [];
  let isBroken = false;
  parser.onValue = ({ key, value }) => values.push([key, value]);
  parser.onError = () => {
    isBroken = true;
  };
  try {
    for await (const chunk of body) {
      if (!isBroken) parser.write(chunk);
      yield* values.splice(0);
      // A large reply must not keep requests for an id waiting.
      await nextTurnOfLoop();
    }
  } catch (error) {
    throw client.explain(error);
  }
  if (body.status === 200 && parser.isEnded) return;
  const reply = toReply(body.status, body.start);
  if (reply.code !== "session_not_found") throw client.unexpected(requireStore(client, reply));
}

/** Once a conversation has been forked, the old engine answers with the fork's messages. */
async function requireSameConversation(client: Client, id: string, answering: unknown): Promise<void> {
  if (answering === id || (await findSession(client, id))?.end_reason === "compression") return;
  throw client.failure(
    `shows a fork in place of ${id}, so its history cannot be read. Turns still reach it.`,
  );
}
