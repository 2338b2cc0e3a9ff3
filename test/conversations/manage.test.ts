import { test as anyTest, describe, expect } from "vitest";
import { inProcess } from "../support/in-process";
import { MAIN } from "../support/steps";
import { described, TableChat } from "../support/table-chat";
import { suffixed, hermesTest as test, U } from "../support/world";

async function talkedOn(branches, engine = "hermes") {
  const w = inProcess();
  const gateway = await w[engine]();
  const chat = new TableChat(w, gateway);
  for (const branch of branches) {
    w.sh(`git switch -C ${branch}`, "app");
    await chat.send(`SAY<<about ${branch}>>`);
  }
  w.sh("git switch main", "app");
  return { w, gateway, chat };
}

async function listed(chat, argument) {
  await chat.command("list", argument);
  return chat.prompts.at(-1).lines;
}

const idsIn = (lines) => lines.join().match(/nvim-[\w-]+/g);

test("list lines up this repository's conversations with their last words, and leaves out empty ones", async () => {
  const { w, gateway, chat } = await talkedOn(["功能", "done", "main"]);
  await gateway.seed("nvim-app-empty", []);
  await gateway.seed("nvim-elsewhere-main", ["other work"]);
  await gateway.seed("nvim-app-rival", ["another machine's app"], { title: "[sid:00000000]" });
  await gateway.seed("telegram-1", ["not ours"]);
  w.sh("git branch -D done", "app");
  expect(await listed(chat)).toEqual([
    "* main         Hermes  just now  nvim-app-main         about main",
    "  done [gone]  Hermes  just now  nvim-app-done         about done",
    expect.stringMatching(/^ {2}功能 {9}Hermes {2}just now {2}nvim-app----\w{8} {2}about 功能$/),
  ]);
  expect(await listed(chat, "all")).toHaveLength(5);
});

anyTest("list pages past pinned rows to all of 2,000 conversations", async () => {
  const { gateway, chat } = await talkedOn([], "standIn");
  for (let index = 0; index < 2000; index++) {
    await gateway.seed(`nvim-x-${index}`, ["a\nb"]);
    gateway.store.live(`nvim-x-${index}`).pinned = index % 300 === 0;
  }
  expect(new Set(idsIn(await listed(chat, "all"))).size).toBe(2000);
});

test("other gateways are asked only through an adapter for their address, and one that is down is a warning", async () => {
  const { w, gateway, chat } = await talkedOn(["main"]);
  const [far, moved] = [await w.standIn(), await w.standIn()];
  w.sh("git switch -c far", "app");
  await new TableChat(w, far, { name: "far" }).send("one");
  chat.others = [described(moved, { name: "far" })];
  expect([idsIn(await listed(chat)), moved.requests]).toEqual([[MAIN], []]);

  chat.others = [described(far, { name: "far" })];
  expect(await chat.command("attach", "nvim-app-far")).toMatchObject({
    open: { adapters: ["far"] },
    pin: { branch: "far" },
  });
  await far.stop();
  expect([idsIn(await listed(chat)), chat.warnings]).toEqual([
    [MAIN],
    [expect.stringContaining("cannot be reached")],
  ]);
  expect(await gateway.said(MAIN)).toHaveLength(1);
});

test("new starts afresh, also past a conversation that another machine has begun", async () => {
  const { w, gateway, chat } = await talkedOn(["main"]);
  const { changed } = await chat.command("new");
  await gateway.seed(changed, ["MARK_laptop", "yes"]);
  expect((await chat.send("MARK_fresh")).screen).toContain("I know of: fresh.");
  expect(idsIn(await listed(chat))).toEqual(expect.arrayContaining([MAIN, w.cli().stdout.trim()]));
});

test("adopt asks before it takes a conversation from live work, and takes it on that gateway alone", async () => {
  const { w, gateway, chat } = await talkedOn(["topic"]);
  const far = await w.standIn();
  chat.answers = ["No", "nvim-app-topic", "Yes"];
  expect(await chat.command("adopt", "nvim-app-topic")).toEqual({});
  expect((await chat.command("adopt")).changed).toBe("nvim-app-topic");
  await chat.send("from main");
  expect(await gateway.said("nvim-app-topic")).toEqual(["SAY<<about topic>>", "from main"]);

  w.sh("git switch topic", "app");
  expect((await chat.open()).destination.id).toEqual(suffixed("nvim-app-topic"));
  expect((await new TableChat(w, far).open()).destination.id).toBe("nvim-app-topic");
  await expect(chat.command("adopt", "nothing")).rejects.toThrow("There is no conversation nothing");
  await expect(chat.command("attach", "a/b")).rejects.toThrow("is not an id");
});

