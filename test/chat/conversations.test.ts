import { describe, expect } from "vitest";
import { Store } from "../support/rig/gateway/store";
import { prompted, says, talkOn } from "../support/steps";
import { SETUPS, suffixed, pluginTest as test, U, world } from "../support/world";

describe.for(SETUPS.slice(0, 2))("$name on the $engine engine", (setup) => {
  test("new starts afresh, list shows both, and picking one attaches to it", async () => {
    const w = world();
    const { editor, gateway } = await w.chat(setup);
    gateway.store.seed("nvim-elsewhere-main", ["other work"]);
    gateway.store.seed("nvim-app-rival", ["another machine's app"], { title: "[sid:00000000]" });
    gateway.store.seed("telegram-1", ["not ours"]);
    await talkOn(w, editor, ["done", "main"]);
    w.sh("git branch -D done", "app");
    await says(editor, "SessionId new");
    await editor.do("send", "afresh");
    expect(gateway.turns[2].id).toEqual(suffixed("nvim-app-main"));

    expect(await prompted(editor, "SessionId list")).toEqual([
      expect.stringMatching(/^\* main +nvim-app-main-\w{8} +just now +2 msg +afresh$/),
      expect.stringMatching(/^ {2}main +nvim-app-main +just now +2 msg +about main$/),
      expect.stringMatching(/^ {2}done .* \[gone\] about done$/),
    ]);
    await editor.do("choose", "about done");
    await expect.poll(() => editor.do("screen")).toContain("Earlier in `nvim-app-done`");
    await editor.do("send", "once more");
    expect(gateway.store.said("nvim-app-done")).toEqual(["about done", "once more"]);
    expect(await prompted(editor, "SessionId list all")).toHaveLength(5);
  });

  test("two machines never mix two repositories of one name, and share one", async () => {
    const [first, second, third] = [world(), world(), world()];
    const gateway = await first.gateway(setup.engine);
    for (const [w, origin] of [
      [first, U],
      [second, "https://example.org/rival/app.git"],
      [third, U],
    ]) {
      w.repo("app", origin);
      const { editor } = await w.chat({ ...setup, gateway });
      await editor.do("send", origin);
    }
    expect(gateway.turns.map(({ id }) => id)).toEqual([
      "nvim-app-main",
      suffixed("nvim-app-main"),
      "nvim-app-main",
    ]);
  });
});

test("another machine's history is never shown", async () => {
  const w = world();
  const gateway = await w.gateway();
  gateway.store.seed("nvim-app-main", ["their secret"], { title: "nvim-app-main [sid:00000000]" });
  const { editor } = await w.chat({ gateway });
  await expect.poll(() => editor.status()).toEqual(suffixed("nvim-app-main"));
  expect(gateway.requests.map(({ path }) => path).join()).not.toContain("nvim-app-main/messages");
});

test("an id that was deleted on the gateway gives way to the next", async () => {
  const w = world();
  const gateway = await w.gateway();
  gateway.store.delete("nvim-app-main");
  const { editor } = await w.chat({ gateway });
  await editor.do("send", "one");
  expect(gateway.turns).toMatchObject([{ id: suffixed("nvim-app-main") }]);
});

test("adopt asks before it takes a conversation from live work", async () => {
  const w = world();
  const { editor, gateway } = await w.chat();
  await talkOn(w, editor, ["topic"]);
  await editor.command("SessionId adopt nvim-app-topic");
  expect((await editor.do("prompt")).title).toContain("belongs to topic in");
  await editor.do("choose", "No");
  expect(await editor.get()).toBe("nvim-app-main");

  await editor.command("SessionId adopt");
  await editor.do("choose", "nvim-app-topic");
  await editor.do("choose", "Yes");
  await editor.notice();
  await editor.do("send", "from main");
  expect(gateway.store.said("nvim-app-topic")).toEqual(["about topic", "from main"]);
  expect(await w.after("git switch topic")).toEqual(suffixed("nvim-app-topic"));
  expect(await says(editor, "SessionId adopt nothing")).toContain("No gateway has a conversation nothing");
  expect(await says(editor, "SessionId attach a/b")).toContain("not an id that Hermes accepts");
});

test.for([
  ["git init", "", "git init -q", "nvim-app"],
  [
    "a new owner",
    `git init -q; git remote add origin ${U}`,
    "git remote set-url origin https://example.org/b/app",
    "nvim-app-main",
  ],
  ["another repository in its place", "git init -q", "rm -rf .git; git init -q", "nvim-app-main"],
])("after %s, a new chat offers the earlier conversation once", async ([, before, change, earlier]) => {
  const w = world();
  w.sh(before, w.folder("app"));
  const { editor, gateway } = await w.chat();
  await editor.do("send", "one");
  await editor.quit();
  w.sh(change, "app");

  const { editor: next } = await w.chat({ gateway });
  expect((await next.do("prompt")).title).toContain(`${earlier}. Adopt it?`);
  await next.do("choose", "No");
  await next.do("open_chat");
  await next.do("send", "two");
  expect([gateway.store.said(earlier), await next.lua("return #user.prompts")]).toEqual([["one"], 0]);
});

