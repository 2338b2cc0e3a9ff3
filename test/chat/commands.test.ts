import { expect } from "vitest";
import { chat, MAIN, onScreen, prompted, says, shown, talkOn } from "../support/steps";
import { suffixed, chatTest as test, world } from "../support/world";

const lines = (editor) => editor.lua("return vim.api.nvim_buf_get_lines(0, 0, -1, false)");

test("new starts afresh, list shows both, and picking one attaches to it", async () => {
  const w = world();
  const { editor, gateway } = await chat(w);
  await talkOn(w, editor, ["done", "main"]);
  w.sh("git branch -D done", "app");
  await says(editor, "SessionId new");
  await editor.do("send", "SAY<<afresh>>");

  expect(await prompted(editor, "SessionId list")).toEqual([
    expect.stringMatching(/^\* main {9}hermes {2}just now {2}nvim-app-main-\w{8} {2}afresh$/),
    expect.stringMatching(/^ {2}main {9}hermes {2}just now {2}nvim-app-main {11}I know of: nothing.$/),
    expect.stringMatching(/^ {2}done \[gone\] {2}hermes/),
  ]);
  const preview = await editor.lua("return user.prompts[1].opts.preview_item(user.prompts[1].items[1]).buf");
  await expect.poll(() => editor.lua(`return vim.fn.getbufline(..., 1, "$")`, preview)).toContain("afresh");
  await editor.do("choose", "[gone]");
  await onScreen(editor).toContain("Earlier in `nvim-app-done`");
  await editor.do("send", "once more");
  expect(await gateway.said("nvim-app-done")).toEqual(["about done", "once more"]);
  expect(await editor.lua(`return vim.fn.getcompletion("SessionId log nvim-app-m", "cmdline")`)).toEqual([
    MAIN,
    suffixed(MAIN),
  ]);
});

test("a first chat offers the conversation that a hand-written header began", async () => {
  const w = world();
  w.repo("app", "https://example.org/team/shop.git");
  await (await w.hermes()).seed(MAIN, ["from before", "yes"]);
  const { editor } = await chat(w);
  await editor.do("choose", "Yes");
  await onScreen(editor).toContain("from before");
  expect([await editor.get(), await editor.status()]).toEqual([MAIN, MAIN]);
});

test("history comes when a gateway that was down is up again", async () => {
  const w = world();
  const gateway = await w.hermes();
  await gateway.seed(MAIN, ["from before", "yes"]);
  const front = await w.front(gateway);
  await front.stop();
  const { editor } = await chat(w, { gateway: front });
  expect(await editor.notice("WARN")).toContain("cannot be reached");
  await front.start();
  await editor.command("CodeCompanionChat Toggle");
  await editor.command("CodeCompanionChat Toggle");
  await onScreen(editor).toContain("from before");
});

test("health names each Hermes and what it cannot do", async () => {
  const w = world();
  const [gateway, newer] = [await w.hermes(), await w.standIn()];
  const adapters = {
    newer: { url: newer.url, key: newer.key },
    wrong: { url: gateway.url, key: "not-the-key" },
  };
  const { editor } = await chat(w, { open: false, adapters });
  await editor.command("checkhealth session-id");
  const report = async () => (await lines(editor)).join("\n");
  await expect
    .poll(report)
    .toMatch(
      /Hermes 0.19.0.*approval.*stop a command.*archive.*Hermes 0.22.3[^\n]*\n[^\n]*ERROR[^\n]*refused the key/s,
    );
  expect(await report()).not.toContain(gateway.key);
});

test("a used chat says that it leads to an empty conversation, and carry takes the plan along once", async () => {
  const w = world();
  const { editor, gateway } = await chat(w);
  await editor.do("send", "MARK_plan");
  w.sh("git switch -c build", "app");
  await expect.poll(() => editor.do("label")).toMatch(/^→ nvim-app-build\n.*is empty.\n:SessionId carry/);
  expect(await says(editor, "SessionId carry")).toContain(`${MAIN} goes along`);
  await editor.do("send", "now build that");
  await editor.do("send", "and test it");
  expect(await gateway.said("nvim-app-build")).toEqual([
    expect.stringMatching(/User: MARK_plan.*now build that$/s),
    "and test it",
  ]);
  expect(await gateway.said(MAIN)).toEqual(["MARK_plan"]);
  expect(await editor.do("screen")).not.toContain("has not seen");
});

