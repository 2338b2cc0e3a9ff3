import { expect } from "vitest";
import { chat, MAIN, onScreen, posts, shown } from "../support/steps";
import { isAlive, chatTest as test, world } from "../support/world";

const notes = async (editor) => (await editor.do("screen")).match(/(?<=^_session-id:_ ).*/gm) ?? [];

test("after a refusal the text is back, and sending again delivers it and its attachments once", async () => {
  const w = world();
  w.repo();
  const gateway = await w.hermes();
  const front = await w.front(gateway);
  const { editor } = await chat(w, { gateway: front, edit: w.write("app/a.txt", "the buffer") });
  await editor.do("attach_file", w.write("app/b.txt", "the second file"));
  front.fault = ({ path }, response) => path.endsWith("/completions") && response.writeHead(429).end();
  await editor.do("send", "#{buffer} Why?");
  expect([await notes(editor), await editor.do("read_notices")]).toEqual([
    [expect.stringMatching(/^Not sent.*429/)],
    [],
  ]);

  front.fault = undefined;
  await editor.do("send", "Tell me.");
  await editor.do("send", "Thanks");
  const said = await gateway.said(MAIN);
  expect(said.map((text) => text.match(/the buffer|the second file|Why\?|Tell me|Thanks/g))).toEqual([
    ["the second file", "the buffer", "Why?", "Tell me"],
    ["Thanks"],
  ]);
});

test("a message that a dying gateway never stored comes back, and then arrives once with its buffer", async () => {
  const w = world();
  w.repo();
  const gateway = await w.hermes();
  const front = await w.front(gateway);
  const { editor } = await chat(w, { gateway: front, edit: w.write("app/a.txt", "the buffer") });
  front.fault = ({ path }, response) =>
    path.endsWith("/completions") && gateway.kill().then(() => response.destroy());
  await editor.do("send", "#{buffer} Why?");
  expect(await notes(editor)).toEqual([expect.stringContaining("checked before the next one")]);

  front.fault = undefined;
  await gateway.start();
  await editor.do("send", "Well?");
  expect(await editor.do("draft")).toMatch(/Why\?\n\nWell\?$/);
  await editor.do("send");
  expect((await gateway.said(MAIN)).map((text) => text.match(/the buffer|Why\?|Well\?/g))).toEqual([
    ["the buffer", "Why?", "Well?"],
  ]);
});

test("q takes back a message that a paused gateway has not got", async () => {
  const { editor, gateway } = await chat(world());
  await editor.do("send", "one");
  gateway.pause();
  await editor.do("submit", "two");
  await editor.lua("vim.wait(200)");
  await editor.do("press", "q");
  await expect.poll(() => editor.do("draft")).toBe("two");
  gateway.resume();
  await editor.do("send");
  expect(await gateway.said(MAIN)).toEqual(["one", "two"]);
});

test("q says that a command may finish, and the message is not sent again", async () => {
  const { editor, gateway } = await chat(world());
  await editor.do("submit", "RUN<<sleep 2>>");
  await onScreen(editor).toContain("… `terminal: sleep 2`");
  await editor.do("press", "q");
  await editor.do("await_answer");
  expect(await editor.do("screen")).toMatch(/• `terminal: sleep 2`.*may still finish/s);
  await editor.do("send", "two");
  expect(await gateway.said(MAIN)).toEqual(["RUN<<sleep 2>>", "two"]);
  expect((await gateway.messages(MAIN)).map(({ role }) => role).slice(-3)).toEqual([
    "assistant",
    "user",
    "assistant",
  ]);
});

test("with no id the text stays, and goes once the cause is mended", async () => {
  const w = world();
  const { editor, gateway } = await chat(w);
  w.sh("mv .git/HEAD HEAD", "app");
  await editor.do("send", "keep me");
  expect(await notes(editor)).toEqual([expect.stringMatching(/^Not sent. git /)]);
  w.sh("mv HEAD .git/HEAD", "app");
  await editor.do("send");
  expect(await gateway.said(MAIN)).toEqual(["keep me"]);
});

