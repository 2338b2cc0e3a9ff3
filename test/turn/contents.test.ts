import fc from "fast-check";
import { test as anyTest, expect } from "vitest";
import { fold } from "../../src/backends/hermes/fold";
import { inProcess } from "../support/in-process";
import { readTurn } from "../support/rig/stand-in/turn";
import { MAIN, posts, shown } from "../support/steps";
import { TableChat } from "../support/table-chat";
import { hermesTest as test } from "../support/world";

async function twoRepositories() {
  const w = inProcess();
  w.repo("other");
  const gateway = await w.hermes();
  return { w, gateway, chat: new TableChat(w, gateway), theirs: [w.write("other/a.txt", "")] };
}

anyTest("any text whose lines fit is folded whole", () => {
  const line = fc
    .tuple(fc.constantFrom("a", "é", "語", "😀", " "), fc.constantFrom(0, 0, 1, 30_000, 65_535))
    .map(([character, count]) => character.repeat(count));
  fc.assert(
    fc.property(fc.array(line, { maxLength: 6 }), (lines) => {
      const text = `<\n${lines.join("\n")}\n>`;
      const turn = readTurn(JSON.parse(fold({ system: [text], text, images: [] }, {})));
      expect([turn.system === text, turn.text === text]).toEqual([true, true]);
    }),
    { seed: 59, numRuns: 60 },
  );
});

test("long rules, a long attachment and a long line reach the model whole, and only the message is stored", async () => {
  const { gateway, chat } = await twoRepositories();
  const rows = (word) => Array.from({ length: 9000 }, (_, index) => `${word} ${index} 語`);
  chat.rules = [{ label: "rules", text: rows("rule").join("\n") }];
  chat.add("attachment", rows("row").join("\n"));
  await chat.send("😀".repeat(70_000));
  const { system, text } = shown(gateway);
  expect([system.match(/rule \d+ 語/g), text.match(/row \d+ 語/g)]).toEqual([rows("rule"), rows("row")]);
  expect([text.match(/😀/gu).length, (await gateway.said(MAIN)).join().includes("rule 1")]).toEqual([
    70_000,
    false,
  ]);
});

test.for([
  ["too large", (chat) => chat.add("attachment", "", { bytes: 1e8 }), /is 100000004 bytes.*10000000/],
  [
    "too large once it is encoded",
    (chat) => chat.add("attachment", '"'.repeat(5_100_000)),
    /is 102\d{5} bytes/,
  ],
  ["of too many parts", (chat) => Array.from({ length: 1000 }, () => chat.add("image", "x")), /1001 parts/],
  ["with a document", (chat) => chat.add("document", "x"), /no documents/],
])("a turn that is %s is refused before it is sent", async ([, arrange, cause]) => {
  const w = inProcess();
  const front = await w.front(await w.hermes());
  const chat = new TableChat(w, front);
  arrange(chat);
  expect([(await chat.send("Why?")).note, posts(front)]).toEqual([expect.stringMatching(cause), []]);
});

test("the agent is told where to work, and of no other directory", async () => {
  const { w, gateway, chat } = await twoRepositories();
  chat.add("system", `Be brief.\nThe user's current working directory is ${w.path("other")}.\nBe kind.`);
  await chat.send("one");
  expect(shown(gateway).system).toMatch(
    /Be brief.\nBe kind..*renders Markdown.*Your shell does not start in this repository/s,
  );
  expect(shown(gateway).system).not.toContain(w.path("other"));

  chat.pin = chat.used[0];
  w.sh("git switch -c topic", "app");
  await chat.send("two");
  expect(shown(gateway).system).toMatch(/Branch: main\n.*now has topic checked out/);
});

test("another repository's attachment is refused once, and one from outside any repository is not", async () => {
  const { w, gateway, chat, theirs } = await twoRepositories();
  chat.add("attachment", "a note", { origins: [w.write("notes/a.txt", "")] });
  expect((await chat.send("one")).status).toBe("done");
  chat.add("attachment", "their code", { origins: theirs });
  expect((await chat.send("two")).note).toContain("`a.txt` belongs to `other`");
  await chat.send("two");
  expect(await gateway.said(MAIN)).toEqual([
    expect.stringContaining("a note"),
    expect.stringContaining("their code"),
  ]);
});

test.for([
  ["behind a link", "ln -s ../other/a.txt app/a.txt", "app/a.txt"],
  ["that is not written yet", "true", "other/new/b.txt"],
  ["that git cannot read", "echo >other/.git/HEAD", "other/a.txt"],
])("a file of another repository %s is refused too", async ([, script, path]) => {
  const { w, chat } = await twoRepositories();
  w.sh(script);
  chat.add("attachment", "their code", { origins: [w.path(path)] });
  expect((await chat.send("one")).note).toContain("belongs to `other`");
});

test("the summary that /compact sends by itself goes nowhere, now or later", async () => {
  const { gateway, chat } = await twoRepositories();
  chat.add("summary", "a summary");
  expect((await chat.send(undefined, { is_follow_up: true })).note).toContain("summary is not sent");
  await chat.send("one");
  expect(await gateway.said(MAIN)).toEqual(["one"]);
});

test("a refusal that was heeded does not let the file through later", async () => {
  const { chat, theirs } = await twoRepositories();
  chat.add("attachment", "their code", { origins: theirs });
  await chat.send("one");
  chat.messages = [];
  await chat.send("one");
  chat.add("attachment", "their code", { origins: theirs });
  expect((await chat.send("two")).note).toContain("belongs to `other`");
});

