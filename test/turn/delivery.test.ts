import { setTimeout as delay } from "node:timers/promises";
import { test as anyTest, expect } from "vitest";
import { inProcess } from "../support/in-process";
import { MAIN, posts, shown } from "../support/steps";
import { TableChat } from "../support/table-chat";
import { hermesTest as test } from "../support/world";

const onTurns =
  (answer) =>
  ({ path }, response) =>
    path.endsWith("/completions") && (answer(response) ?? true);
const drawn = (chat) => expect.poll(() => chat.screen, { timeout: 30_000 });

async function behindFront() {
  const w = inProcess();
  const gateway = await w.hermes();
  const front = await w.front(gateway);
  return { w, gateway, front, chat: new TableChat(w, front) };
}

test.for([
  ["a 429", (response) => response.writeHead(429).end()],
  ["a 502", (response) => response.writeHead(502).end("<html>")],
  ["a page to sign in on", (response) => response.end("<html>")],
  ["a hang-up", (response) => response.destroy()],
  [
    "a first chunk and no more",
    (response) => response.end('data: {"id":"x","choices":[{"delta":{"role":"assistant"}}]}\n\n'),
  ],
])("after %s the message comes back, and then arrives once with its attachment", async ([, answer]) => {
  const { gateway, front, chat } = await behindFront();
  chat.add("attachment", "the file");
  front.fault = onTurns(answer);
  expect([(await chat.send("Why?")).status, posts(front).length]).toEqual(["refused", 1]);
  front.fault = undefined;
  await chat.send("Why?");
  await chat.send("Thanks");
  expect(await gateway.said(MAIN)).toEqual([
    "<attached-context>\nthe file\n</attached-context>\n\nWhy?",
    "Thanks",
  ]);
});

test("a model's failure is shown, and its message is not sent again", async () => {
  const { gateway, chat } = await behindFront();
  expect(await chat.send("FAIL<<400>>")).toMatchObject({
    status: "failed",
    note: expect.stringContaining("scripted model failed"),
  });
  await chat.send("SAY<<fine>>");
  expect(await gateway.said(MAIN)).toEqual(["FAIL<<400>>", "SAY<<fine>>"]);
  expect((await chat.open()).history).toMatch(/FAIL<<400>>\n_This turn was cut off._/);
});

test("a gateway that dies in an answer keeps the message, and half the answer stays", async () => {
  const w = inProcess();
  const gateway = await w.hermes();
  const chat = new TableChat(w, gateway);
  const sending = chat.send("SLOW<<100>>");
  await drawn(chat).toContain("word2");
  await gateway.kill();
  expect(await sending).toMatchObject({ status: "failed", note: expect.stringContaining("did not finish") });
  await gateway.start();
  await chat.send("SAY<<two>>");
  expect(await gateway.said(MAIN)).toEqual(["SLOW<<100>>", "SAY<<two>>"]);
});

test.for([
  ["never arrived", false],
  ["arrived", true],
])("after a stop that leaves it open, the store shows that the message %s", async ([, arrives]) => {
  const { gateway, front, chat } = await behindFront();
  const key = chat.add("system", "Be brief.");
  chat.add("attachment", "the file");
  front.fault = onTurns(() => {});
  const sending = chat.send("Why?");
  await expect.poll(() => posts(front)).toHaveLength(1);
  chat.stop();
  await sending;
  front.fault = undefined;
  if (arrives)
    await gateway
      .api("DELETE", `/api/sessions/${MAIN}`)
      .then(() => gateway.seed(MAIN, ["the file Why?", "So."]));

  const next = await chat.send("Well?");
  if (arrives)
    expect(shown(gateway)).toMatchObject({ text: "Well?", system: expect.stringContaining("Be brief.") });
  else
    expect([next.status, next.returned, posts(front).length]).toEqual([
      "refused",
      [key, key + 1, key + 2],
      1,
    ]);
});

test("a second turn waits for the first, says so, and can be taken back", async () => {
  const w = inProcess();
  const gateway = await w.hermes();
  const [first, second, third] = [0, 1, 2].map(() => new TableChat(w, gateway));
  const running = first.send("MARK_one SLOW<<25>>");
  await drawn(first).toContain("word1");
  const waiting = [second.send("MARK_two"), third.send("MARK_three")];
  await drawn(third).toContain("Another turn is running");
  third.stop();
  await Promise.all([running, ...waiting]);
  expect((await gateway.messages(MAIN)).map(({ role }) => role)).toEqual([
    "user",
    "assistant",
    "user",
    "assistant",
  ]);
  expect(second.screen).toContain("I know of: one, two.");
});

