import { expect } from "vitest";
import { inProcess } from "../support/in-process";
import { MAIN, shown } from "../support/steps";
import { described, TableChat } from "../support/table-chat";
import { hermesTest as test } from "../support/world";

async function planned() {
  const w = inProcess();
  const gateway = await w.hermes();
  const chat = new TableChat(w, gateway);
  await chat.send("MARK_plan");
  return { w, gateway, chat };
}

test.for(["git switch -c topic", "git branch topic main; git switch -c other; git switch topic"])(
  "a new chat carries the conversation of the branch that its own was made from: %s",
  async (script) => {
    const { w, gateway } = await planned();
    w.sh(script, "app");
    const chat = new TableChat(w, gateway);
    await chat.send("first");
    await chat.command("carry");
    expect((await chat.send("second")).screen).toBe("I know of: plan.");
    expect([chat.prompts, await gateway.said(MAIN)]).toEqual([[], ["MARK_plan"]]);
  },
);

test("carrying on and back nests nothing and repeats nothing, and says in short what tools did", async () => {
  const { w, gateway, chat } = await planned();
  for (const branch of ["a", "b"]) {
    w.sh(`git switch -c ${branch}`, "app");
    await chat.command("carry");
    await chat.send(`MARK_${branch} RUN<<echo ${branch}>>`);
  }
  expect(shown(gateway).text.match(/<carried-conversation|MARK_\w+/g)).toEqual([
    "<carried-conversation",
    "MARK_plan",
    "MARK_a",
    "MARK_b",
  ]);
  expect(shown(gateway).text).toContain("Tool terminal (completed): echo a => a");

  w.sh("git switch a; git switch -c c", "app");
  w.sh("git switch main", "app");
  expect((await chat.command("carry", "nvim-app-a")).attach.text.match(/MARK_\w+/g)).toEqual(["MARK_a"]);
});

test("past 200 KB the oldest part is left out, and the chat says so", async () => {
  const { gateway, chat } = await planned();
  await gateway.seed("nvim-long", ["oldest", ...Array(30).fill("語".repeat(3000)), "newest"]);
  const { attach, message } = await chat.command("carry", "nvim-long");
  expect([message, attach.text.match(/oldest\n|newest|\uFFFD/g)]).toEqual([
    expect.stringContaining("left out"),
    ["newest"],
  ]);
  expect(Buffer.byteLength(attach.text)).toBeCloseTo(200_000, -3);
});

test("between repositories only a named conversation is carried, whatever the option", async () => {
  const { w, gateway, chat } = await planned();
  chat.cwd = w.repo("other");
  expect((await chat.open()).hint).not.toContain("carry");
  await expect(chat.command("carry")).rejects.toThrow("no conversations yet");
  await chat.send("one", { carry: true });
  expect(shown(gateway).text).toBe("one");
  expect((await chat.command("carry", MAIN)).attach.text).toContain("MARK_plan");
});

test("with the option, a used chat takes its conversation to an empty one, and to no other", async () => {
  const { w, gateway, chat } = await planned();
  w.sh("git switch -c topic", "app");
  expect((await chat.open()).hint).toContain(":SessionId carry");
  expect((await chat.send("go", { carry: true })).screen).toMatch(
    /nvim-app-main goes along.*I know of: plan/s,
  );
  w.sh("git switch main", "app");
  await chat.send("back", { carry: true });
  expect(shown(gateway).text).toBe("back");
});

test("a branch that the agent makes takes the conversation along, also to a new chat, and the user's own does not", async () => {
  const { w, gateway, chat } = await planned();
  chat.pin = chat.used[0];
  await chat.send(`RUN<<git -C ${w.path("app")} switch -c made>>`);
  const later = new TableChat(w, gateway);
  await later.send("go");
  expect(shown(gateway).text).toContain("MARK_plan");

  const sending = later.send("RUN<<sleep 1>>");
  await expect.poll(() => later.screen).toContain("sleep");
  w.sh("git switch -c mine", "app");
  await sending;
  await later.send("hello");
  expect(shown(gateway).text).toBe("hello");
});

test("a branch that the agent only switches to gets nothing", async () => {
  const { w, gateway, chat } = await planned();
  w.sh("GIT_COMMITTER_DATE='2020-01-01 00:00' git branch older", "app");
  await chat.send(`RUN<<git -C ${w.path("app")} switch older>>`);
  await chat.send("hello");
  expect(await gateway.said("nvim-app-older")).toEqual(["hello"]);
});

test("a conversation is handed from one backend to another, and never to itself", async () => {
  const { w, gateway, chat } = await planned();
  await expect(chat.command("carry", MAIN)).rejects.toThrow("this chat's own conversation");
  [chat.others, chat.adapter] = [[described(gateway)], described(await w.standIn(), { name: "far" })];
  await chat.command("carry");
  expect((await chat.send("go")).screen).toBe("I know of: plan.");
  await gateway.seed("nvim-empty", []);
  await expect(chat.command("carry", "nvim-empty")).rejects.toThrow("nothing to carry");
});
