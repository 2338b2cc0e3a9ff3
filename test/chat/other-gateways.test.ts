import { expect } from "vitest";
import { chat, MAIN } from "../support/steps";
import { pluginTest as test, world } from "../support/world";

/** The requests of two turns, through an adapter that CodeCompanion runs by itself. */
async function twoTurns(adapter) {
  const w = world();
  const { editor, gateway } = await chat(w, { gateway: await w.standIn(), adapter });
  await editor.do("send", "one");
  await editor.do("send", "two");
  return gateway.requests.filter(({ method }) => method === "POST");
}

const conversation = ({ body }) =>
  body.messages.filter(({ role }) => role !== "system").map(({ content }) => content);

test("LiteLLM's header gets the id, and nothing else changes", async () => {
  const [ours, plain] = [await twoTurns({ header: "x-litellm-session-id" }), await twoTurns({ header: "" })];
  expect(ours.map(({ headers }) => headers["x-litellm-session-id"])).toEqual([MAIN, MAIN]);
  expect(ours.map(conversation)).toEqual(plain.map(conversation));
});

test("OpenRouter's adapter has the id in its body too", async ({ skip }) => {
  const editor = world().editor();
  if (!(await editor.lua(`return (pcall(require, "codecompanion.adapters.http.openrouter"))`)))
    skip("it has no such adapter");
  const [{ headers, body }] = await twoTurns({ header: "x-session-id", base: "openrouter" });
  expect([headers["x-session-id"], body.session_id]).toEqual([MAIN, MAIN]);
});

test("OpenClaw gets only what is new", async () => {
  expect((await twoTurns({ header: "X-OpenClaw-Session-Key" })).map(conversation)).toEqual([
    ["one"],
    ["two"],
  ]);
});

test("Helicone gets its other two headers", async () => {
  expect((await twoTurns({ header: "Helicone-Session-Id" }))[0].headers).toMatchObject({
    "helicone-session-id": MAIN,
    "helicone-session-path": `/${MAIN}`,
    "helicone-session-name": "app",
  });
});

test("OpenClaw, which ignores letter case, never gets two ids that differ only by it", async () => {
  const w = world();
  const { editor, gateway } = await chat(w, {
    gateway: await w.standIn(),
    adapter: { header: "x-openclaw-session-key" },
  });
  await editor.do("send", "one");
  w.sh("git switch -c Main", "app");
  await editor.do("send", "two");
  expect([await editor.notice("ERROR"), gateway.turns.length]).toEqual([
    expect.stringContaining("ignores letter case"),
    1,
  ]);
});
