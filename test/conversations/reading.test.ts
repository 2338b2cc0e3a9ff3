import { test as anyTest, expect } from "vitest";
import { inProcess } from "../support/in-process";
import { MAIN } from "../support/steps";
import { TableChat } from "../support/table-chat";
import { hermesTest as test } from "../support/world";

async function stored(rows, engine = "hermes") {
  const w = inProcess();
  const gateway = await w[engine]();
  await gateway.seed(MAIN, rows);
  return { w, gateway, chat: new TableChat(w, gateway) };
}

test("history has the last six messages without their attachments, and points to the log", async () => {
  const texts = [
    "first",
    "a",
    "b",
    "c",
    "d",
    "e",
    "<attached-context>\ncode\n</attached-context>\n\nWhy?",
    "x".repeat(5000),
  ];
  const { history } = await (await stored(texts)).chat.open();
  expect(history).toMatch(
    /last 6 messages. `:SessionId log`.*\*\*You\*\*\nb\n.*\*\*You\*\*, with attachments\nWhy\?\n\*\*Hermes\*\*\nx{4000}…$/s,
  );
});

test("with restore off, opening asks for no messages", async () => {
  const { w, gateway } = await stored(["old", "yes"]);
  const front = await w.front(gateway);
  await new TableChat(w, front).open({ wants_history: false });
  expect(front.requests.map(({ method, path }) => `${method} ${path}`)).toEqual([
    `GET /api/sessions/${MAIN}`,
  ]);
});

test("Hermes's notes to itself are nobody's words, and an interrupted turn is marked", async () => {
  const { chat } = await stored([
    "[CONTEXT COMPACTION — REFERENCE ONLY] a note",
    "[PRIOR CONTEXT — for reference]\nreally said\n\n[END OF PRIOR CONTEXT — COMPACTION SUMMARY BELOW]\na note",
    "[System: Your previous response was truncated. a note]",
    "(empty)",
    "go on",
    "Operation interrupted.",
  ]);
  expect((await chat.log()).split("\n").filter((line) => /^[^#]/.test(line))).toEqual([
    "really said",
    "go on",
    "_This turn was cut off._",
  ]);
});

test.for([true, false])(
  "after a real compression with in_place %s, no summary is shown as said",
  async (in_place) => {
    const w = inProcess();
    const gateway = await w.hermes({
      config: { compression: { threshold: 0.01, in_place, protect_last_n: 2 } },
    });
    await gateway.seed(
      MAIN,
      Array.from({ length: 60 }, (_, index) => `${index} ${"many words ".repeat(900)}`),
    );
    const chat = new TableChat(w, gateway);
    await chat.send("SAY<<one>>");
    const { screen } = await chat.send("SAY<<two>>");
    expect(JSON.stringify(await gateway.messages(MAIN))).toContain("CONTEXT COMPACTION");
    expect(await chat.log()).not.toContain("COMPACTION");
    expect(screen.includes("compression.in_place")).toBe(!in_place);
  },
);

test("a fork's turns are not shown as the conversation's", async () => {
  const { gateway, chat } = await stored(["one", "yes"]);
  await gateway.api("POST", `/api/sessions/${MAIN}/fork`, { id: "a-fork", title: "a fork" });
  await expect(chat.open()).rejects.toThrow("shows a fork");
  expect([chat.opened.history, (await chat.send("two")).status]).toEqual([undefined, "done"]);
});

anyTest("a log of Hermes 0.22 has every page, and leaves out hidden rows", async () => {
  const texts = Array.from({ length: 1200 }, (_, index) => `message ${index}`);
  const { chat } = await stored(
    [...texts, { role: "user", content: "message unseen", display_kind: "hidden" }],
    "standIn",
  );
  expect((await chat.log()).match(/^message .*/gm)).toEqual(texts);
});

test("no stored text can swallow the rest of a log", async () => {
  const { chat } = await stored(["```lua\nopen", "a\0b"]);
  expect(await chat.log()).toMatch(/````markdown\n```lua\nopen\n````\n.*a\uFFFDb/s);
});

test.for([
  ["né.", {}, [1]],
  ["né.", { ignorecase: true }, [1, 3]],
  ["NÉ.", { ignorecase: true }, [1, 3]],
  ["NÉ.", { ignorecase: true, smartcase: true }, [3]],
  ["né.", { ignorecase: true, smartcase: true }, [1, 3]],
])("search for %j with %j is literal, and gives places in the log", async ([text, options, columns]) => {
  const { chat } = await stored(["né. and néx", "néx\néNÉ."]);
  const { items } = (await chat.command("search", text, options)).quickfix;
  const log = (await chat.log()).split("\n");
  expect(items.map(({ col }) => col)).toEqual(columns);
  expect(items.map(({ lnum }) => log[lnum - 1])).toEqual(items.map((item) => item.text));
});

test("search stops at 2,000 matches", async () => {
  const { quickfix, message } = await (await stored(["x\n".repeat(3000), "yes"])).chat.command("search", "x");
  expect([quickfix.items.length, message]).toEqual([2000, "The search stopped at 2000 matches."]);
});

test("search goes on past a conversation that cannot be read, and says so", async () => {
  const { gateway, chat } = await stored(["needle", "yes"]);
  await gateway.seed("nvim-app-forked", ["needle", "yes"]);
  await gateway.api("POST", "/api/sessions/nvim-app-forked/fork", { id: "a-fork", title: "a fork" });
  const { quickfix } = await chat.command("search", "needle");
  expect([quickfix.items.length, chat.warnings]).toEqual([1, [expect.stringContaining("cannot be read")]]);
});

anyTest(
  "search gives each of many conversations its own matches, also past a page and a deletion",
  async () => {
    const { gateway, chat } = await stored([...Array(600).fill("hay"), `needle of ${MAIN}`], "standIn");
    for (let index = 0; index < 60; index++) {
      await gateway.seed(`nvim-app-${index}`, ["hay ".repeat(index * 1000), `needle of nvim-app-${index}`]);
    }
    const notFound = JSON.stringify({ error: { message: "gone", code: "session_not_found" } });
    gateway.fault = ({ path }, response) =>
      path.includes("-7/messages") && response.writeHead(404).end(notFound);
    const { items } = (await chat.command("search", "needle")).quickfix;
    expect([items.length, chat.warnings]).toEqual([60, []]);
    expect(items.map(({ text }) => `session-id://hermes/${text.split(" ").at(-1)}`)).toEqual(
      items.map(({ filename }) => filename),
    );
  },
);
