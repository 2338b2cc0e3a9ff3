import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect } from "vitest";
import { isAlive } from "../support/world";
import { agentWorld, REAL, testFor } from "./support/world";

const test = testFor("scripted", { needsPlugins: true });
const screen = (editor) => expect.poll(() => editor.do("screen"), { timeout: 30_000 });

const isFirstRelease = async (editor) =>
  /^19\.0\./.test(await editor.lua(`return require("codecompanion").version()`));

async function stop(editor) {
  await editor.lua("user.chat():stop()");
  await expect.poll(() => editor.lua("return vim.bo[user.chat().bufnr].modifiable")).toBe(true);
  // CodeCompanion 19.0 would take the stopped turn's reply for that of the next.
  await sleep(300);
}

/** What the scripted agent was sent, from its answer to SHOW. */
async function sent(editor, text = "") {
  const drawn = await editor.say(`${text} SHOW<<>>`);
  return JSON.parse(/^\{.*\}$/m.exec(drawn)[0])
    .prompt.map((block) => block.text)
    .join("");
}

describe.each(["scripted codex", ...REAL])("%s", { timeout: 120_000 }, (name) => {
  testFor(name, { needsPlugins: true })("a chat follows a switch, :tcd and a restart", async () => {
    const w = await agentWorld(name);
    w.repo("lib");
    const editor = await w.chat();
    // This is before the session is ready.
    expect(await editor.say("MARK_main")).toContain("I know of: main.");
    w.git("switch -qc topic");
    expect(await editor.say("MARK_topic")).toMatch(/This goes to `nvim-app-topic`.*I know of: topic\./s);
    await editor.command(`tcd ${w.path("lib")}`);
    expect(await editor.say("MARK_lib")).toContain("I know of: lib.");
    expect(await editor.status()).toBe("nvim-lib-main");
    const family = editor.family();
    await editor.quit();
    await expect.poll(() => family.filter(isAlive)).toEqual([]);

    const next = await w.chat();
    await screen(next).toMatch(/Earlier in `nvim-app-topic`.*MARK_topic/s);
    w.git("switch -q main");
    await screen(next).toMatch(/Earlier in `nvim-app-main`.*MARK_main/s);
    expect(await next.say("MARK_again")).toContain("I know of: main, again.");
    expect(await next.do("read_notices", "WARN")).toEqual([]);
  });
});

test.for(["ga", "bwipeout!", "qa!", "close"])("no agent or command outlives %s", async (how) => {
  const w = await agentWorld();
  const editor = await w.chat();
  await editor.say("hello");
  const { pid } = JSON.parse(/^\{.*\}$/m.exec(await editor.say("SHOW<<>>"))[0]);
  await editor.do("submit", "UNASKED<<>> RUN<<echo $$ > pid; sleep 60>>");
  const family = [pid, await w.pidIn("pid"), Number(w.sh(`ps -o ppid= -p ${pid}`))];
  if (how === "ga") await editor.do("change_adapter", "stock");
  else if (how === "close") await editor.lua("user.chat():close()");
  else await editor.nvim.input(`<Esc>:${how}<CR>`);
  await expect.poll(() => family.filter(isAlive)).toEqual([]);
});

test("ga to an agent goes on in the branch's conversation, and sends none of the old turns", async () => {
  const w = await agentWorld();
  await w.once("MARK_earlier");
  const editor = await w.chat({ open: false });
  await editor.command("CodeCompanionChat adapter=stock");
  await editor.connected();
  expect(await editor.say("MARK_stock")).toContain("I know of: stock.");
  await editor.do("change_adapter", "agent");
  expect(await editor.say("MARK_ours")).toContain("I know of: earlier, ours.");
});

test("a stopped message is not sent again, here or on another branch", async () => {
  const w = await agentWorld();
  const editor = await w.chat();
  await editor.do("submit", "MARK_stopped SLOW<<100>>");
  await screen(editor).toContain("word1");
  await stop(editor);
  w.git("switch -qc topic");
  expect(await editor.say("MARK_topic")).toContain("I know of: topic.");
  w.git("switch -q main");
  expect(await editor.say("MARK_back")).toContain("I know of: stopped, back.");
});

test("a message that is stopped during a switch comes back, and is not sent elsewhere unasked", async () => {
  const w = await agentWorld("scripted claude", { loadMs: 1000 });
  await w.once("hello");
  w.git("switch -qc topic");
  const editor = await w.chat();
  await editor.say("MARK_topic");
  w.git("switch -q main");
  await editor.do("submit", "MARK_main");
  await expect.poll(w.log).toContain("session/load");
  await stop(editor);
  expect(await editor.do("draft")).toBe("MARK_main");
  w.git("switch -q topic");
  expect(await editor.say()).toContain("was typed for `nvim-app-main`");
  expect(await editor.do("draft")).toBe("MARK_main");
});

test("another repository's file is refused once, and goes by its full path", async () => {
  const w = await agentWorld();
  w.repo("lib");
  const editor = await w.chat();
  await editor.do("attach_file", w.write("lib/notes.txt", "private"));
  expect(await editor.say("SHOW<<>>")).toContain("`notes.txt` belongs to `lib`");
  expect(w.log()).not.toContain("session/prompt");
  expect(await editor.do("draft")).toMatch(/notes\.txt.*SHOW<<>>$/s);
  expect(await sent(editor)).toContain(w.path("lib/notes.txt"));
  w.git("switch -qc topic");
  expect(await editor.say("hello")).toContain("now off the Context list");
});

