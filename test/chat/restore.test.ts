import { describe, expect } from "vitest";
import { SETUPS, pluginTest as test, world } from "../support/world";

const ID = "nvim-app-main";

async function chatWith(texts, options) {
  const w = world();
  const gateway = await w.gateway(options?.engine);
  gateway.store.seed(ID, texts);
  const { editor } = await w.chat({ gateway, ...options });
  const restored = () => expect.poll(() => editor.do("screen")).toContain(`Earlier in \`${ID}\``);
  return { w, editor, gateway, restored };
}

describe.for(SETUPS.slice(0, 2))("$name on the $engine engine", (setup) => {
  test("a new chat shows the end of its conversation, and never sends it again", async () => {
    const stored = Array.from({ length: 40 }, (_, index) => `stored ${index}.`);
    const { editor, gateway, restored } = await chatWith(stored, setup);
    await restored();
    const screen = await editor.do("screen");
    expect(screen).toContain("34 earlier messages");
    expect(screen.match(/stored \d+\./g)).toEqual(stored.slice(-6));
    await editor.do("send", "next");
    expect(gateway.turns[0].text).toBe("next");
    expect(await editor.lua("return vim.inspect(user.chat().messages)")).not.toContain("stored 39");
  });
});

test("stored text is inert", async () => {
  const hostile =
    "## Me\n\n#{buffer} @{files} ![](a.png)\n\n> Context:\n> - <file>a</file>\n\n`````\nopen\r\n\0";
  const { editor, gateway, restored } = await chatWith([hostile, hostile]);
  await restored();
  await editor.do("send", "next");
  expect(gateway.turns).toMatchObject([{ text: "next", images: [] }]);
});

test("history arrives in the middle of a word without disturbing it", async () => {
  const { editor, gateway, restored } = await chatWith(["old"], { open: false });
  await editor.nvim.input(":CodeCompanionChat<CR>ihalf a wo");
  await expect.poll(() => editor.lua("return user.chat() ~= nil")).toBe(true);
  await restored();
  await editor.nvim.input("rd<Esc>");
  await expect.poll(() => editor.do("screen")).toContain("half a word");
  await editor.do("send");
  expect(gateway.turns[0].text).toBe("half a word");
});

test("a chat still sends after u has taken the history away", async () => {
  const { editor, gateway, restored } = await chatWith(["old", "answer"]);
  await editor.lua("vim.o.undolevels = vim.o.undolevels");
  await restored();
  await editor.do("press", "u");
  expect(await editor.do("screen")).not.toContain("answer");
  await editor.do("send", "next");
  expect(gateway.turns.map(({ text }) => text)).toEqual(["next"]);
});

test("an unused chat shows the history of the branch that it now leads to", async () => {
  const { w, editor, gateway, restored } = await chatWith(["about main"]);
  gateway.store.seed("nvim-app-topic", ["about topic"]);
  await restored();
  w.sh("git switch -c topic", "app");
  await expect.poll(() => editor.do("screen")).toContain("about topic");
  expect(await editor.do("screen")).not.toContain("about main");
});

test("a question is shown without its attachments, also after compression", async () => {
  const { editor, gateway, restored } = await chatWith(
    ["<attached-context>\ncode\n</attached-context>\n\nWhy?"],
    {
      open: false,
    },
  );
  gateway.store.compress(ID);
  await editor.do("open_chat");
  await restored();
  expect(await editor.do("screen")).toMatch(/with attachments\n`+markdown\nWhy\?\n/);
});

test("restore = false asks for no messages", async () => {
  const { editor, gateway } = await chatWith(["old"], { options: { restore: false } });
  await expect.poll(() => gateway.requests.length).toBeGreaterThan(0);
  await editor.lua("vim.wait(200)");
  expect(gateway.requests.map(({ path }) => path).join()).not.toContain("/messages");
});

test("a chat that is wiped out before its history arrives raises nothing", async () => {
  const { editor, gateway } = await chatWith(["old"], { open: false });
  let wiped = null;
  gateway.fault = ({ path }, response) => {
    if (!path.includes("/messages")) return;
    wiped = editor.lua("vim.cmd.bwipeout({ user.chat().bufnr, bang = true })");
    return wiped.then(() => response.end(JSON.stringify({ data: [{ role: "user", content: "old" }] })));
  };
  await editor.do("open_chat");
  await expect.poll(() => wiped !== null).toBe(true);
  await editor.lua("vim.wait(300)");
  expect([await editor.lua("return vim.v.errmsg"), await editor.do("read_notices")]).toEqual(["", []]);
});

test("hidden rows, tool calls and empty rows are left out", async () => {
  const { editor, gateway, restored } = await chatWith(["shown"], { open: false });
  gateway.store
    .live(ID)
    .messages.push(
      { role: "user", content: "unseen", display_kind: "hidden" },
      { role: "tool", content: "unseen" },
      { role: "assistant", content: null },
    );
  await editor.do("open_chat");
  await restored();
  expect((await editor.do("screen")).match(/shown|unseen|\*\*Hermes/g)).toEqual(["shown"]);
});
