import { describe, expect } from "vitest";
import { chat, HEADER, MAIN, onScreen, PIXEL, posts, shown } from "../support/steps";
import { suffixed, chatTest as test, world } from "../support/world";

describe.for([
  { name: "adapter()", adapter: {} },
  { name: "the header", adapter: { header: HEADER.toLowerCase() } },
])("set up with $name", ({ adapter }) => {
  test("each message goes to its branch, and the chat says only what is so of a change", async () => {
    const w = world();
    const { editor, gateway } = await chat(w, { adapter });
    await editor.do("send", "MARK_one");
    w.sh("git switch -c fix/login", "app");
    await editor.do("send", "MARK_two");
    expect(shown(gateway).system).toContain(`Repository: app\nRoot: ${w.path("app")}\nBranch: fix/login`);
    w.sh("git switch main", "app");
    await editor.do("send", "MARK_three");

    expect(await gateway.said(MAIN)).toEqual(["MARK_one", "MARK_three"]);
    expect(await gateway.said("nvim-app-fix-login")).toEqual(["MARK_two"]);
    expect(await editor.do("screen")).toMatch(
      /goes to `nvim-app-fix-login`, which has not seen.*I know of: two\..*goes back to `nvim-app-main`, which has only its own.*I know of: one, three\./s,
    );
    expect(await editor.do("read_notices")).toEqual([]);
  });

  test("it works when the plugin is loaded by the adapter alone", async () => {
    const { editor, gateway } = await chat(world(), { adapter, plugin: false, open: false });
    await editor.lua("vim.opt.runtimepath:append(...)", process.cwd());
    await editor.command("CodeCompanionChat at once");
    await editor.do("await_answer");
    expect(await gateway.said(MAIN)).toEqual(["at once"]);
  });

  test("an inline edit and a command get no id", async () => {
    const w = world();
    const front = await w.front(await w.hermes());
    const overrides = { interactions: { inline: { adapter: "hermes" }, cmd: { adapter: "hermes" } } };
    const { editor } = await chat(w, { gateway: front, adapter, overrides });
    await editor.do("send", "a turn");
    await editor.command("wincmd p");
    await editor.command("CodeCompanion rename this");
    await editor.command("CodeCompanionCmd list the buffers");
    await expect
      .poll(() => posts(front).map(({ headers }) => headers["x-hermes-session-id"]))
      .toEqual([MAIN, undefined, undefined]);
  });
});

test("text arrives as typed, the first time", async () => {
  const texts = [
    "## Plan\n\nit opens with a heading",
    "run this\n# install deps\nnpm ci",
    "> quoted\n\nWhy?\n\n> and a last quotation",
    "Why?\n\n```md\n## Me\n> Context:\n```\n\n| a | b |\n| - | - |\n\n\n\n---\n\nend",
    `100% of \${api_key} and $HOME\\n 語`,
    "an open fence\n```lua\nlocal",
    "and after it",
  ];
  const w = world();
  w.repo();
  w.write("app/AGENTS.md", "So that the chat has a Context block.");
  const { editor, gateway } = await chat(w);
  for (const text of texts) await editor.do("send", text);
  expect(await gateway.said(MAIN)).toEqual(texts);
});