describe("an offer to adopt", () => {
  test.for([
    ["git init", "", "git init -q", "nvim-app"],
    [
      "a new owner",
      `git init -q; git remote add origin ${U}`,
      "git remote set-url origin https://example.org/b/app",
      MAIN,
    ],
    ["a copy to a new machine", "git init -q", "cp -a .git g; rm -rf .git ../state; mv g .git", MAIN],
  ])("after %s comes again if it is dismissed, and not after a no", async ([, before, change, earlier]) => {
    const w = inProcess();
    w.sh(before, w.folder("app"));
    const gateway = await w.hermes();
    await new TableChat(w, gateway).send("a secret");
    w.sh(change, "app");

    const chat = new TableChat(w, gateway);
    chat.answers = [undefined, "No"];
    const openings = [await chat.open(), await chat.open(), await chat.open()];
    expect(chat.prompts.map(({ prompt }) => prompt)).toEqual(
      Array(2).fill(expect.stringContaining(`${earlier}. Adopt it?`)),
    );
    expect([JSON.stringify(openings).includes("secret"), (await gateway.sessions()).length]).toEqual([
      false,
      1,
    ]);
  });

  test("that is accepted shows the history and continues it", async () => {
    const w = inProcess();
    const gateway = await w.hermes();
    await gateway.seed(MAIN, ["MARK_old", "yes"], { title: `${MAIN} [sid:00000000]` });
    const chat = new TableChat(w, gateway);
    chat.answers = ["Yes"];
    expect((await chat.open()).history).toContain("MARK_old");
    expect((await chat.send("And?")).screen).toBe("I know of: old.");
  });
});

describe.for([
  { engine: "hermes", run: test, archived: 0 },
  { engine: "standIn", run: anyTest, archived: 1 },
])("prune on $engine", ({ engine, run, archived }) => {
  run("hides what is gone and confirmed, and it comes back with its branch", async () => {
    const { w, gateway, chat } = await talkedOn(["a", "b", "live", "used"], engine);
    w.sh("git branch -D a b used", "app");
    const before = w.files();
    await chat.command("prune", undefined, {
      chats: [{ ...chat.described, pin: { id: "nvim-app-used" }, used: [] }],
    });
    expect([idsIn(chat.prompts[0].lines), w.files()]).toEqual([["nvim-app-b", "nvim-app-a"], before]);

    chat.answers = ["nvim-app-a"];
    expect((await chat.command("prune")).message).toBe(`Hidden: 1. Also archived on a gateway: ${archived}.`);
    expect([idsIn(await listed(chat)).includes("nvim-app-a"), await gateway.said("nvim-app-a")]).toEqual([
      false,
      ["SAY<<about a>>"],
    ]);
    w.sh("git switch -c a", "app");
    await chat.send("again");
    expect(idsIn(await listed(chat))[0]).toBe("nvim-app-a");
  });
});

anyTest("prune leaves what was pinned, or came back, while the user decided", async () => {
  const { w, gateway, chat } = await talkedOn(["a", "b", "c"], "standIn");
  w.sh("git branch -D a b c", "app");
  chat.answers = [
    () => {
      gateway.store.live("nvim-app-a").pinned = true;
      w.sh("git branch b", "app");
      return "Hide all 3";
    },
  ];
  expect((await chat.command("prune")).message).toContain("Hidden: 1.");
});

test("prune forgets only the ids that nothing needs, and only when asked", async () => {
  const { w, gateway, chat } = await talkedOn(["deleted", "old"]);
  await new TableChat(w, gateway, { cwd: "disk/away" }).send("one");
  w.sh("git switch -c scripted", "app");
  w.cli();
  w.sh("mv disk unmounted; cd app; git switch main; git branch -D deleted scripted; git branch -m old new");
  await gateway.api("DELETE", "/api/sessions/nvim-app-deleted");
  chat.answers = ["Forget"];
  await chat.command("prune");
  expect(chat.prompts[0].lines).toEqual([expect.stringContaining("Forget the ids of 1")]);
  expect(w.cli(["list"]).stdout.match(/^\S+/gm)).toEqual([
    "nvim-app-old",
    "nvim-app-scripted",
    "nvim-away-main",
  ]);
});
