import { once } from "node:events";
import { describe, expect } from "vitest";
import { SETUPS, pluginTest as test, world } from "../support/world";

const PIXEL = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
const routes = (gateway) => gateway.turns.map(({ id, text }) => [id, text]);

describe.for(SETUPS)("$name on the $engine engine", (setup) => {
  test("each message goes to its branch, and the chat says when that changes", async () => {
    const w = world();
    const { editor, gateway } = await w.chat(setup);
    await editor.do("send", "one");
    w.sh("git switch -c fix/login", "app");
    await editor.do("send", "two");
    w.sh("git switch main", "app");
    await editor.do("send", "three");

    expect(routes(gateway)).toEqual([
      ["nvim-app-main", "one"],
      ["nvim-app-fix-login", "two"],
      ["nvim-app-main", "three"],
    ]);
    expect(gateway.turns[1].system).toContain(`Repository: app\nRoot: ${w.path("app")}\nBranch: fix/login`);
    expect(new Set(gateway.turns.map(({ headers }) => headers["x-hermes-session-key"]))).toEqual(
      new Set([expect.stringMatching(/^repo-/)]),
    );
    expect(await editor.do("screen")).toMatch(/goes to `nvim-app-fix-login`[\s\S]*I remember "one"/);
    expect(await editor.do("read_notices")).toEqual([]);
  });

  test("a 200 KB buffer and the rules arrive whole, and once", async () => {
    const w = world();
    w.repo();
    const lines = Array.from({ length: 8000 }, (_, index) => `row ${index} of the lóng file 語`);
    w.write("app/big.txt", lines.join("\n"));
    w.write("app/AGENTS.md", "Always use tabs.");
    const { editor, gateway } = await w.chat({ ...setup, open: false });
    await editor.command("edit big.txt");
    await editor.do("open_chat");
    await editor.do("send", "#{buffer} Why?");
    await editor.do("send", "And then?");
    w.sh("git switch -c topic", "app");
    await editor.do("send", "And here?");

    const [first, second, third] = gateway.turns.map(({ text }) => text);
    expect(first.match(/row \d+ of the lóng file 語/g)).toEqual(lines);
    expect(first).toMatch(/Always use tabs[\s\S]*Why\?$/);
    expect(second).toBe("And then?");
    expect(third).toMatch(/Always use tabs[\s\S]*And here\?$/);
    expect(third).not.toContain("row 1 ");
  });

  test("it works when the plugin is loaded by the adapter alone", async () => {
    const w = world();
    const { editor, gateway } = await w.chat({ ...setup, plugin: false, open: false });
    await editor.lua("vim.opt.runtimepath:append(...)", process.cwd());
    await editor.command("CodeCompanionChat at once");
    await expect.poll(() => routes(gateway)).toEqual([["nvim-app-main", "at once"]]);
  });

  test("an inline edit and a command get no id", async () => {
    const overrides = { interactions: { inline: { adapter: "hermes" }, cmd: { adapter: "hermes" } } };
    const { editor, gateway } = await world().chat({ ...setup, overrides });
    await editor.do("send", "a turn");
    await editor.command("wincmd p");
    await editor.command("CodeCompanion rename this");
    await editor.command("CodeCompanionCmd list the buffers");
    await expect
      .poll(() => gateway.turns.map(({ headers }) => headers["x-hermes-session-id"]))
      .toEqual(["nvim-app-main", undefined, undefined]);
  });
});

test("an image arrives as an image", async () => {
  const w = world();
  const { editor, gateway } = await w.chat();
  await editor.lua(
    `user.chat():add_image_message({ id = "pixel", path = ..., mimetype = "image/png", base64 = select(2, ...) })`,
    w.write("app/pixel.png", PIXEL),
    PIXEL.toString("base64"),
  );
  await editor.do("send", "What is it?");
  await editor.do("send", "Sure?");
  expect(gateway.turns.map(({ text, images }) => [text, images])).toEqual([
    ["What is it?", [`data:image/png;base64,${PIXEL.toString("base64")}`]],
    ["Sure?", []],
  ]);
});

test("pin holds a chat on its id, and unpin lets it follow", async () => {
  const w = world();
  const { editor, gateway } = await w.chat({ options: { pin: true } });
  w.sh("git switch -c a", "app");
  await editor.do("send", "one");
  expect(await editor.status()).toBe("nvim-app-main");
  await editor.command("SessionId unpin");
  await editor.do("send", "two");
  await editor.command("SessionId pin");
  w.sh("git switch -c b", "app");
  await editor.do("send", "three");
  expect(gateway.turns.map(({ id }) => id)).toEqual(["nvim-app-main", "nvim-app-a", "nvim-app-a"]);
});

