import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { expect } from "vitest";

/** A chat turn, and the frames of its reply so far. */
class Stream {
  /** `{ event, data }`, where only Hermes's own events have a name. */
  frames = [];
  isComplete = false;

  constructor(response, abort) {
    this.hangUp = () => abort.abort();
    // A hang-up or a crash leaves `isComplete` false.
    this.ended = this.read(response).catch(() => {});
  }

  async read(response) {
    let event: string | undefined;
    for await (const line of createInterface(Readable.fromWeb(response.body))) {
      if (line === "data: [DONE]") this.isComplete = true;
      else if (line.startsWith("data: ")) this.frames.push({ event, data: JSON.parse(line.slice(6)) });
      event = line.startsWith("event: ") ? line.slice(7) : undefined;
    }
  }

  /** The data of the frames with that name, or of the plain chunks. */
  events(name) {
    return this.frames.filter(({ event }) => event === name).map(({ data }) => data);
  }

  joined(field) {
    return this.events()
      .map(({ choices }) => choices[0].delta[field] ?? "")
      .join("");
  }

  get text() {
    return this.joined("content");
  }

  get ending() {
    const { choices, error } = this.events().at(-1);
    return { reason: choices[0].finish_reason, error: error?.message };
  }

  get runId() {
    return this.events()[0].id;
  }

  hasSaid(text) {
    return expect.poll(() => this.text, { timeout: 30_000 }).toContain(text);
  }
}

/** Posts a turn: one user message's content, or `{ messages }`. */
export function post(gateway, id, content, { headers, signal, prefix = "" } = {}) {
  return fetch(`${gateway.url}${prefix}/v1/chat/completions`, {
    method: "POST",
    headers: {
      Authorization: `Bearer ${gateway.key}`,
      Connection: "close",
      ...(id && { "X-Hermes-Session-Id": id }),
      ...headers,
    },
    body: JSON.stringify({
      model: "hermes-agent",
      stream: true,
      messages: content.messages ?? [{ role: "user", content }],
    }),
    signal,
  });
}

export async function begin(gateway, id, content, options) {
  const abort = new AbortController();
  const response = await post(gateway, id, content, { ...options, signal: abort.signal });
  expect(response.status).toBe(200);
  return new Stream(response, abort);
}

export async function ask(gateway, id, content, options) {
  const stream = await begin(gateway, id, content, options);
  await stream.ended;
  return stream;
}