test("each session gets its own repository's rules, once", async () => {
  const w = await agentWorld();
  w.repo("lib");
  w.write("app/AGENTS.md", "Rule of app");
  w.write("lib/AGENTS.md", "Rule of lib");
  const editor = await w.chat();
  expect(await sent(editor)).toContain("Rule of app");
  expect(await sent(editor)).not.toContain("Rule of");
  w.git("switch -qc topic");
  expect(await sent(editor)).toContain("Rule of app");
  await editor.command(`tcd ${w.path("lib")}`);
  expect((await sent(editor)).match(/Rule of \w+/g)).toEqual(["Rule of lib"]);
  const next = await w.chat();
  await screen(next).toContain("with attachments");
  expect(await sent(next)).not.toContain("Rule of");
});

test("a missing agent is named and the text stays, until it is installed", async () => {
  const w = await agentWorld();
  const real = w.setup.command;
  w.setup.command = [w.path("later")];
  const editor = await w.chat();
  expect(await editor.notice("ERROR")).toMatch(/later could not be started.*Install it/);
  await editor.do("submit", "MARK_kept");
  await expect.poll(() => editor.notice("ERROR")).toContain("Not sent");
  w.write("later", `#!/bin/sh\nexec ${real.join(" ")}\n`, 0o755);
  expect(await editor.say()).toContain("I know of: kept.");
});

test("a proxy that is killed starts again at the next message", async () => {
  const w = await agentWorld();
  const editor = await w.chat();
  const { pid } = JSON.parse(/^\{.*\}$/m.exec(await editor.say("MARK_one SHOW<<>>"))[0]);
  process.kill(Number(w.sh(`ps -o ppid= -p ${pid}`)), "SIGKILL");
  expect(await editor.notice("ERROR")).toContain("proxy has ended");
  expect(await editor.say("MARK_two")).toContain("I know of: one, two.");
});

test("a turn with no answer does not swallow the next message", async () => {
  const w = await agentWorld();
  const editor = await w.chat();
  await editor.say("SAY<<>>");
  expect(await editor.say("MARK_next")).toContain("I know of: next.");
});

test("state() follows an approval, and a hidden chat says when it has answered", async ({ skip }) => {
  const w = await agentWorld();
  const editor = await w.chat();
  if (await isFirstRelease(editor)) skip("its approval prompt needs a terminal");
  const state = () => expect.poll(() => editor.lua(`return require("session-id").state()`));
  await editor.do("submit", "RUN<<true>>");
  await state().toBe("waiting");
  await stop(editor);
  await state().toBe("idle");
  await editor.do("submit", "SLOW<<5>>");
  await state().toBe("working");
  await editor.command("CodeCompanionChat Toggle");
  await expect.poll(() => editor.do("read_notices")).toContainEqual(expect.stringContaining("has answered"));
});

test("pin, unpin, new and info", async () => {
  const w = await agentWorld();
  const editor = await w.chat();
  await editor.say("MARK_main");
  await editor.command("SessionId pin");
  w.git("switch -qc topic");
  expect(await editor.say("MARK_pinned")).toContain("I know of: main, pinned.");
  await editor.do("read_notices");
  await editor.command("SessionId info");
  const resume = `CLAUDE_CONFIG_DIR=${w.path("homes/scripted")} claude --resume ${w.bindings()[0].conversation}`;
  expect(await editor.notice()).toContain(`cd ${w.path("app")} && ${resume}`);

  await editor.command("SessionId unpin");
  expect(await editor.say("MARK_topic")).toContain("I know of: topic.");
  await editor.command("SessionId new");
  await expect.poll(() => editor.status()).toMatch(/^nvim-app-topic-/);
  expect(await editor.say("MARK_fresh")).toContain("I know of: fresh.");
});

test("list attaches to a conversation in an earlier home, and adopt changes an unused chat", async () => {
  const w = await agentWorld();
  const old = await w.chat({ adapterEnv: { CLAUDE_CONFIG_DIR: w.path("homes/old") } });
  await old.say("MARK_old");
  await old.quit();
  w.git("switch -qc topic");
  await w.once("MARK_topic");
  w.git("switch -qc third");

  const editor = await w.chat();
  await editor.command("SessionId adopt nvim-app-topic");
  await editor.do("choose", "Yes");
  await screen(editor).toContain("MARK_topic");
  expect(await editor.say("MARK_third")).toContain("I know of: topic, third.");

  await editor.command("SessionId list");
  await editor.do("choose", "I know of: old.");
  await screen(editor).toContain("Earlier in `nvim-app-main`");
  expect(await editor.say("MARK_attached")).toContain("I know of: old, attached.");
});

test("/resume makes a session from the terminal the branch's own", async ({ skip }) => {
  const w = await agentWorld();
  await w.once("MARK_terminal", { direct: true });
  const editor = await w.chat();
  if (await isFirstRelease(editor)) skip("it has no /resume");
  await editor.connected();
  await editor.lua(`require("codecompanion.interactions.chat.slash_commands.builtin.resume")
    .new({ Chat = user.chat(), config = {} }):execute()`);
  await editor.do("choose", "-");
  expect(await editor.say("MARK_chat")).toContain("I know of: terminal, chat.");
  expect(await w.once("hello")).toContain("I know of: terminal, chat.");
});

test("health names the agent and its home, and a wrong name is an error", async () => {
  const w = await agentWorld();
  const editor = await w.chat({ open: false });
  await editor.command("checkhealth session-id");
  await expect
    .poll(() => editor.lua(`return table.concat(vim.fn.getline(1, "$"), " ")`))
    .toContain(`Claude Code starts, and its home is ${w.path("homes/scripted")}`);
  await expect(editor.lua(`require("session-id").agent("nobody")`)).rejects.toThrow(
    "no ACP adapter `nobody`",
  );
});
