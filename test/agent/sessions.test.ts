import { expect } from "vitest";
import { agentWorld, setOption, show, testFor } from "./support/world";

const test = testFor("scripted");

test("an agent that can close switches in place, and any other restarts", async () => {
  for (const [name, restarts] of Object.entries({ "scripted claude": false, "scripted codex": true })) {
    const w = await agentWorld(name);
    const client = await w.client();
    const { pid } = await show(client);
    w.git("switch -qc topic");
    expect((await show(client)).pid !== pid).toBe(restarts);
  }
});

test("a session learns nothing of the folder where the client started", async () => {
  const w = await agentWorld();
  const env = {
    OLDPWD: w.path("app"),
    NVIM_SESSION_ID: "nvim-app-main",
    NVIM_SESSION_WORKTREE: w.path("app"),
  };
  const client = w.connect({ env });
  await client.greet();
  await client.open(undefined, w.repo("lib"));
  const state = await show(client);
  expect([state.cwd, state.started]).toEqual([w.path("lib"), w.path("lib")]);
  expect(JSON.stringify(state)).not.toMatch(/[/-]app\b/);
});

test("a session that moves is told where it works now, once", async () => {
  const w = await agentWorld();
  await w.once("hello");
  w.git("switch -qc other; git worktree add -q ../tree main");
  const client = await w.client({ cwd: "tree" });
  expect((await show(client)).prompt[0].text).toContain(`The working directory is now ${w.path("tree")}.`);
  expect((await show(client)).prompt).toHaveLength(1);
});

test("a command goes first and alone, and a transcript waits for the next message", async () => {
  const w = await agentWorld("scripted opencode");
  await w.once("MARK_one");
  w.git("switch -qc other; git worktree add -q ../tree main");
  const client = await w.client({ cwd: "tree" });
  expect((await show(client, "/review ")).prompt.map(({ text }) => text)).toEqual(["/review ", "SHOW<<>>"]);
  await client.quit();
  expect(await w.once("MARK_two", { cwd: "tree" })).toMatch(/I know of: one, two\.$/);
});

test("each home has its own binding, however it is spelled, and a claim keeps eight", async () => {
  const w = await agentWorld();
  const inHome = (text, home) => w.once(text, { env: { CLAUDE_CONFIG_DIR: home } });
  w.sh("mkdir homes; ln -s homes link");
  await inHome("MARK_work", w.path("link/work"));
  expect(await inHome("MARK_own", w.path("homes/own"))).toBe("I know of: own.");
  expect(await inHome("MARK_more", "../homes/work/")).toMatch(/I know of: work, more\.$/);
  for (let number = 1; number <= 7; number++) await inHome("hello", w.path(`homes/${number}`));
  expect(w.bindings().map(({ address }) => address.split("/").at(-1))).toEqual([..."7654321", "work"]);
});

test("a new chat gets the model back, and never a wider mode", async () => {
  const w = await agentWorld();
  const client = await w.client();
  await setOption(client, "model", "large");
  await setOption(client, "mode", "bypass");
  await client.say("hello");
  w.git("switch -qc topic");
  expect(await show(client)).toMatchObject({ model: "large", mode: "bypass" });
  await client.quit();
  // Not even from a record that says so.
  w.sh(`sed -i 's/"model":"large"/&,"mode":"bypass"/' ${w.registry}/ids/*`);
  expect(await show(await w.client())).toMatchObject({ model: "large", mode: "default" });
});

test("a planning branch stays so when a wider chat moves to it, until the agent leaves that mode", async () => {
  const w = await agentWorld();
  await w.once("MODE<<plan>>");
  w.git("switch -qc topic");
  const client = await w.client();
  await setOption(client, "mode", "bypass");
  await client.say("hello");
  w.git("switch -q main");
  expect((await show(client)).mode).toBe("plan");
  expect(client.updates.findLast((update) => update.configOptions).configOptions[0].currentValue).toBe(
    "plan",
  );
  await client.say("MODE<<default>>");
  await client.quit();
  expect((await show(await w.client())).mode).toBe("default");
});

