// The Lua above the bridge and the proxy together, with a fake bridge. chat.test.ts has the real CodeCompanion.
import { resolve } from "node:path";
import { expect } from "vitest";
import { fakeChat } from "../support/fake-chat";
import { descendantsOf } from "../support/rig/processes";
import { onScreen } from "../support/steps";
import { isAlive } from "../support/world";
import { agentWorld, testFor } from "./support/world";

const test = testFor("scripted");

async function agentChat(w, ...overrides) {
  const { command, env } = w.setup;
  const gateway = await w.standIn();
  const { editor } = await fakeChat(w, { gateway, env, options: { node: process.execPath } });
  await editor.lua(
    "loadfile((...))(select(2, ...))",
    resolve("test/agent/support/fake-agent-bridge.lua"),
    command,
  );
  await editor.do("use_agent", ...overrides);
  return editor;
}

/** Sends a message, and gives the answer. */
async function say(editor, ...text) {
  const answers = async () => (await editor.do("screen")).split("## Agent\n\n").slice(1);
  const { length } = await answers();
  await editor.do("submit", ...text);
  await expect.poll(async () => (await answers())[length]).toContain("## Me");
  return (await answers())[length].split("\n\n## Me")[0];
}

const shellOf = (editor) => editor.lua("return user.chat().connection.process.pid");
const proxyOf = async (editor) => descendantsOf(await shellOf(editor))[0];

test("an unused chat shows each branch's history at once, and a used one says that it has moved", async () => {
  const w = await agentWorld();
  await w.once("MARK_main");
  w.git("switch -qc topic");
  await w.once("MARK_topic");
  const editor = await agentChat(w);
  await onScreen(editor).toContain("MARK_topic");
  w.git("switch -q main");
  await onScreen(editor).toContain("MARK_main");
  expect(await editor.do("screen")).not.toContain("MARK_topic");
  expect(await say(editor, "hello")).toBe("I know of: main.");
  w.git("switch -q topic");
  expect(await say(editor, "hello")).toMatch(/This goes to `nvim-app-topic`.*I know of: topic\./s);
});

test("an early submit goes once, and each session gets its own repository's rules once", async () => {
  const w = await agentWorld();
  const editor = await agentChat(w);
  const rulesIn = async () => (await say(editor, "SHOW<<>>")).match(/Rules of [^\\]*/g);
  expect(await rulesIn()).toEqual([`Rules of ${w.path("app")}`]);
  expect(w.log().filter((method) => method === "session/prompt")).toHaveLength(1);
  expect(await rulesIn()).toBeNull();
  await editor.command(`tcd ${w.repo("lib")}`);
  expect(await rulesIn()).toEqual([`Rules of ${w.path("lib")}`]);
  await editor.command(`tcd ${w.path("app")}`);
  expect(await rulesIn()).toBeNull();
});

test("a message that is stopped before it goes comes back, and stays its branch's", async () => {
  const w = await agentWorld("scripted claude", { loadMs: 500 });
  await w.once("hello");
  w.git("switch -qc topic");
  const editor = await agentChat(w);
  await say(editor, "MARK_topic");
  w.git("switch -q main");
  await editor.do("submit", "MARK_main");
  await expect.poll(w.log).toContain("session/load");
  await editor.do("stop");
  w.git("switch -q topic");
  expect(await say(editor)).toContain("was typed for `nvim-app-main`");
  expect(await editor.do("draft")).toBe("MARK_main");
});

test("a branch that the agent makes is not called empty, or another conversation", async () => {
  const w = await agentWorld();
  const editor = await agentChat(w);
  await say(editor, "MARK_plan UNASKED<<>> RUN<<git switch -c built; sleep 1>>");
  await expect.poll(() => editor.do("label")).toBe("→ nvim-app-built");
  expect(await say(editor, "hello")).toBe("I know of: plan.");
});

test("a branch that a pinned chat's agent makes goes on from that chat, which stays where it is", async () => {
  const w = await agentWorld();
  const editor = await agentChat(w);
  await editor.command("SessionId pin");
  await say(editor, "MARK_plan UNASKED<<>> RUN<<git switch -c built>>");
  expect(await w.once("MARK_built")).toContain("I know of: plan, built.");
  expect([await say(editor, "hello"), await editor.status()]).toEqual(["I know of: plan.", "nvim-app-main"]);
});

test("a follow-up that came back is refused once in another conversation", async () => {
  const w = await agentWorld();
  const editor = await agentChat(w);
  await say(editor, "MARK_main");
  await editor.lua(`user.chat().queued = "by the way"`);
  w.git("switch -qc topic");
  expect(await say(editor, "by the way")).toContain("was typed for `nvim-app-main`");
  expect(await say(editor)).toContain("I know of: nothing.");
});