test("a file past the limit is refused without being read or sent", async () => {
  const w = world();
  const front = await w.front(await w.hermes());
  const { editor } = await chat(w, { gateway: front });
  await editor.do("attach_file", w.write("app/big.txt", `${"x".repeat(999)}\n`.repeat(11_000)));
  await editor.do("send", "Why?");
  expect(await notes(editor)).toEqual([
    expect.stringMatching(/^Not sent. The turn is 11\d{6} bytes.*10000000/),
  ]);
  expect([posts(front), await editor.do("draft")]).toEqual([[], expect.stringMatching(/Why\?$/)]);
});

test("an unset key variable is named", async () => {
  const { editor } = await chat(world(), { adapter: { key: "API_SERVER_KEY" } });
  await editor.do("send", "one");
  expect(await notes(editor)).toEqual([expect.stringContaining("the variable API_SERVER_KEY is not set")]);
});

test.for([
  ["q", `user.press("q")`],
  [":bwipeout", "vim.cmd.bwipeout({ user.chat().bufnr, bang = true })"],
  ["closing the chat", "user.chat():close()"],
])("%s in a turn leaves no curl, and no key in a file or on a command line", async ([, action]) => {
  const w = world();
  const { editor, gateway } = await chat(w, { env: { TMPDIR: w.folder("tmp") } });
  await editor.do("submit", "SLOW<<300>>");
  await onScreen(editor).toContain("word1");
  const [curl] = w.sh(`pgrep -P ${await editor.companionPid()} curl`).split("\n");
  expect(w.sh(`ps -o args= -p ${curl}`)).not.toContain(gateway.key);
  await editor.lua(action);
  await expect.poll(() => isAlive(curl)).toBe(false);
  expect(JSON.stringify(w.files(w.root))).not.toContain(gateway.key);
  // CodeCompanion 19.0 raises an error of its own here.
  expect(await editor.lua("return vim.v.errmsg")).not.toContain("lua/session-id/");
});

test("two Neovims on one branch take turns, and a command runs once", async () => {
  const w = world();
  const [first, second] = [await chat(w), await chat(w)];
  await first.editor.do("submit", `RUN<<sleep 2; echo ran | tee -a ${w.path("runs")}>>`);
  await onScreen(first.editor).toContain("terminal");
  await second.editor.do("send", "two");
  expect(await notes(second.editor)).toEqual([expect.stringContaining("Another turn is running")]);
  expect([w.sh("cat runs"), shown(first.gateway).text]).toEqual(["ran", "two"]);
});

test("two fresh Neovims finish overlapping turns in two repositories", async () => {
  const w = world();
  w.repo("other");
  const editors = [(await chat(w)).editor, (await chat(w, { cwd: "other" })).editor];
  await Promise.all(editors.map((editor) => editor.do("send", "SLOW<<10>>")));
  for (const editor of editors)
    expect([await editor.do("screen"), await notes(editor)]).toEqual([expect.stringContaining("word10"), []]);
});

test("a tool shows its whole command and its outcome, and a buffer that it changed is reloaded", async () => {
  const w = world();
  w.repo();
  const file = w.write("app/a.txt", "before");
  const { editor, gateway } = await chat(w, { edit: file });
  await editor.command("wincmd p | enew | wincmd p");
  await editor.do("send", `RUN<<cd ${w.root} && echo afterwards >${file} && false>>`);
  expect(await editor.do("screen")).toContain(
    `- ✗ \`terminal: cd ${w.root} && echo afterwards >${file} && false\``,
  );
  await editor.do("send", "#{buffer:a.txt} Now?");
  expect(shown(gateway).text).toContain("afterwards");
});

test("a CodeCompanion that sends past our transport has its turn refused by Hermes", async () => {
  const w = world();
  const gateway = await w.hermes();
  const front = await w.front(gateway);
  const { editor } = await chat(w, { gateway: front });
  await editor.lua(
    `user.chat():add_callback("on_submitted", function(chat) chat.adapter.opts.request = nil end)`,
  );
  await editor.do("submit", "one");
  await expect
    .poll(() => posts(front)[0]?.headers["x-hermes-session-id"])
    .toContain("unsupported-codecompanion");
  await editor.do("await_answer");
  expect(await gateway.sessions()).toEqual([]);
});
