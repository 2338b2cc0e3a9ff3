import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { expect } from "vitest";
import { agentWorld, setOption, show, testFor } from "./support/world";

const test = testFor("scripted");

test("an agent that dies fails that turn alone, and one that dies between turns fails none", async () => {
  const w = await agentWorld();
  const client = await w.client();
  await setOption(client, "mode", "plan");
  await expect(client.say("MARK_one DIE<<>>")).rejects.toThrow("ended (status 7)");
  // This child keeps the agent's output open, so its end is slow to be complete.
  await client.say("HOLD<<>>");
  const { pid, mode } = await show(client);
  expect(mode).toBe("plan");
  process.kill(pid, "SIGKILL");
  await expect.poll(() => existsSync(`/proc/${pid}`)).toBe(false);
  expect(await client.say("MARK_two")).toBe("I know of: one, two.");
});

test("a session that another program holds is refused, and nothing is replaced", async () => {
  const w = await agentWorld("scripted codex", { without: ["list"] });
  await w.once("MARK_one");
  const before = w.bindings();
  const other = w.connect({ direct: true });
  await other.open(before[0].conversation);

  const client = await w.client();
  await expect(client.say("MARK_two")).rejects.toThrow(/Not sent\. Another program has Codex's session/);
  expect(w.bindings()).toEqual(before);
  await other.quit();
  expect(await client.say("MARK_three")).toMatch(/I know of: one, three\.$/);
});

test("a session that is listed and will not load is not taken for lost", async () => {
  const w = await agentWorld();
  await w.once("MARK_one");
  const broken = w.write(`homes/scripted/${w.bindings()[0].conversation}.broken`, "");
  const client = await w.client();
  await expect(client.say("MARK_two")).rejects.toThrow("would not open (service failure)");
  rmSync(broken);
  expect(await client.say("MARK_three")).toMatch(/I know of: one, three\.$/);
});

test("opening records nothing, since a session with no turn cannot be loaded", async () => {
  const w = await agentWorld();
  await (await w.client()).quit();
  expect(w.bindings()).toEqual([]);
  expect(await w.once("MARK_one")).toBe("I know of: one.");
});

test("a prompt that comes before the session is ready waits for it", async () => {
  const w = await agentWorld("scripted claude", { loadMs: 300 });
  const first = await w.client();
  await first.say("MARK_one");
  await first.quit();
  const client = w.connect();
  await client.greet();
  client.sessionId = first.sessionId;
  const [, answer] = await Promise.all([client.open(first.sessionId), client.say("MARK_two")]);
  expect(answer).toMatch(/I know of: one, two\.$/);
});

test("a prompt that is cancelled during a switch is never sent", async () => {
  const w = await agentWorld("scripted claude", { loadMs: 500 });
  const client = await w.client();
  await client.say("MARK_main");
  w.git("switch -qc topic");
  await client.say("MARK_topic");
  w.git("switch -q main");
  const stopped = client.prompt("MARK_stopped");
  await expect.poll(w.log).toContain("session/load");
  client.cancel();
  expect((await stopped).result.stopReason).toBe("cancelled");
  expect(w.log()).not.toContain("session/cancel");
  expect(await client.say("MARK_next")).toMatch(/I know of: main, next\.$/);
});

test("a chat opens while another is in a turn, says that it waits, and can take its prompt back", async () => {
  const w = await agentWorld();
  const first = await w.client();
  const slow = first.prompt("MARK_one SLOW<<600>>");
  await once(first, "word");
  const second = await w.client();
  const waiting = second.prompt("MARK_two");
  await expect
    .poll(() => second.updates.at(-1)?.content?.text)
    .toMatch(/in a turn in another chat\. Waiting/);
  second.cancel();
  expect((await waiting).result.stopReason).toBe("cancelled");
  first.cancel();
  await slow;
  expect(await second.say("MARK_three")).toMatch(/I know of: one, three\.$/);
});

test("an agent that ignores a cancel is restarted", async () => {
  const w = await agentWorld();
  const client = await w.client();
  const stuck = client.prompt("MARK_one STUBBORN<<>>");
  await once(client, "word");
  client.cancel();
  expect((await stuck).result.stopReason).toBe("cancelled");
  expect(await client.say("MARK_two")).toBe("I know of: one, two.");
});

test("a broken repository refuses the message, until it is mended", async () => {
  const w = await agentWorld();
  const client = await w.client();
  await client.say("MARK_one");
  w.sh("cp .git/config config; echo '[' >> .git/config", "app");
  await expect(client.say("MARK_two")).rejects.toThrow(/Not sent.*bad config/);
  w.sh("mv config .git/config", "app");
  expect(await client.say("MARK_three")).toBe("I know of: one, three.");
});

test("an agent that cannot load says so, and keeps its session while another chat opens", async () => {
  const w = await agentWorld("scripted unknown", { without: ["load"] });
  const client = await w.client();
  expect(await client.say("MARK_one")).toMatch(/cannot load sessions/);
  await w.once("MARK_other");
  expect(await client.say("MARK_two")).toBe("I know of: one, two.");
});

test("the last words of a stopped turn stay out of the next answer", async () => {
  const w = await agentWorld("scripted claude", { lastWords: "Interrupted." });
  const client = await w.client();
  void client.prompt("SLOW<<600>>");
  await once(client, "word");
  client.cancel();
  expect(await client.say("SAY<<next>>")).not.toContain("Interrupted.");
});

test("a session that never finished a turn is no loss", async () => {
  const w = await agentWorld();
  await expect(w.once("DIE<<>>")).rejects.toThrow("ended");
  w.sh("rm homes/scripted/*.json");
  expect(await w.once("SAY<<anew>>")).toBe("anew");
});