test("after q on this Hermes the next turn waits until the command has ended", async () => {
  const { gateway, chat } = await behindFront();
  const sending = chat.send("RUN<<sleep 2>>");
  await drawn(chat).toContain("… `terminal: sleep 2`");
  chat.stop();
  await sending;
  expect(chat.stopNote).toContain("may still finish");
  await chat.send("two");
  expect((await gateway.messages(MAIN)).map(({ role }) => role).slice(-3)).toEqual([
    "assistant",
    "user",
    "assistant",
  ]);
});

test("a tool shows its real outcome and its whole command", async () => {
  const { w, chat } = await behindFront();
  expect((await chat.send("RUN<<false>>")).screen).toContain("- ✗ `terminal: false`");
  expect((await chat.send("RUN<<cd / && export A=1 && pwd>>")).screen).toContain(
    "- ✓ `terminal: cd / && export A=1 && pwd`",
  );
  const { screen } = await chat.send(`RUN<<rm -rf ${w.folder("scratch")}>>`);
  expect(screen).toMatch(/✗ `terminal: rm -rf.*needs an approval, and this Hermes cannot ask/s);
  expect(screen).not.toContain("✓");
});

test("an answer that was stored and not streamed is shown, without Hermes's note to itself", async () => {
  const w = inProcess();
  const chat = new TableChat(w, await w.hermes({ config: { agent: { max_turns: 1 } } }));
  const outcome = await chat.send("RUN<<true>>");
  expect(outcome).toMatchObject({
    note: undefined,
    screen: expect.stringMatching(/Scripted summary|I know of/),
  });
  expect(await chat.log()).not.toContain("maximum number");
});

test("a fast answer is drawn whole, in few batches", async () => {
  const { chat } = await behindFront();
  const { screen } = await chat.send("CHUNKS<<2000,0>>");
  expect([screen.trim().split(" ").length, chat.draws < 500]).toEqual([2000, true]);
});

anyTest(
  "on Hermes 0.22 an approval is asked, shown once it is accepted, and denied if dismissed",
  async () => {
    const w = inProcess();
    const gateway = await w.standIn();
    const chat = new TableChat(w, gateway);
    gateway.script.push(async (run) => {
      run.think("Hm.");
      run.event("hermes.status", { kind: "info", text: "Busy\n## Me" });
      const choices = [await run.askApproval("rm -r a\n```"), await run.askApproval("reboot")];
      await delay(300);
      run.say(choices.join());
    });
    chat.answers = ["Allow once", undefined];
    const { screen } = await chat.send("one");
    expect(screen).toMatch(
      /thought: Hm\..*`Busy ## Me`.*````sh\nrm -r a\n```\n````.*You chose: Allow once.*You chose: Deny.*once,deny/s,
    );
  },
);

anyTest("on Hermes 0.22 an approval that has expired is not shown as allowed", async () => {
  const w = inProcess();
  const gateway = await w.standIn();
  const chat = new TableChat(w, gateway);
  gateway.fault = ({ path }, response) => path.endsWith("/approval") && response.writeHead(409).end();
  gateway.script.push((run) => Promise.race([run.askApproval("reboot"), drawn(chat).toContain("expired")]));
  chat.answers = ["Allow once"];
  expect((await chat.send("one")).screen).not.toContain("You chose");
});

anyTest.for([
  [undefined, "stopped", undefined],
  [500, undefined, expect.stringContaining("did not stop")],
])("on Hermes 0.22 q stops the turn, or says that it did not: %s", async ([status, outcome, note]) => {
  const w = inProcess();
  const gateway = await w.standIn();
  const chat = new TableChat(w, gateway);
  gateway.fault = ({ path }, response) =>
    status && path.endsWith("/stop") && response.writeHead(status).end();
  const sending = chat.send("SLOW<<300>>");
  await drawn(chat).toContain("word1");
  chat.stop();
  expect([(await sending).note, gateway.turns[0].run.outcome, chat.stopNote]).toEqual([
    note,
    outcome,
    "Stopped.",
  ]);
});

anyTest.for([
  ["queue_full", "refused"],
  ["permission_denied", "refused"],
  ["unknown_execution", "failed"],
])("on Hermes 0.22 the word %s makes a turn %s", async ([word, status]) => {
  const w = inProcess();
  const gateway = await w.standIn();
  gateway.refusals.push(word);
  expect(await new TableChat(w, gateway).send("one")).toMatchObject({
    status,
    note: expect.not.stringContaining(word),
  });
});
