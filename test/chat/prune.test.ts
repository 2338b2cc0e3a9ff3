import { describe, expect } from "vitest";
import { prompted, says, talkOn } from "../support/steps";
import { SETUPS, pluginTest as test, world } from "../support/world";

describe.for(SETUPS.slice(0, 2))("$name on the $engine engine", (setup) => {
  test("prune archives what is gone and confirmed, and nothing else", async () => {
    const w = world();
    const { editor, gateway } = await w.chat(setup);
    await talkOn(w, editor, ["a", "b", "pinned", "live", "in-use"]);
    w.sh("git branch -D a b pinned in-use", "app");
    gateway.store.live("nvim-app-pinned").pinned = true;
    expect((await prompted(editor, "SessionId prune")).join().match(/nvim-[\w-]+/g)).toEqual([
      "nvim-app-b",
      "nvim-app-a",
    ]);
    await editor.do("choose", "nvim-app-a");
    await editor.do("choose");
    expect(await editor.notice()).toContain("Archived 1.");
    const archived = () =>
      [...gateway.store.sessions.values()].filter((row) => row.archived).map(({ id }) => id);
    expect(archived()).toEqual(["nvim-app-a"]);
    expect(gateway.requests.map(({ method }) => method)).not.toContain("DELETE");

    await talkOn(w, editor, ["a"]);
    expect(archived()).toEqual([]);
  });
});

test("prune leaves work on a disk that is away, and sweeps a record that nothing needs", async () => {
  const w = world();
  w.repo("disk/away");
  const { editor, gateway } = await w.chat();
  await talkOn(w, editor, ["deleted"]);
  await editor.command("wincmd p | lcd ../disk/away");
  await editor.do("send", "one");
  await editor.command("lcd ../../app");
  await editor.do("send", "two");
  w.sh("mv disk unmounted; git -C app branch -D deleted");

  await gateway.stop();
  expect(await says(editor, "SessionId prune")).toContain("cannot be reached");
  await gateway.start();
  gateway.store.delete("nvim-app-deleted");
  expect(await says(editor, "SessionId prune")).toContain("Nothing to prune");
  expect(w.cli(["list"]).stdout.match(/^\S+/gm)).toEqual(["nvim-app-main", "nvim-away-main"]);
});

test("prune leaves a renamed branch, an id that a script used, and the records of live work", async () => {
  const w = world();
  const { editor } = await w.chat();
  await talkOn(w, editor, ["old", "main"]);
  await editor.lua("user.chat():close()");
  w.sh("git switch -c scripted", "app");
  w.cli();
  w.sh("git switch main; git branch -D scripted; git branch -m old new", "app");
  w.sh(`find ${w.registry} -type f -exec touch -t 200001010000 {} +`);
  const before = Object.keys(w.files());
  expect(await says(editor, "SessionId prune")).toContain("Nothing to prune");
  expect(Object.keys(w.files())).toEqual(before);
});

test("prune leaves what was pinned, or came back, while the user decided", async () => {
  const w = world();
  const { editor, gateway } = await w.chat();
  await talkOn(w, editor, ["a", "b", "c", "main"]);
  w.sh("git branch -D a b c", "app");
  await prompted(editor, "SessionId prune");
  gateway.store.live("nvim-app-a").pinned = true;
  w.sh("git branch b", "app");
  await editor.do("choose", "Archive all 3");
  expect(await editor.notice()).toContain("Archived 1.");
  expect(gateway.store.live("nvim-app-c").archived).toBe(true);
});
