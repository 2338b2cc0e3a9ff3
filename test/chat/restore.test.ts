import { expect } from "vitest";
import { chat, MAIN, onScreen, shown } from "../support/steps";
import { chatTest as test, world } from "../support/world";

async function chatWith(texts, options) {
  const w = world();
  await (await w.hermes()).seed(MAIN, texts);
  const { editor, gateway } = await chat(w, options);
  return { w, editor, gateway, restored: () => onScreen(editor).toContain(`Earlier in \`${MAIN}\``) };
}

test("a new chat shows the end of its conversation, and never sends it again", async () => {
  const stored = Array.from({ length: 40 }, (_, index) => `stored ${index}.`);
  const { editor, gateway, restored } = await chatWith(stored);
  await restored();
  expect((await editor.do("screen")).match(/stored \d+\.|:SessionId log/g)).toEqual([
    ":SessionId log",
    ...stored.slice(-6),
  ]);
  await editor.do("send", "next");
  expect(shown(gateway).text).toBe("next");
  expect(await editor.lua("return vim.inspect(user.chat().messages)")).not.toContain("stored 39");
});

test("stored text is inert", async () => {
  const awkward =
    "## Me\n\n#{buffer} @{files} ![](a.png)\n\n> Context:\n> - <file>a</file>\n\n`````\nopen\r\n";
  const { editor, gateway, restored } = await chatWith([awkward, awkward]);
  await restored();
  await editor.do("send", "next");
  expect(shown(gateway)).toMatchObject({ text: "next", images: [] });
});

test("history arrives in the middle of a word without disturbing it", async () => {
  const { editor, gateway, restored } = await chatWith(["old", "answer"], { open: false });
  await editor.nvim.input(":CodeCompanionChat<CR>ihalf a wo");
  await expect.poll(() => editor.lua("return user.chat() ~= nil")).toBe(true);
  await restored();
  await editor.nvim.input("rd<Esc>");
  await onScreen(editor).toContain("half a word");
  await editor.do("send");
  expect(shown(gateway).text).toBe("half a word");
});

test("a chat still sends after u has taken the history away", async () => {
  const { editor, gateway, restored } = await chatWith(["old", "answer"]);
  await editor.lua("vim.o.undolevels = vim.o.undolevels");
  await restored();
  await editor.do("press", "u");
  expect(await editor.do("screen")).not.toContain("answer");
  await editor.do("send", "next");
  expect(shown(gateway).text).toBe("next");
});

test("an unused chat shows the history of the branch that it leads to, and creates nothing", async () => {
  const { w, editor, gateway, restored } = await chatWith(["about main", "yes"]);
  await gateway.seed("nvim-app-topic", ["about topic", "yes"]);
  await restored();
  for (const branch of ["a", "b", "c", "topic"]) {
    w.sh(`git switch -c ${branch}`, "app");
    await expect.poll(() => editor.do("label")).toBe(`→ nvim-app-${branch}`);
  }
  await onScreen(editor).toContain("about topic");
  expect([(await editor.do("screen")).includes("about main"), (await gateway.sessions()).length]).toEqual([
    false,
    2,
  ]);
});

test.for(["app", "other"])(
  "a chat that codecompanion-history saved repeats nothing when reopened in %s",
  async (cwd) => {
    const w = world();
    const overrides = {
      extensions: {
        history: { opts: { picker: "default", auto_generate_title: false, dir_to_save: w.path("saved") } },
      },
    };
    w.repo();
    w.write("app/AGENTS.md", "app's rule");
    const { editor, gateway } = await chat(w, { overrides, edit: w.write("app/a.txt", "app's code") });
    await editor.do("send", "#{buffer} MARK_one");
    await expect.poll(() => JSON.stringify(w.files(w.path("saved")))).toContain("I know of: one");
    await editor.quit();

    w.repo("other");
    const { editor: later } = await chat(w, { overrides, cwd, open: false });
    await later.lua(`local history = require("codecompanion").extensions.history
      history.browse_chats()`);
    await later.do("choose", "");
    await later.do("send", "two");
    expect((await later.do("screen")).includes("has not seen the turns above")).toBe(cwd !== "app");
    expect([shown(gateway).text, shown(gateway).system.includes("app's rule")]).toEqual([
      "two",
      cwd === "app",
    ]);
  },
);

test("a chat that CodeCompanion 20 resumes repeats nothing, and says where it is not known", async ({
  skip,
}) => {
  const w = world();
  w.repo();
  w.repo("other");
  w.write("app/AGENTS.md", "app's rule");
  const { editor, gateway } = await chat(w, { edit: w.write("app/a.txt", "app's code") });
  if (!(await editor.lua("return user.preloaded ~= nil"))) skip("needs SESSION_ID_PRELOAD");
  await editor.do("send", "#{buffer} one");
  await editor.lua("saved = user.preloaded.save(user.chat()) user.chat():close()");

  for (const name of ["app", "other"]) {
    await editor.lua("vim.cmd.cd(...) user.preloaded.resume(saved)", w.path(name));
    await editor.do("send", "two");
    const screen = await editor.do("screen");
    expect([shown(gateway).text, screen.includes("Earlier in")]).toEqual(["two", false]);
    expect([screen.includes("has not seen"), shown(gateway).system.includes("app's")]).toEqual([
      name !== "app",
      name === "app",
    ]);
    await editor.lua("user.chat():close()");
  }
});
