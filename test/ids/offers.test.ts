import { expect, test } from "vitest";
import { Survey } from "../../src/registry/liveness";
import { earlierClaims } from "../../src/registry/offers";
import { Transaction } from "../../src/registry/transaction";
import { ask, inProcess } from "../support/in-process";
import { U } from "../support/world";

const EXPIRE = "git reflog expire --expire=all --all";
/** What another file system, and overlayfs, do to a folder: the same contents, with new inodes. */
const copyTo = (to) => `cd ..; cp -a app copy; rm -rf app; mkdir -p $(dirname ${to}); mv copy ${to}`;

async function offers(w, folder = "app") {
  const { work, checkout } = await ask(w, folder);
  return (await earlierClaims(new Transaction(), work, checkout)).map(({ id }) => id);
}

test.for([
  { name: "a rename whose line has expired", change: `git branch -m trunk; ${EXPIRE}` },
  { name: "a rename by hand", change: "git switch -c trunk; git branch -D main" },
  {
    name: "a rename by hand, with no switch",
    before: "git switch -c old",
    change: "git switch main; git branch new old; git branch -D old; git switch new",
  },
  {
    name: "a branch brought back by its hash",
    before: "git switch -c old",
    change: "git switch main; git branch -D old; git switch -c new $(git rev-parse HEAD)",
  },
  { name: "a corrected remote", origin: U, change: "git remote set-url origin https://example.org/team/ap" },
  { name: "an origin that becomes upstream", origin: U, change: "git remote rename origin upstream" },
  { name: "a removed remote", origin: U, change: "git remote remove origin" },
  {
    name: "a removed remote and a rename",
    origin: U,
    change: "git remote remove origin; git branch -m trunk",
  },
  { name: "a move to another file system", change: copyTo("disk/app"), at: "disk/app" },
  {
    name: "such a move, of a renamed branch",
    before: "git branch -m trunk",
    change: copyTo("disk/app"),
    at: "disk/app",
  },
  { name: "such a move and a rename", change: `git branch -m trunk; ${copyTo("disk/app")}`, at: "disk/app" },
  { name: "a new birth time", change: copyTo("app") },
  { name: "a new birth time and a rename", origin: U, change: `git branch -m trunk; ${copyTo("app")}` },
  { name: "a new birth time, detached", origin: U, before: "git switch -d", change: copyTo("app") },
  { name: "git init in a plain folder", before: "rm -rf .git", change: "git init" },
])("$name is offered, and not followed", async ({ origin, before, change, at }) => {
  const w = inProcess();
  w.repo("app", origin);
  await ask(w);
  w.sh(before ?? "true", "app");
  const { id } = (await ask(w)).claim;
  w.sh(change, "app");
  expect((await ask(w, at)).claim.id).not.toBe(id);
  expect((await offers(w, at))[0]).toBe(id);
});

test.for([
  { name: "a new branch", change: "git switch -c topic" },
  { name: "a followed rename", change: "git branch -m trunk" },
  { name: "a name that a followed rename freed", change: "git branch -m trunk; git switch -c main" },
  { name: "a copy beside its original", change: "mkdir ../b; cp -a ../app ../b", at: "b/app" },
])("$name is offered nothing", async ({ change, at }) => {
  const w = inProcess();
  w.repo();
  await ask(w);
  w.sh(change, "app");
  expect(await offers(w, at)).toEqual([]);
});

test("a new branch is not offered the one that was merged and deleted before it", async () => {
  const w = inProcess();
  w.sh("git switch -c one", w.repo());
  await ask(w);
  w.sh("git switch main; git branch -d one; git switch -c two", "app");
  expect(await offers(w)).toEqual([]);
});

test("a rename in a bare store is offered in a clone that has no record", async () => {
  const w = inProcess();
  await ask(w, w.repo("app", U));
  w.sh(`git clone --bare app store; rm -rf app; cd store; git remote set-url origin ${U}
    git worktree add ../b main; git branch -m main trunk`);
  expect(await offers(w, "b")).toEqual(["nvim-app-main"]);
});

test("the branch that vanished last is offered first", async () => {
  const w = inProcess();
  w.repo();
  for (const branch of ["one", "two"]) {
    w.sh(`git switch -c ${branch}`, "app");
    await ask(w);
  }
  w.sh(`git branch -D one; git branch -m three; ${EXPIRE}`, "app");
  expect(await offers(w)).toEqual(["nvim-app-two", "nvim-app-one"]);
});

test("a clone is not offered what another still uses, but is offered what it lost while it was away", async () => {
  const w = inProcess();
  for (const folder of ["a", "b", "c"]) await ask(w, w.repo(folder, U));
  w.sh("git -C b branch -m experiment");
  expect(await offers(w, "b")).toEqual([]);
  w.sh("mv a away; git -C c branch -m trunk");
  expect((await ask(w, "c")).claim.id).toBe("nvim-app-main");
  expect(await offers(w, "away")).toEqual(["nvim-app-main"]);
});

test("work is live after a rename that is not followed yet, and after a move that another branch saw", async () => {
  const w = inProcess();
  w.repo();
  const { claim } = await ask(w);
  const states = [];
  for (const script of ["git branch -m trunk", "git branch -m main; git switch -c topic; mv ../app ../b"]) {
    w.sh(script, "app");
    states.push(await new Survey().liveness(claim));
  }
  await ask(w, "b");
  states.push(await new Survey().liveness(claim));
  expect(states).toEqual(["live", "gone", "live"]);
});