test("a chat that cannot be read says why, and keeps its text", async () => {
  const w = await agentWorld();
  const editor = await agentChat(w);
  await editor.lua(`user.chat().read_fails = true`);
  expect(await say(editor, "hello")).toMatch(/Not sent. The chat could not be read.*no such rules/);
  expect([await editor.do("draft"), w.log().includes("session/prompt")]).toEqual(["hello", false]);
});

test("a pinned chat keeps its session, whose agent hears of the other branch", async () => {
  const w = await agentWorld();
  const editor = await agentChat(w);
  await say(editor, "MARK_main");
  await editor.command("SessionId pin");
  w.git("switch -qc topic");
  expect(await say(editor, "SHOW<<>>")).toContain("The checkout is now on topic.");
  expect(await say(editor, "hello")).toBe("I know of: main.");
});

test("the state follows an approval, and a message that was sent does not come back", async () => {
  const w = await agentWorld();
  const editor = await agentChat(w);
  expect(await say(editor, "SAY<<>>")).toContain("ended the turn with no answer");
  await editor.do("submit", "RUN<<true>>");
  await expect.poll(() => editor.lua(`return require("session-id").state()`)).toBe("waiting");
  await editor.do("stop");
  expect(await editor.do("draft")).toBe("");
});

test("an agent's command ends with the adapter, the buffer, a killed editor and a killed job", async () => {
  const w = await agentWorld();
  const endings = [
    (editor) => editor.do("use_agent"),
    (editor) => editor.command("bwipeout!"),
    (editor) => editor.quit(),
    async (editor) => process.kill(await shellOf(editor), "SIGKILL"),
  ];
  for (const end of endings) {
    const editor = await agentChat(w);
    w.sh("rm -f app/pid");
    await editor.do("submit", "UNASKED<<>> RUN<<echo $$ > pid; sleep 60>>");
    await w.pidIn("pid");
    const proxy = await proxyOf(editor);
    const family = [proxy, ...descendantsOf(proxy)];
    await end(editor);
    await expect.poll(() => family.filter(isAlive)).toEqual([]);
  }
});

test("a proxy that ends starts again, and a missing agent leaves the text where it is", async () => {
  const w = await agentWorld();
  const real = w.setup.command.join(" ");
  w.setup.command = [w.write("agent", `#!/bin/sh\nexec ${real}\n`, 0o755)];
  const editor = await agentChat(w);
  await say(editor, "MARK_one");
  process.kill(await proxyOf(editor), "SIGKILL");
  expect(await editor.notice("ERROR")).toContain("proxy has ended");
  w.sh("mv agent away");
  await editor.do("submit", "MARK_two");
  await expect.poll(() => editor.lua("return vim.inspect(user.notices)")).toMatch(/Install it.*Not sent/s);
  w.sh("mv away agent");
  expect(await say(editor)).toBe("I know of: one, two.");
});

test("the adapter's variables are the agent's, and do not move the registry", async () => {
  const w = await agentWorld();
  const env = { XDG_STATE_HOME: w.path("elsewhere"), CLAUDE_CONFIG_DIR: w.path("homes/work") };
  const editor = await agentChat(w, { env });
  const seen = JSON.parse(await say(editor, "SHOW<<>>")).env;
  expect([seen.XDG_STATE_HOME, seen.NVIM_SESSION_EDITOR]).toEqual([env.XDG_STATE_HOME, undefined]);
  expect(w.bindings()).toMatchObject([{ address: env.CLAUDE_CONFIG_DIR }]);
});

test("an adapter that is started for no chat gets no branch's conversation", async () => {
  const w = await agentWorld();
  await w.once("MARK_branch");
  expect(await w.once("MARK_errand", { env: { NVIM_SESSION_EDITOR: "{}" } })).toBe("I know of: errand.");
  expect(await w.once("hello")).toMatch(/I know of: branch\.$/);
});

test("the option carry takes nothing to another repository", async () => {
  const w = await agentWorld();
  const editor = await agentChat(w);
  await editor.setup({ node: process.execPath, carry: true });
  await say(editor, "MARK_app");
  w.git("switch -qc topic");
  expect(await say(editor, "hello")).toMatch(/goes along.*I know of: app\./s);
  await editor.command(`tcd ${w.repo("lib")}`);
  expect(await say(editor, "hello")).toContain("I know of: nothing.");
});