test("with no id the text stays, and goes once the cause is mended", async () => {
  const w = world();
  const { editor, gateway } = await w.chat();
  w.sh("mv .git/HEAD HEAD", "app");
  await editor.do("send", "keep me");
  expect(await editor.do("read_notices", "ERROR")).toEqual([
    expect.stringMatching(/Not sent. git cannot read/),
  ]);
  expect(gateway.turns).toEqual([]);
  w.sh("mv HEAD .git/HEAD", "app");
  await editor.do("send");
  expect([await editor.do("read_notices"), routes(gateway)]).toEqual([[], [["nvim-app-main", "keep me"]]]);
});

test("a chat follows its window's directory, wherever the cursor is", async () => {
  const w = world();
  w.repo("other");
  w.repo("third");
  const { editor, gateway } = await w.chat();
  await editor.command("wincmd p | lcd ../other | tabnew | tcd ../third");
  await editor.do("send", "one");
  expect(routes(gateway)).toEqual([["nvim-other-main", "one"]]);
});

test("a chat that is toggled from another repository takes nothing of the first along", async () => {
  const w = world();
  w.repo();
  w.repo("other");
  w.write("app/AGENTS.md", "app's private rule");
  w.write("app/secret.txt", "app's private code");
  const { editor, gateway } = await w.chat({ open: false });
  await editor.command("edit secret.txt");
  await editor.do("open_chat");
  await editor.do("send", "#{buffer} app's private question");
  await editor.lua(`user.chat().ui:hide()
    vim.api.nvim_buf_set_lines(vim.fn.bufnr("secret.txt"), 0, 0, false, { "a private change" })
    vim.cmd("tabnew | tcd ../other | CodeCompanionChat Toggle")`);
  await editor.do("send", "two");

  expect(routes(gateway)[1]).toEqual(["nvim-other-main", "two"]);
  const { body } = gateway.requests.findLast(({ path }) => path.endsWith("completions"));
  expect(JSON.stringify(body)).not.toMatch(new RegExp(`private|${w.path("app")}`));
});