test("a turn is refused if the agent will not take the mode", async () => {
  const w = await agentWorld();
  const client = await w.client();
  await setOption(client, "mode", "plan");
  w.write("homes/scripted/no-modes", "");
  w.git("switch -qc topic");
  await expect(client.say("hello")).rejects.toThrow("Not sent. The agent would not take the mode plan");
  expect(w.log()).not.toContain("session/prompt");
});

test("a prompt does not come between two settings", async () => {
  const w = await agentWorld();
  const client = await w.client();
  const settings = setOption(client, "model", "large").then(() => setOption(client, "mode", "plan"));
  const [state] = await Promise.all([show(client), settings]);
  expect(state.mode).toBe("plan");
});

test("a branch that the agent only switches to, or that the user makes meanwhile, gets nothing", async () => {
  const w = await agentWorld();
  w.sh("GIT_COMMITTER_DATE='2020-01-01 12:00' git branch old", "app");
  const client = await w.client();
  await client.say("MARK_main RUN<<git switch old>>");
  expect(await client.say("MARK_old")).toMatch(/I know of: old\.$/);

  const running = client.say("RUN<<echo $$ > pid; until [ -e done ]; do sleep 0.02; done>>");
  await w.pidIn("pid");
  w.git("switch -qc mine; touch done");
  await running;
  expect(await client.say("MARK_mine")).toMatch(/I know of: mine\.$/);
});

test("loading one of the agent's own ids adopts it, and copies it if another branch has it", async () => {
  const w = await agentWorld();
  const terminal = await w.client({ direct: true });
  await terminal.say("MARK_terminal");
  await w.once("MARK_replaced");
  const resume = async (text) => {
    const client = w.connect();
    await client.greet();
    await client.open(terminal.sessionId);
    await client.say(text);
    await client.quit();
  };
  await resume("MARK_main");
  expect(w.bindings()[0]).toMatchObject({
    conversation: terminal.sessionId,
    details: { earlier: [expect.any(String)] },
  });
  w.git("switch -qc topic");
  await resume("MARK_topic");
  expect(await w.once("hello")).toMatch(/I know of: terminal, main, topic\.$/);
  w.git("switch -q main");
  expect(await w.once("hello")).toMatch(/I know of: terminal, main\.$/);

  const client = w.connect();
  await client.greet();
  await expect(client.open("unknown")).rejects.toThrow("has no session unknown");
});

test("with --carry, a used session takes its transcript to an empty branch only", async () => {
  const w = await agentWorld("scripted codex");
  const client = await w.client({ args: ["--carry"] });
  await client.say("MARK_main");
  w.git("switch -qc topic");
  expect(await client.say("MARK_topic")).toMatch(/I know of: main, topic\.$/);
  w.git("switch -q main");
  expect(await client.say("MARK_back")).toMatch(/I know of: main, back\.$/);
});

test("a link to another repository's file is refused once", async () => {
  const w = await agentWorld();
  const link = (repo) => ({
    type: "resource_link",
    name: "file",
    uri: `file://${w.write(`${repo}/a b`, "")}`,
  });
  w.repo("lib");
  const client = await w.client();
  expect(await client.say("MARK_own ", link("app"))).toBe("I know of: own.");
  await expect(client.say("MARK_lib ", link("lib"))).rejects.toThrow(/Not sent\..*lib.*send again/);
  expect(await client.say("MARK_lib ", link("lib"))).toBe("I know of: own, lib.");
});

test("a wide mode that the agent kept by itself spreads to no other branch", async () => {
  const w = await agentWorld("scripted claude", { loadsIn: "bypass" });
  await w.once("hello");
  const client = await w.client();
  expect((await show(client)).mode).toBe("bypass");
  w.git("switch -qc topic");
  expect((await show(client)).mode).toBe("default");
});
