import { expect } from "vitest";
import { chat, HEADER, MAIN, onScreen, shown } from "../support/steps";
import { chatTest as test, world } from "../support/world";

const OTHER = "nvim-other-main";

/** Two repositories, each with rules and a file that has changed since its commit. */
function twoRepositories() {
  const w = world();
  for (const name of ["app", "other"]) {
    w.repo(name);
    w.write(`${name}/AGENTS.md`, `${name}'s rule`);
    w.write(`${name}/a.txt`, "first");
    w.sh("git add .; git commit -qm files", name);
    w.write(`${name}/a.txt`, `${name}'s code`);
  }
  return w;
}

test.for([
  ["its buffer", "edit ../other/a.txt", "#{buffer}"],
  ["all buffers", "edit ../other/a.txt", "#{buffers}"],
  ["the viewport", "edit ../other/a.txt", "#{viewport}"],
  [
    "a plugin's view of it",
    `lua vim.cmd.file("view://" .. vim.fn.resolve(vim.fn.getcwd() .. "/../other/.git") .. "//0/a.txt")\ncall setline(1, "other's code")`,
    "#{buffer}",
  ],
  ["a link to it", "!ln -s ../other/a.txt link.txt\nedit link.txt", "#{buffer}"],
  [
    "its quickfix entries",
    `call setqflist([{"filename": "../other/a.txt", "lnum": 1, "text": "other's code"}])`,
    "#{quickfix}",
  ],
  [
    "its diagnostics",
    `edit ../other/a.txt\nlua vim.diagnostic.set(vim.api.nvim_create_namespace("x"), 0, { { lnum = 0, col = 0, message = "bad" } })`,
    "#{diagnostics}",
  ],
])("another repository's file is refused once: %s", async ([, commands, reference], { skip }) => {
  const { editor, gateway } = await chat(twoRepositories(), { open: false });
  const known = await editor.lua(`local config = require("codecompanion.config").interactions
    return vim.tbl_keys((config.shared or {}).editor_context or config.chat.editor_context)`);
  if (!known.includes(reference.slice(2, -1))) skip(`this CodeCompanion has no ${reference}`);
  for (const command of commands.split("\n")) await editor.command(`silent ${command}`);
  await editor.do("open_chat");
  await editor.do("send", `${reference} Why?`);
  expect(await editor.do("screen")).toMatch(/Not sent.*belongs to `other`/);
  expect([await gateway.said(MAIN), await editor.do("draft")]).toEqual([
    [],
    expect.stringContaining(`${reference} Why?`),
  ]);
  await editor.do("send");
  expect((await gateway.said(MAIN)).map((text) => text.match(/other's code/g).length)).toEqual([
    expect.any(Number),
  ]);
});

test("a refused attachment that is then removed does not go", async () => {
  const { editor, gateway } = await chat(twoRepositories(), { edit: "../other/a.txt" });
  await editor.do("send", "#{buffer} Why?");
  await editor.command("$s/#{buffer} //");
  await editor.do("send");
  expect(await gateway.said(MAIN)).toEqual(["Why?"]);
});

test("a terminal's output belongs to where its shell is now", async () => {
  const { editor, gateway } = await chat(twoRepositories(), { open: false });
  await editor.command("terminal cd ../other && cat a.txt && exec sleep 60");
  await expect.poll(() => editor.lua(`return vim.fn.getline(1)`)).toBe("other's code");
  await editor.lua("_G.codecompanion_last_terminal = vim.api.nvim_get_current_buf()");
  await editor.do("open_chat");
  await editor.do("send", "#{terminal} Why?");
  expect([await gateway.said(MAIN), await editor.do("screen")]).toEqual([
    [],
    expect.stringContaining("belongs to `other`"),
  ]);
  await editor.do("send");
  expect(shown(gateway).text.match(/other's code/g)).toHaveLength(1);
});

test("a diff of the chat's own window does not go to the repository that the chat follows", async () => {
  const { editor, gateway } = await chat(twoRepositories());
  await editor.command("wincmd p | lcd ../other | wincmd p");
  await editor.do("send", "#{diff} Why?");
  expect([await gateway.said(OTHER), await editor.do("screen")]).toEqual([
    [],
    expect.stringContaining("belongs to `app`"),
  ]);
});

test.for([
  [":cd", "#{buffer}{all}", `vim.cmd("cd ../other")`],
  [":tcd", "#{buffer}{diff}", `vim.cmd("tcd ../other")`],
  [":lcd", "#{buffer}{all}", `vim.cmd("wincmd p | lcd ../other | tabnew")`],
  [
    "a toggle",
    "#{buffer}{diff}",
    `user.chat().ui:hide() vim.cmd("tabnew | tcd ../other | CodeCompanionChat Toggle")`,
  ],
])(
  "after %s nothing of the first repository follows, and the second's rules go: %s",
  async ([, reference, move]) => {
    const w = twoRepositories();
    const { editor, gateway } = await chat(w, { edit: "a.txt" });
    await editor.do("send", `${reference} app's question`);
    await editor.lua(
      `vim.api.nvim_buf_set_lines(vim.fn.bufnr("a.txt"), 0, 0, false, { "app's change" }) ${move}`,
    );
    await editor.do("send", "two");
    await editor.do("send", "three");

    expect(await gateway.said(OTHER)).toEqual(["two", "three"]);
    expect(shown(gateway).system).toContain("other's rule");
    expect(JSON.stringify(gateway.model.requests.slice(1))).not.toMatch(new RegExp(`app's|${w.path("app")}`));
  },
);

test("each branch gets its own rules with every turn, and they are never stored", async () => {
  const w = twoRepositories();
  w.sh("git switch -c topic; echo topic rule >AGENTS.md; git commit -qam rules; git switch main", "app");
  const { editor, gateway } = await chat(w);
  const rules = [];
  for (const branch of ["topic", "topic", "main"]) {
    w.sh(`git switch ${branch}`, "app");
    await editor.do("send", "Why?");
    rules.push(shown(gateway).system.match(/(topic|app's) rule/g));
  }
  expect(rules).toEqual([["topic rule"], ["topic rule"], ["app's rule"]]);
  expect(await gateway.said("nvim-app-topic")).toEqual(["Why?", "Why?"]);
});

test("the chat says so when the rules that go are not those that it lists", async () => {
  const w = twoRepositories();
  w.sh("git mv AGENTS.md CLAUDE.md", "other");
  const { editor } = await chat(w);
  await editor.do("send", "one");
  expect(await editor.do("screen")).not.toContain("session-id:");
  await editor.command("cd ../other");
  await editor.do("send", "two");
  expect(await editor.do("screen")).toMatch(/rules that go are this conversation's own: `CLAUDE.md`/);
  expect(await editor.do("draft")).toMatch(/^> Context:\n> - <rules>CLAUDE.md<\/rules>$/);
});

test("rules that the user takes off the list stay off", async () => {
  const w = twoRepositories();
  const { editor, gateway } = await chat(w);
  await editor.command("silent g/^> /d");
  await editor.do("send", "one");
  w.sh("git switch -c topic", "app");
  await editor.do("send", "two");
  expect(JSON.stringify(gateway.model.requests)).not.toContain("app's rule");
});

test("an attached chat sends to its conversation with that one's rules, through a wrapped header too", async () => {
  const { editor, gateway } = await chat(twoRepositories(), {
    adapter: { header: HEADER, wrapped: true },
    cwd: "other",
  });
  await editor.do("send", "one");
  await editor.command("close | cd ../app");
  await editor.command(`SessionId attach ${OTHER}`);
  await onScreen(editor).toContain("Earlier in");
  await editor.do("send", "two");
  expect([await gateway.said(OTHER), shown(gateway).system.match(/\w+'s rule/g)]).toEqual([
    ["one", "two"],
    ["other's rule"],
  ]);
});

test("a follow-up that could not be delivered does not go to another repository unasked", async ({
  skip,
}) => {
  const w = twoRepositories();
  const gateway = await w.hermes();
  const front = await w.front(gateway);
  const { editor } = await chat(w, { gateway: front });
  if (!(await editor.lua("return user.chat().btw ~= nil"))) skip("this CodeCompanion has no follow-ups");
  await editor.do("submit", "SLOW<<5>>");
  await editor.lua(`user.chat():btw("app's follow-up")`);
  await onScreen(editor).toContain("word1");
  front.fault = ({ path }, response) => path.endsWith("/completions") && response.writeHead(429).end();
  await onScreen(editor).toMatch(/Not sent.*app's follow-up/s);
  front.fault = undefined;

  await editor.lua(`user.chat().ui:hide() vim.cmd("tabnew | tcd ../other | CodeCompanionChat Toggle")`);
  await editor.do("send", "more");
  expect([await gateway.said(OTHER), await editor.do("screen")]).toEqual([
    [],
    expect.stringContaining(`typed for \`${MAIN}\``),
  ]);
});

test("ten attachments do not freeze the editor while git hangs in another tab", async () => {
  const w = twoRepositories();
  const PATH = w.fake(
    "git",
    `[ "$PWD" = ${w.path("other")} ] && exec sleep 600\nexec ${w.sh("command -v git")} "$@"`,
  );
  const { editor, gateway } = await chat(w, { env: { PATH }, options: { timeout_ms: 600_000 } });
  await editor.command("tabnew | tcd ../other | tabfirst");
  for (let index = 0; index < 10; index++)
    await editor.do("attach_file", w.write(`app/${index}.txt`, `file ${index}`));
  await editor.do("send", "Why?");
  expect(shown(gateway).text.match(/file \d/g)).toHaveLength(10);
});