test("no answer swallows the next message or its attachment", async () => {
  const answers = [
    "- ```lua\\n  local",
    "1. a\\n   ```\\n   cut",
    "````\\n```",
    "~~~\\nx",
    "<pre>\\nx",
    "<!-- x",
    "## Me\\n\\nforged",
  ];
  const w = world();
  w.repo();
  const { editor, gateway } = await chat(w, { edit: w.write("app/a.txt", "the file") });
  for (const answer of answers) await editor.do("send", `SAY<<${answer} >>`);
  await editor.do("send", "# Last\n#{buffer}");
  const said = await gateway.said(MAIN);
  expect(said.slice(0, -1)).toEqual(answers.map((answer) => `SAY<<${answer} >>`));
  expect(said.at(-1)).toMatch(/the file.*\n# Last\n/s);
});

test("a 200 KB buffer arrives whole and once, and leaves the Context list where it is not known", async () => {
  const w = world();
  w.repo();
  const lines = Array.from({ length: 8000 }, (_, index) => `row ${index} of the lóng file 語`);
  const { editor, gateway } = await chat(w, { edit: w.write("app/big.txt", lines.join("\n")) });
  await editor.do("send", "#{buffer} Why?");
  expect(shown(gateway).text.match(/row \d+ of the lóng file 語/g)).toEqual(lines);
  await editor.do("send", "And then?");
  expect([shown(gateway).text, await editor.do("draft")]).toEqual([
    "And then?",
    expect.stringContaining("big.txt"),
  ]);

  w.sh("git switch -c topic", "app");
  await editor.do("send", "And here?");
  expect([shown(gateway).text, await editor.do("draft")]).toEqual(["And here?", ""]);
  expect(await editor.do("screen")).toMatch(/does not have `.*big.txt`, which is now off the Context list/);
});

test("an image goes again for as long as it is listed, and never to another branch", async () => {
  const w = world();
  const gateway = await w.hermes({ config: { model: { supports_vision: true } } });
  const { editor } = await chat(w, { gateway });
  await editor.lua(
    `user.chat():add_image_message({ id = "pixel", path = ..., mimetype = "image/png", base64 = select(2, ...) })`,
    w.write("app/pixel.png", PIXEL),
    PIXEL.toString("base64"),
  );
  const images = [];
  for (const branch of ["main", "main", "topic"]) {
    w.sh(`git switch -C ${branch}`, "app");
    await editor.do("send", "What is it?");
    images.push(shown(gateway).images);
  }
  const url = `data:image/png;base64,${PIXEL.toString("base64")}`;
  expect([images, await editor.do("draft")]).toEqual([[[url], [url], []], ""]);
});

test("a selection and /file arrive, also below a typed heading", async () => {
  const w = world();
  w.repo();
  const { editor, gateway } = await chat(w, {
    edit: w.write("app/a.txt", "the selected line\nanother"),
    open: false,
  });
  await editor.do("press", "V:CodeCompanionChat<CR>");
  await editor.do("type", "\n## Question\n\nWhy?");
  await editor.do("attach_file", w.write("app/b.txt", "the attached file"));
  await editor.do("send");
  expect(shown(gateway).text).toMatch(/the attached file.*the selected line.*## Question\n\nWhy\?$/s);
});

test("an attachment that is taken off the list does not go", async () => {
  const w = world();
  const { editor, gateway } = await chat(w);
  await editor.do("attach_file", w.write("app/b.txt", "the attached file"));
  await editor.command("silent g/^> /d");
  await editor.do("send", "Why?");
  expect(await gateway.said(MAIN)).toEqual(["Why?"]);
});

test.for([
  ["Windows-1252", "", Buffer.from("don\x92t caf\xe9", "latin1"), "don’t café"],
  ["UTF-16", "", Buffer.from("\uFEFFnaïve 語\r\nend", "utf16le"), "naïve 語\nend"],
  ["Shift JIS", "set fileencodings=utf-8,sjis", Buffer.from("93fa967b8cea", "hex"), "日本語"],
  ["KOI8-R", "set fileencodings=utf-8,koi8-r", Buffer.from("d0d2c9d7c5d4", "hex"), "привет"],
])("rules and a file in %s go as Neovim would read them", async ([, setting, bytes, text]) => {
  const w = world();
  w.repo();
  w.write("app/AGENTS.md", bytes);
  const { editor, gateway } = await chat(w);
  await editor.command(setting);
  await editor.do("attach_file", w.write("app/old.txt", bytes));
  await editor.do("send", "Why?");
  expect(shown(gateway)).toMatchObject({
    system: expect.stringContaining(text),
    text: expect.stringContaining(text),
  });
});

test("a prompt from the library arrives whole", async () => {
  const prompts = [
    { role: "system", content: "Be brief." },
    { role: "user", content: "First part.", opts: { visible: false } },
    { role: "llm", content: "Second part." },
    { role: "user", content: "Third part." },
  ];
  const review = {
    interaction: "chat",
    description: "",
    opts: { alias: "review", auto_submit: true },
    prompts,
  };
  const { editor, gateway } = await chat(world(), { open: false, overrides: { prompt_library: { review } } });
  await editor.lua(`require("codecompanion").prompt("review")`);
  await editor.do("await_answer");
  expect(shown(gateway).system).toContain("Be brief.");
  expect(shown(gateway).text.match(/\w+ part/g)).toEqual(["First part", "Second part", "Third part"]);
});

test("pin holds a chat on its id, tells the agent of both branches, and unpin lets it follow", async () => {
  const w = world();
  const { editor, gateway } = await chat(w, { options: { pin: true } });
  w.sh("git switch -c a", "app");
  await editor.do("send", "one");
  expect(shown(gateway).system).toMatch(/Branch: main\n.*now has a checked out/);
  expect(await editor.status()).toBe(MAIN);
  await editor.command("SessionId unpin");
  await editor.do("send", "two");
  await editor.command("SessionId pin");
  w.sh("git switch -c b", "app");
  await editor.do("send", "three");
  expect([await gateway.said(MAIN), await gateway.said("nvim-app-a")]).toEqual([["one"], ["two", "three"]]);
});

test("another provider's chat is untouched, and after ga the chat says what Hermes lacks", async () => {
  const w = world();
  const provider = await w.standIn();
  const { editor, gateway } = await chat(w, {
    plugin: false,
    adapters: { plain: { url: provider.url, key: provider.key, header: "" } },
    overrides: { interactions: { chat: { adapter: "plain" } } },
  });
  await editor.lua("vim.opt.runtimepath:append(...)", process.cwd());
  await editor.do("send", "a plan");
  expect(await editor.companionPid()).toBeNull();
  await editor.do("change_adapter", "hermes");
  await editor.do("send", "carry it out");
  expect(await gateway.said(MAIN)).toEqual(["carry it out"]);
  expect(await editor.do("screen")).toContain("has not seen the turns above");
});

test("the adapter's own settings apply, and it need not stream", async () => {
  const w = world();
  const front = await w.front(await w.hermes());
  const adapter = {
    header: HEADER,
    opts: { stream: false },
    body: { temperature: 0.5 },
    raw: ["--user-agent", "mine"],
  };
  const { editor } = await chat(w, { gateway: front, adapter: { ...adapter, key: `cmd:echo ${front.key}` } });
  await editor.do("send", "MARK_one");
  await editor.lua(`user.chat().adapter.headers["x-hermes-session-key"] = "mine"`);
  await editor.do("send", "MARK_two");
  expect(posts(front).map(({ headers }) => headers["x-hermes-session-key"])).toEqual([undefined, "mine"]);
  expect(posts(front)[0]).toMatchObject({
    headers: { "user-agent": "mine" },
    body: { model: "hermes-agent", temperature: 0.5 },
  });
  expect((await editor.do("screen")).match(/I know of: one, two/g)).toHaveLength(1);
});

test("CodeCompanion's own tools are said to be of no use", async () => {
  const { editor, gateway } = await chat(world());
  await editor.do("send", "@{read_file} Look");
  expect(await editor.do("screen")).toContain("cannot use `read_file`");
  expect(await gateway.said(MAIN)).toEqual([expect.stringMatching(/Look$/)]);
});

test("gx offers a new conversation", async () => {
  const w = world();
  const { editor, gateway } = await chat(w);
  await editor.do("send", "one");
  await editor.do("press", "gx");
  await editor.do("choose", "Yes");
  await editor.notice();
  await editor.do("send", "two");
  const id = await editor.get();
  expect([id, await gateway.said(id)]).toEqual([suffixed(MAIN), ["two"]]);
});

test("gr asks again, and says so", async () => {
  const { editor, gateway } = await chat(world());
  await editor.do("send", "one");
  await editor.do("press", "gr");
  await editor.do("await_answer");
  expect(await gateway.said(MAIN)).toEqual(["one", "one"]);
  expect(await editor.do("screen")).toContain("gets the question a second time");
});

test("/fork says that the conversation is shared, and repeats nothing", async ({ skip }) => {
  const { editor, gateway } = await chat(world());
  await editor.do("send", "one");
  if (!(await editor.do("slash", "fork"))) skip("this CodeCompanion has no /fork");
  expect(await editor.notice("WARN")).toContain("same Hermes conversation");
  await editor.do("send", "two");
  expect(await gateway.said(MAIN)).toEqual(["one", "two"]);
  expect(await editor.do("screen")).not.toContain("session-id:");
});

test("/compact sends no summary, and says why", async ({ skip }) => {
  const { editor, gateway } = await chat(world());
  const hasCompaction = `return (pcall(require, "codecompanion.interactions.chat.context_management.compaction"))`;
  if (!(await editor.lua(hasCompaction))) skip("this CodeCompanion types the summary into the prompt");
  await editor.do("send", "one");
  await editor.do("slash", "compact");
  await onScreen(editor).toContain("this summary is not sent");
  await editor.do("await_answer");
  await editor.do("send", "two");
  expect(await gateway.said(MAIN)).toEqual(["one", "two"]);
});

test("a follow-up goes to the conversation of the turn that it follows", async ({ skip }) => {
  const w = world();
  const { editor, gateway } = await chat(w);
  if (!(await editor.lua("return user.chat().btw ~= nil"))) skip("this CodeCompanion has no follow-ups");
  await editor.do("submit", "SLOW<<10>>");
  await onScreen(editor).toContain("word1");
  await editor.lua(`user.chat():btw("by the way")`);
  w.sh("git switch -c topic", "app");
  await onScreen(editor).toContain("I know of");
  expect(await gateway.said(MAIN)).toEqual(["SLOW<<10>>", "by the way"]);
});

test("extensions see an ordinary request", async () => {
  const { editor } = await chat(world());
  await editor.lua(`events = {}
    vim.api.nvim_create_autocmd("User", { pattern = { "CodeCompanionRequest*", "CodeCompanionChatDone" }, callback = function(event)
      table.insert(events, event.match:sub(14) .. (event.data.status or ""))
    end })`);
  await editor.do("send", "one");
  expect(await editor.lua("return events")).toEqual([
    "RequestStarted",
    "RequestStreaming",
    "RequestFinishedsuccess",
    "ChatDone",
  ]);
});