test("the offer is made even when the first message goes at once", async () => {
  const w = world();
  w.repo("app", "https://example.org/team/shop.git");
  const { editor, gateway } = await w.chat({ open: false });
  gateway.store.seed("nvim-app-main", ["from before"]);
  await editor.command("CodeCompanionChat at once");
  expect((await editor.do("prompt")).title).toContain("nvim-app-main. Adopt it?");
});

test("a first chat offers the conversation that a hand-written header began", async () => {
  const w = world();
  w.repo("app", "https://example.org/team/shop.git");
  const gateway = await w.gateway();
  gateway.store.seed("nvim-app-main", ["from before"]);
  const { editor } = await w.chat({ gateway });
  await editor.do("choose", "Yes");
  await expect.poll(() => editor.do("screen")).toContain("from before");
  expect(await editor.get()).toBe("nvim-app-main");
});

test("two gateways and a profile work side by side, and attach finds an earlier home", async () => {
  const w = world();
  const far = await w.gateway("old");
  const profile = { key: "the-profile's-own-key", store: new Store("old") };
  far.profiles.set("work", profile);
  const adapters = {
    far: { url: far.url, key: far.key },
    work: { url: `${far.url}/p/work`, key: profile.key },
  };
  const { editor, gateway } = await w.chat({ adapters });
  for (const name of ["far", "work", "hermes"]) {
    await editor.lua(`user.chat():change_adapter(...)`, name);
    await talkOn(w, editor, [name]);
  }
  expect([far.store, profile.store, gateway.store].map((store) => store.said("nvim-app-work"))).toEqual([
    [],
    ["about work"],
    [],
  ]);

  await editor.command("SessionId attach nvim-app-work");
  await expect.poll(() => editor.do("screen")).toContain("Earlier in `nvim-app-work`");
  await editor.do("send", "again");
  expect(profile.store.said("nvim-app-work")).toEqual(["about work", "again"]);
  expect(JSON.stringify(far.requests.filter(({ path }) => !path.startsWith("/p/")))).not.toContain(
    profile.key,
  );

  // A record grants nothing once the configuration has dropped the adapter.
  await editor.quit();
  const asked = far.requests.length;
  const { editor: later } = await w.chat({ gateway });
  expect(await says(later, "SessionId attach nvim-app-far")).toContain("No gateway has");
  expect(far.requests).toHaveLength(asked);
});

test("list pages past pinned rows to all of 2,000 conversations", async () => {
  const { editor, gateway } = await world().chat({ open: false });
  for (let index = 0; index < 2000; index++)
    gateway.store.seed(`nvim-x-${index}`, ["a\nb"], { pinned: index % 300 === 0 });
  await editor.lua("echoes = {} vim.api.nvim_echo = function(chunks) table.insert(echoes, chunks[1][1]) end");
  const lines = await prompted(editor, "SessionId list all");
  expect(
    (await editor.lua("return echoes")).filter((line) => line.includes("conversations read")),
  ).toHaveLength(10);
  expect(new Set(lines).size).toBe(2000);
  expect(lines.join()).not.toContain("\n");
});

test.for([
  ["HTML", (response) => response.end("<html>"), "something other than Hermes's JSON"],
  ["too much", (response) => response.end(Buffer.alloc(33 << 20)), "over the limit of 32 MiB"],
])("a gateway that answers %s gives one clear message", async ([, answer, cause]) => {
  const { editor, gateway } = await world().chat({ open: false });
  gateway.fault = (_, response) => answer(response);
  expect(await says(editor, "SessionId list")).toMatch(new RegExp(`^[^\n]*${cause}[^\n]*$`));
});

test("health checks the round trip, CodeCompanion, the gateway and the key", async () => {
  const w = world();
  const gateway = await w.gateway();
  const { editor } = await w.chat({
    gateway,
    open: false,
    adapters: { wrong: { url: gateway.url, key: "not-the-key" } },
  });
  await editor.command("checkhealth session-id");
  const report = () => editor.lua(`return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, false), "\\n")`);
  await expect
    .poll(report)
    .toMatch(
      /is nvim-app-main[\s\S]*Version 19[\s\S]*accepts the key[\s\S]*ERROR.*refused the key[\s\S]*Check API_SERVER_KEY/,
    );
  expect(await report()).not.toContain(gateway.key);
});

test("a record is not followed to an adapter whose address has changed", async () => {
  const w = world();
  const [far, moved] = [await w.gateway(), await w.gateway()];
  const { editor, gateway } = await w.chat({ adapters: { far: { url: far.url, key: far.key } } });
  await editor.lua(`user.chat():change_adapter("far")`);
  await editor.do("send", "one");
  const { editor: later } = await w.chat({
    gateway,
    open: false,
    adapters: { far: { url: moved.url, key: moved.key } },
  });
  gateway.store.seed("nvim-x", ["here"]);
  await prompted(later, "SessionId list all");
  expect(moved.requests).toEqual([]);
});

test("the rules go again when a chat changes to another gateway", async () => {
  const w = world();
  const far = await w.gateway();
  w.repo();
  w.write("app/AGENTS.md", "the rules");
  const { editor } = await w.chat({ adapters: { far: { url: far.url, key: far.key } } });
  await editor.do("send", "one");
  await editor.lua(`user.chat():change_adapter("far")`);
  await editor.do("send", "two");
  expect(far.turns[0].text).toMatch(/the rules[\s\S]*\n\ntwo$/);
});