test("a transcript that waits in a chat does not go to another repository unasked", async () => {
  const w = world();
  w.repo("other");
  const { editor, gateway } = await chat(w);
  await editor.do("send", "MARK_plan");
  w.sh("git switch -c build", "app");
  await says(editor, `SessionId carry ${MAIN}`);
  await editor.command("cd ../other");
  await editor.do("send", "hello");
  expect([await gateway.said("nvim-other-main"), await editor.do("screen")]).toEqual([
    [],
    expect.stringContaining("belongs to `app`"),
  ]);
});

test("chat keeps a buffer and a draft for each branch, and each stays with its branch", async () => {
  const w = world();
  const { editor, gateway } = await chat(w, { open: false });
  const windows = () => editor.lua("return #vim.api.nvim_list_wins()");
  await editor.command("SessionId chat");
  await editor.do("type", "main's draft");
  w.sh("git switch -c topic", "app");
  await editor.command("SessionId chat");
  await editor.do("send", "about topic");
  expect(await windows()).toBe(2);

  w.sh("git switch main", "app");
  await editor.command("SessionId chat");
  expect([await editor.do("draft"), await windows()]).toEqual(["main's draft", 2]);
  w.sh("git switch topic", "app");
  await editor.do("send");
  expect([await gateway.said(MAIN), shown(gateway).text]).toEqual([["main's draft"], "main's draft"]);
  await editor.command("SessionId chat");
  await editor.command("SessionId chat");
  expect([await windows(), await editor.lua("return #require('codecompanion').buf_get_chat()")]).toEqual([
    1, 2,
  ]);
});

test("state follows a turn in lualine, and a hidden chat says once that it waits and that it has answered", async () => {
  const w = world();
  const gateway = await w.standIn();
  const { editor } = await chat(w, { gateway });
  await editor.lua(`states = {}
    require("lualine").setup({ sections = { lualine_x = { "session_id" } } })
    vim.api.nvim_create_autocmd("User", { pattern = "SessionIdStateChanged", callback = function(event)
      table.insert(states, event.data.state)
    end })`);
  gateway.script.push(async (run) => {
    await editor.command("CodeCompanionChat Toggle");
    const choice = await run.askApproval("rm -r build\n## Me");
    await editor.command("CodeCompanionChat Toggle");
    run.say(`You chose ${choice}.`);
  });
  await editor.do("submit", "one");
  await expect
    .poll(() => editor.lua("return vim.api.nvim_eval_statusline(vim.wo.statusline, {}).str"))
    .toContain(`${MAIN} (waiting)`);
  expect([await editor.do("read_notices"), await editor.lua("return #user.prompts")]).toEqual([
    [expect.stringContaining("waits for your approval")],
    0,
  ]);

  await editor.command("CodeCompanionChat Toggle");
  expect((await editor.do("prompt")).title).toContain("rm -r build ⏎ ## Me");
  await editor.do("choose", "Allow once");
  await editor.do("await_answer");
  expect(await editor.do("read_notices")).toEqual([`session-id: The chat for ${MAIN} has answered.`]);
  expect(await editor.lua("return states")).toEqual(["working", "waiting", "working", "idle"]);
  expect(await editor.do("screen")).toContain("You chose once.");
});

test("an approval that is answered after q is not posted, and reasoning shows", async () => {
  const w = world();
  const { editor, gateway } = await chat(w, { gateway: await w.standIn() });
  gateway.script.push((run) => {
    run.think("Let me see.");
    return run.askApproval("reboot");
  });
  await editor.do("submit", "one");
  await editor.do("prompt");
  await editor.do("press", "q");
  await expect.poll(() => gateway.turns[0].run.outcome).toBe("stopped");
  await editor.do("choose", "Allow once");
  expect(await editor.notice("WARN")).toContain("your choice was not used");
  expect(gateway.requests.map(({ path }) => path).join()).not.toContain("approval");
  expect(await editor.do("screen")).toMatch(/Let me see\..*reboot.*Stopped\.\n/s);
});