test("another repository's buffer goes only when it is sent a second time", async () => {
  const w = world();
  w.repo("other");
  w.write("other/secret.txt", "other's code");
  const { editor, gateway } = await w.chat();
  await editor.command("tabnew | tcd ../other | edit secret.txt");
  await editor.command("tabfirst");
  await editor.do("send", "#{buffer:secret.txt} Why?");
  expect(await editor.notice("ERROR")).toContain("secret.txt belongs to other");
  expect(gateway.turns).toEqual([]);
  await editor.do("send");
  expect(gateway.turns[0].text.match(/other's code/g)).toHaveLength(1);
});

test("another provider's chat is untouched, and ga brings it to Hermes", async () => {
  const w = world();
  const provider = await w.gateway();
  const { editor, gateway } = await w.chat({
    adapters: { plain: { url: provider.url, key: provider.key, header: "" } },
    overrides: { interactions: { chat: { adapter: "plain" } } },
  });
  await editor.do("send", "one");
  await editor.do("send", "two");
  expect(await editor.companionPid()).toBeNull();
  expect(provider.requests.map(({ headers }) => Object.keys(headers).join()).join()).not.toContain("hermes");

  await editor.lua(`user.chat():change_adapter("hermes")`);
  await editor.do("send", "three");
  expect(routes(gateway)).toEqual([["nvim-app-main", "three"]]);
});

test("under another header name a turn gets the id, and nothing else changes", async () => {
  const w = world();
  const bodies = [];
  for (const header of ["x-session-id", ""]) {
    const { editor, gateway } = await w.chat({ adapter: { header } });
    await editor.do("send", "one");
    await editor.do("send", "two");
    expect(gateway.requests.map(({ headers }) => headers["x-session-id"])).toEqual(
      Array(2).fill(header ? "nvim-app-main" : undefined),
    );
    bodies.push(gateway.requests.map(({ body }) => body));
  }
  expect(bodies[0]).toEqual(bodies[1]);
});

test("an adapter that does not stream works", async () => {
  const adapter = { header: "X-Hermes-Session-Id", opts: { stream: false } };
  const { editor, gateway } = await world().chat({ adapter });
  await editor.do("send", "one");
  await editor.do("send", "two");
  expect(gateway.store.said("nvim-app-main")).toEqual(["one", "two"]);
  expect((await editor.do("screen")).match(/I remember "one"/g)).toHaveLength(1);
});

test.for(["/", "/v1", "/v1/"])("a URL that ends in %s works", async (ending) => {
  const w = world();
  const gateway = await w.gateway();
  for (const header of [undefined, "X-Hermes-Session-Id"]) {
    const { editor } = await w.chat({
      gateway,
      adapter: { url: gateway.url + ending, ...(header && { header }) },
    });
    await editor.do("send", "hi");
    expect(await editor.do("read_notices")).toEqual([]);
  }
  expect(gateway.store.said("nvim-app-main")).toEqual(["hi", "hi"]);
});

test("/file, a selection and an image link arrive", async () => {
  const w = world();
  const { editor, gateway } = await w.chat({ open: false });
  await editor.command(`edit ${w.write("app/a.txt", "the selected line\nanother")}`);
  await editor.do("press", "V:CodeCompanionChat<CR>");
  await editor.lua(
    `require("codecompanion.interactions.chat.slash_commands").context(user.chat(), "file", { path = ... })`,
    w.write("app/b.txt", "the attached file"),
  );
  await editor.do("send", `\nWhy? ![](${w.write("app/pixel.png", PIXEL)})`);
  expect(gateway.turns[0].text).toMatch(/the attached file[\s\S]*the selected line[\s\S]*Why\?/);
  const linked = await editor.lua(
    `return vim.iter(user.chat().messages):any(function(m) return m._meta.tag == "image" end)`,
  );
  expect(gateway.turns[0].images).toHaveLength(linked ? 1 : 0);
});

test("a prompt from the library arrives whole", async () => {
  const prompts = [
    { role: "system", content: "Be brief." },
    { role: "user", content: "First part.", opts: { visible: false } },
    { role: "user", content: "Second part." },
  ];
  const review = {
    interaction: "chat",
    description: "",
    opts: { alias: "review", auto_submit: true },
    prompts,
  };
  const { editor, gateway } = await world().chat({ open: false, overrides: { prompt_library: { review } } });
  await editor.lua(`require("codecompanion").prompt("review")`);
  await expect.poll(() => gateway.turns).toHaveLength(1);
  expect(gateway.turns[0].system).toContain("Be brief.");
  expect(gateway.turns[0].text.match(/\w+ part/g)).toEqual(["First part", "Second part"]);
});

test("two chats in two repositories stream at once, each in its own conversation", async () => {
  const w = world();
  w.repo("other");
  const { editor, gateway } = await w.chat();
  gateway.script.push(() => expect.poll(() => gateway.turns.length).toBe(2));
  await editor.do("submit", "one");
  await editor.command("tabnew | tcd ../other | CodeCompanionChat");
  await editor.do("send", "two");
  expect(routes(gateway).sort()).toEqual([
    ["nvim-app-main", "one"],
    ["nvim-other-main", "two"],
  ]);
});

test("a chat that is closed in the middle of an answer stops the turn, quietly", async () => {
  const { editor, gateway } = await world().chat();
  gateway.script.push((run) => {
    run.say("Working");
    return once(run.response, "close");
  });
  await editor.do("submit", "one");
  await expect.poll(() => editor.do("screen")).toContain("Working");
  await editor.lua("user.chat():close()");
  await expect.poll(() => gateway.turns[0].run.outcome).toBe("stopped");
  await editor.lua("vim.wait(100)");
  // CodeCompanion 19.0 raises an error of its own here.
  expect(await editor.lua("return vim.v.errmsg")).not.toContain("lua/session-id/");
  expect(await editor.do("read_notices", "WARN")).toEqual([]);
});

test("an adapter's own memory key stands, and its key can come from a command", async () => {
  const w = world();
  const gateway = await w.gateway();
  gateway.store.seed("nvim-app-main", ["old"]);
  const { editor } = await w.chat({ gateway, adapter: { key: `cmd:echo ${gateway.key}` } });
  await expect.poll(() => editor.do("screen")).toContain("Earlier in");
  await editor.lua(`user.chat().adapter.headers["x-hermes-session-key"] = "mine"`);
  await editor.do("send", "one");
  expect(gateway.turns[0].headers["x-hermes-session-key"]).toBe("mine");
});

test("it works when ga is the first to load the plugin", async () => {
  const w = world();
  const provider = await w.gateway();
  const { editor, gateway } = await w.chat({
    plugin: false,
    adapters: { plain: { url: provider.url, key: provider.key, header: "" } },
    overrides: { interactions: { chat: { adapter: "plain" } } },
  });
  await editor.lua(`vim.opt.runtimepath:append(...) user.chat():change_adapter("hermes")`, process.cwd());
  await editor.do("send", "one");
  expect(routes(gateway)).toEqual([["nvim-app-main", "one"]]);
});
