import { once } from "node:events";
import { expect, test } from "vitest";
import { serve } from "../ids/serve";
import { world } from "../support/world";

test("a client gets ids, hears of changes, and ends the server by hanging up", async () => {
  const w = world();
  const cwd = w.repo();
  const { child, client } = serve(w);
  const changes = [];
  client.onNotification("sessionId/changed", (change) => changes.push(change));

  expect(await client.sendRequest("sessionId/get", { cwd })).toBe(await w.id());
  expect(await client.sendRequest("sessionId/info", { cwd, scope: "repo" })).toMatchObject({
    id: "nvim-app",
  });
  await client.sendRequest("sessionId/subscribe", { cwd });
  await expect.poll(() => changes.at(-1)).toMatchObject({ cwd, id: "nvim-app-main" });
  w.sh("git switch -c topic", "app");
  await expect.poll(() => changes.at(-1)).toMatchObject({ id: "nvim-app-topic", previous: "nvim-app-main" });

  child.stdin.end();
  expect(await once(child, "exit")).toEqual([0, null]);
});

test("wrong parameters and too many subscriptions are refused", async () => {
  const w = world();
  const { client } = serve(w);
  for (const params of [{}, { cwd: 1 }, { cwd: "/", scop: "repo" }]) {
    await expect(client.sendRequest("sessionId/get", params)).rejects.toMatchObject({ code: -32602 });
  }
  await expect(client.sendRequest("sessionId/nope", {})).rejects.toMatchObject({ code: -32601 });
  await expect(client.sendRequest("sessionId/get", { cwd: w.path("x") })).rejects.toMatchObject({
    data: { code: "no_folder" },
  });

  const subscribe = (index) => client.sendRequest("sessionId/subscribe", { cwd: w.folder(`${index}`) });
  for (let index = 0; index < 64; index++) await subscribe(index);
  await expect(subscribe(64)).rejects.toMatchObject({ data: { code: "limit" } });
  await client.sendRequest("sessionId/unsubscribe", { cwd: w.path("0") });
  await subscribe(64);
});

const frame = (body) => `Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;

test.for([
  ["bad JSON", frame("{nope"), "not valid"],
  ["no request", frame("[1]"), "neither"],
  ["no length", "Nonsense: 1\r\n\r\n", "Content-Length"],
  ["over 1 MiB", frame(" ".repeat(1024 * 1024 + 1)), "1 MiB"],
])("a message with %s gets an error, and the next is served", ([, bad, cause]) => {
  const w = world();
  const good = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "sessionId/get", params: { cwd: w.repo() } });
  const { stdout } = w.cli(["serve"], { input: bad + frame(good) });
  expect(
    stdout
      .split(/Content-Length: \d+\r\n\r\n/)
      .slice(1)
      .map((text) => JSON.parse(text)),
  ).toMatchObject([
    { id: null, error: { message: expect.stringContaining(cause) } },
    { id: 1, result: "nvim-app-main" },
  ]);
});