test("the changes of another repository's file go once the user has sent that file", async () => {
  const { gateway, chat, theirs } = await twoRepositories();
  const file = { label: "<buf>a.txt</buf>", origins: theirs };
  chat.add("attachment", "their code", file);
  await chat.send("one");
  await chat.send("one");
  chat.add("update", "their change", file);
  await chat.send("two");
  expect(shown(gateway).text).toContain("their change");
});

test.for([
  ["a watcher's change", "update", {}],
  ["a synced buffer", "attachment", { synced: true }],
  ["an image from an earlier turn", "image", { key: 0 }],
])(
  "%s of another repository is held back, even under a label that is in use here",
  async ([, kind, more]) => {
    const { w, gateway, chat, theirs } = await twoRepositories();
    chat.add("attachment", "our code", { label: "<buf>a.txt</buf>", origins: [w.path("app/a.txt")] });
    await chat.send("one");
    chat.add(kind, "their code", { label: "<buf>a.txt</buf>", origins: theirs, ...more });
    await chat.send("two");
    expect(shown(gateway)).toMatchObject({ text: "two", images: [] });
  },
);

test("a change goes only to a conversation that has the file, and elsewhere the file leaves the list", async () => {
  const { w, gateway, chat } = await twoRepositories();
  const file = { label: "<buf>a.txt</buf>", origins: [w.path("app/a.txt")] };
  chat.add("attachment", "the file", file);
  await chat.send("one");
  chat.add("update", "first change", file);
  await chat.send("two");
  expect(shown(gateway).text).toContain("first change");

  w.sh("git switch -c topic", "app");
  chat.add("update", "second change", file);
  const { screen } = await chat.send("three");
  expect([shown(gateway).text, chat.listed]).toEqual(["three", []]);
  expect(screen).toMatch(/has not seen the turns above.*does not have `a.txt`/s);
  w.sh("git switch main", "app");
  expect((await chat.send("four")).screen).toContain("goes back to");
});

test.for([
  ["has", "an old question", false],
  ["lacks", "something else", true],
])(
  "turns that were answered elsewhere are not sent, and the chat knows if the agent %s them",
  async ([, stored, saysSo]) => {
    const { gateway, chat } = await twoRepositories();
    await gateway.seed(MAIN, [stored, "yes"]);
    chat.add("attachment", "an old file", { label: "<file>a</file>" });
    chat.add("typed", "an old question");
    chat.add("answer", "an old answer");
    const { screen } = await chat.send("next");
    expect([shown(gateway).text, screen.includes("has not seen"), chat.listed.length === 0]).toEqual([
      "next",
      saysSo,
      saysSo,
    ]);
  },
);

test("undelivered text is refused once in another conversation, and a follow-up stays with its turn", async () => {
  const w = inProcess();
  const gateway = await w.hermes();
  const front = await w.front(gateway);
  const chat = new TableChat(w, front);
  await chat.send("one");
  chat.cwd = w.repo("other");
  front.fault = ({ path }, response) => path.endsWith("/completions") && response.writeHead(429).end();
  await chat.send("a follow-up", { is_follow_up: true });
  front.fault = undefined;
  expect(posts(front)[1].headers["x-hermes-session-id"]).toBe(MAIN);
  expect((await chat.send("a follow-up\nand more")).note).toContain(`typed for \`${MAIN}\``);
  expect((await chat.send()).note).toContain("no question to ask again");
  expect((await chat.send("a follow-up\nand more")).status).toBe("done");
});

test("text that came back from a gateway that was down, or from the queue, is refused once elsewhere", async () => {
  const w = inProcess();
  const front = await w.front(await w.hermes());
  const chat = new TableChat(w, front);
  await front.stop();
  await chat.send("for app");
  await front.start();
  chat.cwd = w.repo("other");
  expect((await chat.send("for app")).note).toContain(`typed for \`${MAIN}\``);
  await chat.send("for other");
  chat.cwd = w.path("app");
  expect((await chat.send("queued", { queued: "queued" })).note).toContain("typed for `nvim-other-main`");
});

test("rules are loaded again after a move, a switch or an edit, and not otherwise", async () => {
  const { w, chat } = await twoRepositories();
  const files = [w.write("app/AGENTS.md", "")];
  async function reloadsAfter(change, directory = w.path("app")) {
    w.sh("sleep 0.1");
    const at = Date.now();
    w.sh(change, "app");
    await chat.send("one", { rules: { directory, at, files } });
    return chat.reloadedFrom;
  }
  expect([await reloadsAfter("true"), await reloadsAfter("true", w.path("other"))]).toEqual([
    undefined,
    w.path("app"),
  ]);
  expect([await reloadsAfter("echo x >AGENTS.md"), await reloadsAfter("git switch -c a")]).toEqual([
    w.path("app"),
    w.path("app"),
  ]);
  chat.pin = chat.used[0];
  expect(await reloadsAfter("git switch main")).toBeUndefined();
  chat.pin = { id: "nvim-unknown" };
  expect(await reloadsAfter("true")).toBe("/");
});

test.for([
  [["AGENTS.md"], /^I know/],
  [["CLAUDE.md"], /rules that go are this conversation's own: `CLAUDE.md`\./],
  [[], /rules listed above are not this conversation's/],
])("with AGENTS.md listed and the rules %j loaded, the chat says which go", async ([names, said]) => {
  const { chat } = await twoRepositories();
  chat.rules = names.map((name) => ({ label: `<rules>${name}</rules>`, text: "A rule." }));
  const rules = { directory: "/", at: 0, files: [], labels: ["<rules>AGENTS.md</rules>"] };
  expect((await chat.send("one", { rules })).screen).toMatch(said);
});
