import { once } from "node:events";
import { renameSync } from "node:fs";
import { describe, expect } from "vitest";
import { descendantsOf } from "../support/rig/processes";
import { isAlive } from "../support/world";
import { agentWorld, REAL, testFor } from "./support/world";

const SCRIPTED = ["scripted claude", "scripted codex", "scripted opencode", "scripted gemini"];
/** How to choose a mode that does not write. Hermes has none. */
const CAUTIOUS = { codex: "read-only", hermes: undefined };

const modeOf = ({ configOptions, modes }) =>
  configOptions?.find(({ id }) => id === "mode").currentValue ?? modes.currentModeId;

function setMode(client, value) {
  return client.state.configOptions
    ? client.request("session/set_config_option", { configId: "mode", value })
    : client.request("session/set_mode", { modeId: value });
}

// The same stories hold for every agent, real or scripted.
describe.each([...SCRIPTED, ...REAL])("%s", { timeout: 120_000 }, (name) => {
  const test = testFor(name);

  test("each branch keeps its conversation over a switch, a rename and a restart", async () => {
    const w = await agentWorld(name);
    const client = await w.client();
    expect(await client.say("MARK_main")).toMatch(/I know of: main\.$/);
    w.git("switch -qc topic");
    expect(await client.say("MARK_topic")).toMatch(/nvim-app-topic, a new.*I know of: topic\.$/s);
    w.git("switch -q main");
    expect(await client.say("MARK_back")).toMatch(/I know of: main, back\.$/);
    await client.quit();

    w.git("switch -q topic; git branch -m renamed");
    expect(await w.once("MARK_again")).toMatch(/I know of: topic, again\.$/);
  });

  test("it follows its branch to a subfolder and a worktree, and its tools run there", async () => {
    const w = await agentWorld(name);
    await w.once("MARK_one");
    w.folder("app/src");
    expect(await w.once("MARK_two", { cwd: "app/src" })).toMatch(/I know of: one, two\.$/);

    w.git("switch -qc other; git worktree add -q ../tree main");
    const client = await w.client({ cwd: "tree" });
    expect(await client.say("MARK_three")).toMatch(/I know of: one, two, three\.$/);
    expect(await client.say("RUN<<pwd>>")).toContain(w.path("tree"));
    await client.quit();
    expect(await w.once("MARK_four", { cwd: "tree" })).toMatch(/I know of: one, two, three, four\.$/);
  });

  test("a moved folder keeps it, or says that it is lost", async () => {
    const w = await agentWorld(name);
    await w.once("MARK_one");
    renameSync(w.path("app"), w.path("moved"));
    const client = await w.client({ cwd: "moved" });
    const expected = name === "gemini" ? /no longer has.*I know of: two\.$/s : /I know of: one, two\.$/;
    expect(await client.say("MARK_two")).toMatch(expected);
    expect(await client.say("RUN<<pwd>>")).toContain(w.path("moved"));
  });

  test("a branch that the agent makes goes on from a copy", async () => {
    const w = await agentWorld(name);
    const client = await w.client();
    // Its usual sandbox keeps .git read-only.
    if (name === "codex") await setMode(client, "agent-full-access");
    await client.say("MARK_plan");
    await client.say("RUN<<git switch -c built>>");
    expect(await client.say("MARK_build")).toMatch(/I know of: plan, build\.$/);
    w.git("switch -q main");
    expect(await client.say("MARK_later")).toMatch(/I know of: plan, later\.$/);
    w.git("switch -q built");
    expect(await client.say("MARK_end")).toMatch(/I know of: plan, build, end\.$/);
  });

  test("two clients on one branch lose no turn", async () => {
    const w = await agentWorld(name);
    const first = await w.client();
    await first.say("MARK_a");
    const second = await w.client();
    const slow = first.say("MARK_b SLOW<<10>>");
    await once(first, "word");
    expect(await second.say("MARK_c")).toMatch(/I know of: a, b, c\.$/);
    expect(await slow).toContain("word10");
    expect(await first.say("MARK_d")).toMatch(/I know of: a, b, c, d\.$/);
  });

  test("a cancel between turns or during a command leaves the session usable", async () => {
    const w = await agentWorld(name);
    const client = await w.client();
    await client.say("MARK_one");
    client.cancel();
    expect(await client.say("MARK_two")).toMatch(/I know of: one, two\.$/);
    const running = client.prompt("RUN<<echo $$ > pid; sleep 60>>");
    await w.pidIn("pid");
    client.cancel();
    expect((await running).result.stopReason).toBe("cancelled");
    expect(await client.say("SAY<<usable>>")).toMatch(/usable$/);
    expect(await client.say("MARK_three")).toMatch(/I know of: one, two, three\.$/);
  });

  test("a message that is stopped in its answer is not forgotten", async () => {
    const w = await agentWorld(name);
    const client = await w.client();
    const running = client.prompt("MARK_stopped SLOW<<600>>");
    await expect.poll(() => JSON.stringify(client.updates), { timeout: 30_000 }).toContain("word2");
    client.cancel();
    await running;
    // The stopped message may come along, so this overrules its order.
    await client.say("MARK_next SLOW<<0>> SAY<<.>>");
    expect(await client.say("hello")).toMatch(/I know of: stopped, next\.$/);
  });

  test("neither the agent nor its command outlives the client", async () => {
    const w = await agentWorld(name);
    const client = await w.client();
    void client.prompt("RUN<<echo $$ > pid; sleep 60>>");
    await w.pidIn("pid");
    const family = descendantsOf(client.process.pid);
    expect(family.length).toBeGreaterThan(1);
    await client.quit();
    await expect.poll(() => family.filter(isAlive)).toEqual([]);
  });

  test("a lost session is said so, and its id is kept", async () => {
    const w = await agentWorld(name);
    await w.once("MARK_one");
    const [{ conversation }] = w.bindings();
    w.sh("cd homes/*; rm -rf projects sessions *.sqlite* opencode .gemini/tmp state.db* *-*.json");
    expect(await w.once("MARK_two")).toMatch(/no longer has the session.*I know of: two\.$/s);
    expect(w.bindings()[0].details.earlier).toEqual([conversation]);
  });

  if (name === "hermes") return;
  test("a mode that does not write holds after a switch and a restart", async () => {
    const w = await agentWorld(name);
    const mode = CAUTIOUS[name] ?? "plan";
    const client = await w.client();
    await client.say("hello");
    await setMode(client, mode);
    w.git("switch -qc topic");
    await client.say("hello");
    await client.quit();
    expect(modeOf((await w.client()).state)).toBe(mode);
    w.git("switch -q main");
    expect(modeOf((await w.client()).state)).toBe(mode);
  });
});
