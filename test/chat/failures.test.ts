import { describe, expect } from "vitest";
import { texts } from "../support/steps";
import { SETUPS, suffixed, pluginTest as test, world } from "../support/world";

const posts = (gateway) => gateway.requests.filter(({ path }) => path.endsWith("/completions"));
const refusal = (message) => JSON.stringify({ error: { message } });

/** Answers chat turns in the gateway's place. */
function breakTurns(gateway, answer) {
  gateway.fault = ({ path }, response) => path.endsWith("/completions") && answer(response);
}

describe.for(SETUPS.slice(0, 2))("$name on the $engine engine", (setup) => {
  test.for([
    [401, refusal("no"), /Not sent.*refused the key/],
    [429, refusal("Too many turns"), /Not sent.*429: Too many turns/],
    [500, refusal("Crashed"), /500: Crashed.*may have the turn already/],
    [502, "<html>\nBad gateway</html>", /502 with something other than a Hermes reply/],
    [200, "<html>\nSign in</html>", /200 with something other than a Hermes reply/],
  ])("after a %i, sending again delivers the text and its attachment once", async ([status, body, cause]) => {
    const w = world();
    const { editor, gateway } = await w.chat({ ...setup, open: false });
    await editor.command(`edit ${w.write("app/a.txt", "the file's text")}`);
    w.write("app/AGENTS.md", "the rules");
    await editor.do("open_chat");
    breakTurns(gateway, (response) => response.writeHead(status).end(body));
    await editor.do("send", "#{buffer} Why?");
    expect(await editor.do("read_notices")).toEqual([expect.stringMatching(cause)]);
    expect(posts(gateway)).toHaveLength(1);

    gateway.fault = undefined;
    await editor.do("send", "Tell me.");
    await editor.do("send", "Thanks");
    expect(
      texts(gateway).map((text) => text.match(/the rules|the file's text|Why\?|Tell me|Thanks/g)),
    ).toEqual([["the rules", "the file's text", "Why?", "Tell me"], ["Thanks"]]);
  });

  test("a gateway that is down loses nothing", async () => {
    const { editor, gateway } = await world().chat(setup);
    await editor.do("send", "one");
    await gateway.stop();
    await editor.do("send", "two");
    expect(await editor.do("read_notices")).toEqual([expect.stringMatching(/Not sent.*cannot be reached/)]);
    await gateway.start();
    await editor.do("send");
    expect(texts(gateway)).toEqual(["one", "two"]);
  });

  test.for([
    ["an error", (run) => run.finish("Out of credit"), "Out of credit"],
    [
      "a hang-up",
      (run) => new Promise((done) => run.response.write("\n", () => done(run.response.destroy()))),
      "hung up",
    ],
  ])("%s inside a stream is shown, half an answer stays, and nothing goes twice", async ([, fail, cause]) => {
    const { editor, gateway } = await world().chat(setup);
    gateway.script.push((run) => {
      run.say("Half an answer\n```lua\nlocal");
      return fail(run);
    });
    await editor.do("send", "one");
    expect(await editor.do("read_notices")).toEqual([expect.stringContaining(cause)]);
    await editor.do("send", "two");
    expect(await editor.do("screen")).toContain("Half an answer");
    expect(texts(gateway)).toEqual(["one", "two"]);
  });

  test("an error before any text does not send the question again", async () => {
    const { editor, gateway } = await world().chat(setup);
    gateway.script.push((run) => run.finish("No model"));
    await editor.do("send", "one");
    await editor.do("send", "two");
    expect(texts(gateway)).toEqual(["one", "two"]);
  });
});

test("a key follows no redirect, and is on no command line of the companion or in any file", async () => {
  const w = world();
  const [gateway, elsewhere] = [await w.gateway(), await w.gateway()];
  gateway.fault = ({ path }, response) => response.writeHead(307, { Location: elsewhere.url + path }).end();
  const { editor } = await w.chat({ gateway });
  await editor.do("send", "one");
  expect(await editor.notice("ERROR")).toMatch(/Not sent/);
  expect(elsewhere.requests).toEqual([]);

  gateway.fault = undefined;
  await editor.do("send");
  expect(texts(gateway)).toEqual(["one"]);
  expect(w.sh(`ps -o args= -p ${await editor.companionPid()}`)).not.toContain(gateway.key);
  expect(JSON.stringify(w.files())).not.toContain(gateway.key);
});

test("a key that the gateway quotes is not shown or logged", async () => {
  const w = world();
  const gateway = await w.gateway();
  gateway.fault = (_, response) => response.writeHead(400).end(refusal(`Bad header: Bearer ${gateway.key}`));
  const { editor } = await w.chat({ gateway });
  await editor.do("send", "one");
  const seen = JSON.stringify([
    await editor.do("read_notices"),
    await editor.do("screen"),
    w.files(w.path("state")),
  ]);
  expect(seen).toContain("Bad header");
  expect(seen).not.toContain(gateway.key);
});

test("a turn past the limit is refused before it is sent", async () => {
  const w = world();
  const { editor, gateway } = await w.chat({ open: false });
  await editor.command(`edit ${w.write("app/big.txt", `${"x".repeat(999)}\n`.repeat(10_000))}`);
  await editor.do("open_chat");
  await editor.do("send", "#{buffer} Why?");
  expect(await editor.notice("ERROR")).toMatch(/Not sent. The turn is 10\d{6} bytes.*10000000/);
  expect(posts(gateway)).toEqual([]);
  expect(await editor.do("screen")).toMatch(/Why\?\s*$/);
});

test.for(["Look:\n\n## Plan\n\nsecond half", "> quoted\n\nWhy?"])(
  "the user hears that %j would lose text",
  async (text) => {
    const { editor, gateway } = await world().chat();
    await editor.do("send", text);
    expect(await editor.notice("ERROR")).toMatch(/would drop your text from “(## Plan|> quoted)”/);
    expect(gateway.turns).toEqual([]);
    await editor.do("send");
    expect(gateway.turns).toHaveLength(1);
  },
);

test.for([
  "text\n\n### Part\n\n- a\n- b\n\n1. c",
  "Why?\n\n```md\n## Me\n> Context:\n```\n\n> a later quotation\n\n| a | b |\n| - | - |\n\n---\n\nend",
  `100% of \${api_key} and $HOME\\n 語`,
])("ordinary Markdown goes as typed: %j", async (text) => {
  const { editor, gateway } = await world().chat();
  await editor.do("send", text);
  expect([await editor.do("read_notices"), texts(gateway)]).toEqual([[], [text]]);
});

test("an id that is deleted during a chat gives way to the next", async () => {
  const { editor, gateway } = await world().chat();
  await editor.do("send", "one");
  gateway.store.delete("nvim-app-main");
  await editor.do("send", "two");
  expect(await editor.notice()).toMatch(/Send again to begin[\s\S]*has deleted this conversation/);
  await editor.do("send");
  expect(gateway.turns[1]).toMatchObject({ id: suffixed("nvim-app-main"), text: "two" });
});

test("a gateway with no /api/sessions still takes turns", async () => {
  const w = world();
  const gateway = await w.gateway();
  gateway.fault = ({ path }, response) =>
    path.startsWith("/api") && response.writeHead(404).end("404: Not Found");
  const { editor } = await w.chat({ gateway });
  expect(await editor.notice()).toContain("has no /api/sessions");
  await editor.do("send", "one");
  await editor.do("send", "two");
  expect([texts(gateway), await editor.do("read_notices")]).toEqual([["one", "two"], []]);
});

test("a gateway that never answers a reservation leaves the local claim standing", async () => {
  const w = world();
  const gateway = await w.gateway();
  gateway.fault = ({ path }) => path.startsWith("/api");
  const { editor } = await w.chat({ gateway });
  await editor.do("send", "one");
  expect(gateway.store.said("nvim-app-main")).toEqual(["one"]);
});

test("a CodeCompanion that has moved what we rely on fails loudly, and files nothing", async () => {
  const { editor, gateway } = await world().chat();
  await editor.lua(`user.chat().builder = nil`);
  await editor.do("send", "one");
  expect(await editor.notice("ERROR")).toMatch(/Not sent.*not one that session-id.nvim knows/);
  expect(gateway.turns).toEqual([]);
});

test("that check also holds for a submit that CodeCompanion makes itself", async () => {
  const { editor, gateway } = await world().chat();
  await editor.do("send", "one");
  await editor.lua(`require("codecompanion.interactions.chat.parser").headers = nil
    user.chat():add_message({ role = "user", content = "two" })
    user.chat():submit({ auto_submit = true })`);
  expect(await editor.notice("ERROR")).toMatch(/Not sent.*not one that session-id.nvim knows/);
  expect(texts(gateway)).toEqual(["one"]);
});

test("a CodeCompanion that sends past our hook has its turn refused by Hermes", async () => {
  const { editor, gateway } = await world().chat();
  await editor.lua(
    `user.chat():add_callback("on_submitted", function(chat) chat.adapter.opts.request = nil end)`,
  );
  await editor.do("submit", "one");
  await expect
    .poll(() => posts(gateway)[0]?.headers["x-hermes-session-id"])
    .toContain("unsupported-codecompanion");
  expect(gateway.turns).toEqual([]);
});
