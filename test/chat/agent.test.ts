import { once } from "node:events";
import { describe, expect } from "vitest";
import { texts } from "../support/steps";
import { SETUPS, suffixed, pluginTest as test, world } from "../support/world";

describe.for(SETUPS.slice(0, 2))("$name on the $engine engine", (setup) => {
  test("tools and status show as they happen, and an approval shows the whole command", async () => {
    const { editor, gateway } = await world().chat(setup);
    const command = `rm -r ${"long/".repeat(60)}\n## Me\necho end`;
    gateway.script.push(async (run) => {
      run.event("hermes.status", { kind: "info", text: "Thinking\n## Me" });
      run.event("hermes.tool.progress", {
        tool: "terminal",
        label: "ls",
        toolCallId: "c",
        status: "running",
      });
      run.say(`You chose ${await run.askApproval(command)}.`);
      run.event("hermes.tool.progress", { tool: "terminal", toolCallId: "c", status: "completed" });
      run.say(` Then ${await run.askApproval("reboot")}.`);
    });
    await editor.do("submit", "one");
    expect((await editor.do("prompt")).title).toContain(command.replaceAll("\n", " ⏎ "));
    expect(await editor.do("screen")).toMatch(/Thinking[\s\S]*terminal: ls/);
    await editor.do("choose", "Allow once");
    await editor.do("choose");
    await editor.do("await_answer");
    expect(gateway.turns[0].run.answer).toBe("You chose once. Then deny.");

    await editor.do("send", "two");
    expect([texts(gateway), await editor.do("read_notices")]).toEqual([["one", "two"], []]);
  });

  test("q stops the turn on the gateway, and it is not sent again", async () => {
    const { editor, gateway } = await world().chat(setup);
    gateway.script.push((run) => {
      run.say("Working on it");
      return once(run.response, "close");
    });
    await editor.do("submit", "one");
    await expect.poll(() => editor.do("screen")).toContain("Working on it");
    await editor.do("press", "q");
    await expect
      .poll(() => gateway.turns[0].run.outcome)
      .toBe(setup.engine === "new" ? "stopped" : "interrupted");
    await editor.do("await_answer");
    await editor.do("send", "two");
    expect([texts(gateway), await editor.do("read_notices", "WARN")]).toEqual([["one", "two"], []]);
  });
});

test("gx offers a new conversation", async () => {
  const { editor, gateway } = await world().chat();
  await editor.do("send", "one");
  await editor.do("press", "gx");
  expect((await editor.do("prompt")).title).toContain(":SessionId new");
  await editor.do("choose", "Yes");
  await editor.notice();
  await editor.do("send", "two");
  expect(gateway.turns[1]).toMatchObject({ id: suffixed("nvim-app-main"), text: "two" });
});

test("gr asks again, and says so", async () => {
  const { editor, gateway } = await world().chat();
  await editor.do("send", "one");
  await editor.do("press", "gr");
  await editor.do("await_answer");
  expect(texts(gateway)).toEqual(["one", "one"]);
  expect(await editor.do("screen")).toContain("gets the question a second time");
});

test("/fork says that the conversation is shared, and repeats nothing", async ({ skip }) => {
  const { editor, gateway } = await world().chat();
  await editor.do("send", "one");
  if (!(await editor.do("slash", "fork"))) skip("this CodeCompanion has no /fork");
  expect(await editor.notice("WARN")).toContain("same Hermes conversation");
  await editor.do("send", "two");
  expect(gateway.store.said("nvim-app-main")).toEqual(["one", "two"]);
});

test("/compact says what Hermes does, and sends no summary unasked", async () => {
  const { editor, gateway } = await world().chat();
  await editor.do("send", "one");
  await editor.do("slash", "compact");
  await expect.poll(() => editor.do("screen")).toMatch(/compresses its own history|Below is a summary/);
  await editor.do("await_answer");
  expect(gateway.store.said("nvim-app-main")).toEqual(["one"]);
  await editor.do("send", "two");
  expect(await editor.do("screen")).toContain("compresses its own history");
  expect(gateway.store.said("nvim-app-main")).toEqual(["one", expect.stringMatching(/^(Below .*)?two$/s)]);
});

test("a follow-up goes to the conversation of the turn that it follows", async ({ skip }) => {
  const w = world();
  const { editor, gateway } = await w.chat();
  if (!(await editor.lua("return user.chat().btw ~= nil"))) skip("this CodeCompanion has no follow-ups");
  gateway.script.push(async (run) => {
    await editor.lua(`user.chat():btw("by the way")`);
    w.sh("git switch -c topic", "app");
    run.say("Done");
  });
  await editor.do("submit", "one");
  await expect.poll(() => gateway.store.said("nvim-app-main")).toEqual(["one", "by the way"]);
});
