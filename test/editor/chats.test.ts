// The Lua above the bridge, with a fake bridge. test/chat has the same with the real CodeCompanion.
import { expect, test } from "vitest";
import { fakeChat } from "../support/fake-chat";
import { MAIN, onScreen, prompted, says } from "../support/steps";
import { hermesTest, isAlive, suffixed, world } from "../support/world";

const state = (editor) => editor.lua(`return require("session-id").state()`);

hermesTest("a chat follows its window, shows history until it is used, and says where it leads", async () => {
  const w = world();
  w.repo("other");
  await (await w.hermes()).seed(MAIN, ["about main", "```lua\ncut"]);
  const { editor, gateway } = await fakeChat(w);
  await onScreen(editor).toMatch(/about main.*```lua\ncut\n```\n\n## Me/s);
  await editor.command("wincmd p | lcd ../other | wincmd p");
  await editor.do("hide");
  await editor.lua(`require("session-id.chat.bridge").show(user.chat(), true)`);
  await onScreen(editor).not.toContain("about main");
  await editor.do("send", "one");
  expect([await gateway.said("nvim-other-main"), await editor.status()]).toEqual([
    ["one"],
    "nvim-other-main",
  ]);
  await expect.poll(() => editor.do("label")).toBe("→ nvim-other-main");
});

hermesTest("pin, carry, list and a chat for each branch work together", async () => {
  const w = world();
  const { editor, gateway } = await fakeChat(w, { open: false });
  await editor.command("SessionId chat");
  await editor.do("send", "MARK_plan");
  await editor.do("type", "a draft");
  w.sh("git switch -c build", "app");
  await editor.command("SessionId chat");
  await says(editor, "SessionId carry");
  await editor.do("send", "go");
  expect(await editor.do("screen")).toContain("I know of: plan.");

  w.sh("git switch main", "app");
  await editor.command("SessionId chat");
  expect([await editor.do("draft"), await editor.lua("return #vim.api.nvim_list_wins()")]).toEqual([
    "a draft",
    2,
  ]);
  w.sh("git switch build", "app");
  expect(await says(editor, "SessionId")).toBe(`session-id: ${MAIN}`);
  expect(await says(editor, "SessionId unpin")).toContain("nvim-app-build");
  expect(await prompted(editor, "SessionId list")).toHaveLength(2);
  await editor.do("choose", MAIN);
  await onScreen(editor).toContain(`Earlier in \`${MAIN}\``);
  await editor.do("send", "attached");
  expect(await gateway.said(MAIN)).toEqual(["MARK_plan", "attached"]);
});

hermesTest("a chat is working until its follow-up has been answered", async () => {
  const { editor, gateway } = await fakeChat(world());
  await editor.lua(`user.submit("one") user.chat().follow_up = "SLOW<<20>>"`);
  await onScreen(editor).toContain("word1");
  expect(await state(editor)).toBe("working");
  await editor.do("await_answer");
  expect([await state(editor), await gateway.said(MAIN)]).toEqual(["idle", ["one", "SLOW<<20>>"]]);
});

hermesTest("a slow call for an id leaves a running turn alone", async () => {
  const w = world();
  const { editor } = await fakeChat(w);
  await editor.do("submit", "SLOW<<40>>");
  await onScreen(editor).toContain("word1");
  const pid = await editor.companionPid();
  process.kill(pid, "SIGSTOP");
  expect(await editor.ask()).toEqual({ problem: expect.stringContaining("timed out") });
  process.kill(pid, "SIGCONT");
  await editor.do("await_answer");
  expect(await editor.do("screen")).toMatch(/word40\s+## Me/);
});

hermesTest("a companion that dies in a turn leaves the chat usable, and nothing goes twice", async () => {
  const { editor, gateway } = await fakeChat(world());
  await editor.do("submit", "SLOW<<40>>");
  await onScreen(editor).toContain("word1");
  process.kill(await editor.companionPid(), "SIGKILL");
  await editor.do("await_answer");
  await editor.do("send", "two");
  expect(await gateway.said(MAIN)).toEqual(["SLOW<<40>>", "two"]);
});

hermesTest(
  "a tool's line ends with its outcome, and a hidden buffer that it changed is reloaded",
  async () => {
    const w = world();
    const { editor } = await fakeChat(w);
    const file = w.write("app/a.txt", "before");
    await editor.lua("vim.fn.bufload(vim.fn.bufadd(...))", file);
    await editor.do("send", `RUN<<echo afterwards | tee ${file}>>`);
    expect((await editor.do("screen")).match(/^- .*/gm)).toEqual([
      `- ✓ \`terminal: echo afterwards | tee ${file}\``,
    ]);
    expect(await editor.lua("return vim.fn.getbufline(..., 1)", file)).toEqual(["afterwards"]);
  },
);

test("a hidden chat keeps its question, and says once that it waits and that it failed", async () => {
  const w = world();
  const { editor, gateway } = await fakeChat(w, { gateway: await w.standIn() });
  gateway.script.push(async (run) => {
    await editor.do("hide");
    await run.askApproval("reboot");
    await editor.do("hide");
    run.finish("Out of credit");
  });
  await editor.do("submit", "one");
  await expect.poll(() => state(editor)).toBe("waiting");
  expect(await editor.lua("return #user.prompts")).toBe(0);
  await editor.command("SessionId chat");
  await editor.do("choose", "Deny");
  await expect.poll(() => state(editor)).toBe("idle");
  expect(await editor.do("read_notices")).toEqual([
    expect.stringContaining("waits for your approval"),
    expect.stringContaining("failed"),
  ]);
});

test("stopping takes back a message that has not gone, and wiping the buffer stops one that has", async () => {
  const w = world();
  const { editor, gateway } = await fakeChat(w, { gateway: await w.standIn() });
  await editor.lua(`user.submit("SLOW<<300>>") user.stop() vim.wait(300)`);
  expect([await editor.do("draft"), gateway.turns]).toEqual(["SLOW<<300>>", []]);

  await editor.do("submit");
  await onScreen(editor).toContain("word1");
  const curl = w.sh(`pgrep -P ${await editor.companionPid()} curl`).split("\n");
  await editor.command("bwipeout!");
  await expect.poll(() => [gateway.turns[0].run.outcome, curl.filter(isAlive)]).toEqual(["stopped", []]);
  expect([await state(editor), await editor.lua("return vim.v.errmsg")]).toEqual(["idle", ""]);
});

test.for(["q", "the turn's end"])(
  "an approval that is open at %s is never answered on the gateway",
  async (ending) => {
    const w = world();
    const { editor, gateway } = await fakeChat(w, { gateway: await w.standIn() });
    gateway.script.push((run) => run.askApproval("reboot"));
    await editor.do("submit", "one");
    await editor.do("prompt");
    await (ending === "q" ? editor.do("stop") : gateway.turns[0].run.finish());
    await editor.do("await_answer");
    await editor.do("choose", "Allow once");
    expect(await editor.notice("WARN")).toContain("your choice was not used");
    await editor.do("send", "two");
    expect(gateway.requests.map(({ path }) => path).join()).not.toContain("approval");
  },
);

test("clearing a used chat offers a new conversation", async () => {
  const w = world();
  const { editor } = await fakeChat(w, { gateway: await w.standIn(), options: { pin: true } });
  await editor.do("send", "one");
  await editor.do("clear");
  await editor.do("choose", "Yes");
  await expect.poll(() => editor.status()).toEqual(suffixed(MAIN));
});

test("another gateway's turn gets its header, and none without an id", async () => {
  const w = world();
  const { editor } = await fakeChat(w, {
    gateway: await w.standIn(),
    adapter: { header: "Helicone-Session-Id" },
  });
  expect(await editor.do("submit", "one")).toMatchObject({
    destination: { id: MAIN },
    headers: { "Helicone-Session-Name": "app" },
  });
  w.write("app/.git/HEAD", "");
  expect([await editor.do("submit"), await editor.notice("ERROR")]).toEqual([
    null,
    expect.stringContaining("Not sent"),
  ]);
});

hermesTest("health says which Hermes it found and what that cannot do", async () => {
  const { editor } = await fakeChat(world(), { open: false });
  await editor.command("checkhealth session-id");
  await expect
    .poll(() => editor.lua(`return table.concat(vim.fn.getline(1, "$"), " ")`))
    .toMatch(
      /is nvim-app-main.*Hermes 0.19.0.*cannot ask for approval.*cannot stop a command.*cannot archive/,
    );
});

hermesTest("a command that follows a switch at once is about the new branch", async () => {
  const { editor } = await fakeChat(world());
  await editor.do("send", "one");
  await editor.lua(`os.execute("git switch -qc topic") vim.cmd("SessionId")`);
  expect(await editor.notice()).toBe("session-id: nvim-app-topic");
});
