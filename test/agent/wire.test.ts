import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { descendantsOf } from "../support/rig/processes";
import { isAlive } from "../support/world";
import { agentWorld, show, testFor } from "./support/world";

const test = testFor("scripted");
const MIB = 1024 * 1024;

test("what the proxy does not know passes both ways, and fork is hidden", async () => {
  const w = await agentWorld();
  const client = w.connect();
  const { agentCapabilities } = (await client.greet()).result;
  expect(agentCapabilities.sessionCapabilities).toEqual({ list: {}, close: {} });
  expect((await client.request("_echo", { odd: [1] })).result.params).toEqual({ odd: [1] });

  await client.open();
  await expect.poll(() => client.updates[0]?.availableCommands).toEqual([{ name: "review" }]);
  const block = { type: "hologram", depth: 3, _meta: { theirs: true } };
  const { id, prompt } = await show(client, block);
  expect(prompt[0]).toEqual(block);
  expect((await client.request("_echo", { odd: 2 })).result.params).toEqual({ odd: 2, sessionId: id });
});

test("a replay reaches a client that loads, and never a turn", async () => {
  const w = await agentWorld();
  const first = await w.client();
  await first.say("SAY<<old words>>");
  await first.quit();

  expect(await w.once("SAY<<new words>>")).toBe(
    "_session-id:_ Now in nvim-app-main, which goes on.\n\nnew words",
  );
  const client = w.connect();
  await client.greet();
  await client.open(first.sessionId);
  const said = client.updates.flatMap(({ content }) => content?.text ?? []);
  expect(said).toEqual(["SAY<<old words>>", "old words", "SAY<<new words>>", "new words"]);
});

test("two sessions of one client work at once, each with its own questions", async () => {
  const w = await agentWorld("scripted codex");
  const client = await w.client();
  const ids = [client.sessionId, (await client.open(undefined, w.repo("lib"))).sessionId];
  const answers = await Promise.all(
    ids.map((sessionId) =>
      client.request("session/prompt", { sessionId, prompt: [{ type: "text", text: "RUN<<touch ran>>" }] }),
    ),
  );
  expect(answers.map(({ result }) => result.stopReason)).toEqual(["end_turn", "end_turn"]);
  expect(w.sh("ls */ran")).toBe("app/ran\nlib/ran");

  await client.request("session/close");
  expect(descendantsOf(client.process.pid)).toHaveLength(1);
});

test("the options shape the id, and bad ones are refused", async () => {
  const w = await agentWorld();
  await w.once("hello", { args: ["--prefix", "zed", "--scope", "repo"] });
  expect(w.bindings("zed-app")).toHaveLength(1);
  for (const args of [[], ["cat"], ["--odd", "--", "cat"], ["--scope", "odd", "--", "cat"]]) {
    const { status, stderr } = w.cli(["acp", ...args]);
    expect([status, stderr]).toEqual([2, expect.stringContaining("Usage: nvim-session-id acp")]);
  }
});

test("an agent that is not installed is named, with the cure", async () => {
  const w = await agentWorld();
  w.setup.command = ["no-such-agent"];
  const client = w.connect();
  expect((await client.greet()).error.message).toMatch(/no-such-agent could not be started.*Install it/);
  await expect.poll(() => client.process.exitCode).toBe(1);
});

test("an agent that dies at its start is quoted, without its key", async () => {
  const w = await agentWorld();
  w.setup.command = ["sh", "-c", 'echo "bad key $SOME_API_KEY" >&2; exit 3'];
  const { error } = await w.connect({ env: { SOME_API_KEY: "sk-hidden" } }).greet();
  expect(error.message).toBe("sh ended (status 3). bad key …");
});

test("a line that is too long or not JSON is refused, and the next one is served", async () => {
  const w = await agentWorld();
  const client = await w.client();
  const codes = [];
  client.on("message", ({ error }) => codes.push(error?.code));
  client.process.stdin.write("nonsense\n");
  await expect.poll(() => codes).toContain(-32700);
  await expect(client.say("x".repeat(33 * MIB))).rejects.toThrow("over the limit of 32 MiB");
  expect(await client.say("MARK_small")).toBe("I know of: small.");

  await expect(client.say(`FLOOD<<1,${33 * MIB}>>`)).rejects.toThrow("sent a message of over 32 MiB");
  expect(await client.say("MARK_after")).toBe("I know of: small, after.");
});

test("a client that does not read makes the agent wait, and loses nothing", async () => {
  const w = await agentWorld();
  const client = await w.client();
  const bytesRead = () =>
    Number(/rchar: (\d+)/.exec(readFileSync(`/proc/${client.process.pid}/io`, "utf8"))[1]);
  const before = bytesRead();
  client.process.stdout.pause();
  const answer = client.say("FLOOD<<2000,20000>> SAY<<.>>");
  await sleep(1500);
  expect(bytesRead() - before).toBeLessThan(4 * MIB);
  client.process.stdout.resume();
  expect((await answer).length).toBe(2000 * 20000 + 1);
});

test("a signal ends the agent and its command, also one that ignores SIGTERM", async () => {
  const w = await agentWorld();
  const client = await w.client();
  void client.prompt(`RUN<<trap "" TERM; echo $$ > pid; sleep 60>>`);
  const command = await w.pidIn("pid");
  const { pid } = client.process;
  const family = [pid, command, ...descendantsOf(pid)];
  client.process.kill("SIGTERM");
  await expect.poll(() => family.filter(isAlive)).toEqual([]);
});
