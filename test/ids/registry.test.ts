import { statSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { suffixed, U, world } from "../support/world";

const recordOf = (w, kind) => Object.keys(w.files()).find((path) => path.includes(`/${kind}/`));

test("a dozen processes, some killed part-way, get distinct and stable ids", async () => {
  const w = world();
  const folders = Array.from({ length: 12 }, (_, index) => w.repo(`${index}/app`));
  const claims = [...folders, ...folders].map((folder) => w.cliAsync(["-C", folder]));
  const outcomes = Promise.allSettled(claims);
  // When the first finishes, the rest are deep in their own claims.
  await Promise.race(claims);
  for (const index of [4, 9, 14, 19, 23]) claims[index].child.kill("SIGKILL");
  const first = await outcomes;
  expect(first.map(({ reason }) => reason?.signal)).toContain("SIGKILL");

  const ids = folders.map((folder) => w.cli([], { cwd: folder }).stdout.trim());
  expect(new Set(ids).size).toBe(12);
  expect(ids).toContain("nvim-app-main");
  for (const [index, outcome] of first.entries()) {
    if (outcome.status === "fulfilled") expect(outcome.value.stdout.trim()).toBe(ids[index % 12]);
    else expect(outcome.reason.signal).toBe("SIGKILL");
  }
});

test("a claim whose pointer is missing is found again", async () => {
  const w = world();
  w.repo();
  await w.id();
  w.sh(`rm -r ${w.registry}/work`);
  expect([await w.id(w.repo("b/app")), await w.id()]).toEqual([suffixed("nvim-app-main"), "nvim-app-main"]);
});

test.for(["", "{", "null", '{"version":1}'])(
  "the record %j is an error that names its file",
  async (text) => {
    const w = world();
    w.repo();
    await w.id();
    const file = recordOf(w, "ids");
    writeFileSync(file, text);
    expect(await w.problem()).toContain(`${file} is damaged`);
    expect(await w.problem(w.repo("b/app"))).toContain(file);
  },
);

test("a newer format is refused by name", async () => {
  const w = world();
  w.repo();
  await w.id();
  writeFileSync(recordOf(w, "ids"), '{"version":3}');
  expect(await w.problem()).toMatch(/format version 3.*Update/);
});

test("a state folder that cannot be made is an error that names the file", async () => {
  const w = world();
  w.repo();
  w.env.XDG_STATE_HOME = w.write("a-file", "");
  expect(await w.problem()).toMatch(/Cannot \w+ .*a-file\/session-id.nvim\/.*ENOTDIR/);
});

test("a read-only state folder gives old ids, and no new one", async () => {
  const w = world();
  w.repo();
  w.cli();
  const editor = w.editor({ cwd: "app" });
  // Root is stopped by permissions only once it has given up its capabilities.
  if (process.getuid() === 0) await editor.setup({ node: ["setpriv", "--bounding-set=-all", "node"] });
  w.sh(`git -C app branch -m trunk; chmod -R a-w ${w.registry}`);
  const answers = [await editor.get(), await editor.ask({ cwd: w.repo("b") })];
  w.sh(`chmod -R u+w ${w.registry}`);
  expect(answers).toEqual(["nvim-app-main", { problem: expect.stringMatching(/Cannot write .*EACCES/) }]);
});

test("a write that finds no room leaves no record and no id", async () => {
  const w = world();
  w.repo();
  const editor = w.editor({ cwd: "app" });
  await editor.setup({ node: ["sh", "-c", 'ulimit -f 0; exec node "$@"', "node"] });
  expect(await editor.ask()).toEqual({ problem: expect.stringMatching(/Cannot write .*free space/) });
  expect(w.files()).toEqual({});
  expect(await w.id()).toBe("nvim-app-main");
});

test("the registry is private, has no password, and the repository is untouched", async () => {
  const w = world();
  w.repo("app", "https://me:s3cret@example.org/team/app.git");
  w.repo("bad", "https://me:s3cret/x@example.org/team/app.git");
  const before = w.files(w.path("app"));
  const seen = [
    await w.id(),
    await w.info(),
    await w.problem("bad"),
    w.cli(["list", "--json"]).stdout,
    w.files(),
  ];
  expect(JSON.stringify(seen)).not.toContain("s3cret");
  expect(w.files(w.path("app"))).toEqual(before);
  expect(statSync(w.registry).mode & 0o777).toBe(0o700);
  expect(statSync(recordOf(w, "ids")).mode & 0o777).toBe(0o600);
});

test("looking stores nothing, and says why the id is what it is", async () => {
  const w = world();
  w.repo("app", U);
  expect(await w.info()).toMatchObject({
    id: "nvim-app-main",
    repo: "app",
    branch: "main",
    root: w.path("app"),
    remote: "example.org/team/app",
    linked_worktree: false,
    claimed: false,
  });
  expect(w.files()).toEqual({});

  await w.id();
  expect((await w.info(w.repo("b/app"))).why).toContain("other work had the plain id first");
  await w.after("git branch -m trunk; git worktree add ../c");
  expect((await w.info()).why).toContain("followed the branch");
  expect(await w.info("c")).toMatchObject({
    linked_worktree: true,
    warning: expect.stringContaining("temporary"),
  });
});

test("300 quick switches give no stale id", async () => {
  const w = world();
  w.sh("git branch aa; git branch bb", w.repo());
  const editor = w.editor({ cwd: "app" });
  const stale = await editor.lua(`local stale = 0
    for i = 1, 300 do
      local branch = i % 2 == 0 and "aa" or "bb"
      vim.system({ "git", "symbolic-ref", "HEAD", "refs/heads/" .. branch }):wait()
      stale = stale + (require("session-id").get() == "nvim-app-" .. branch and 0 or 1)
    end
    return stale`);
  expect(stale).toBe(0);
});

test.for([
  ["a folder above it is replaced", "mv top old; mkdir -p top/app/src", "nvim-src"],
  ["a repository appears in it", "git init -q top/app/src", "nvim-src-main"],
  [
    "a linked configuration file changes",
    "git config -f dotfiles/git url.https://example.org/shop.insteadOf short:app",
    "nvim-shop-main",
  ],
  [
    "its branch's name goes to a new branch",
    "cd top/app; git branch -m trunk; git switch -c main",
    suffixed("nvim-app-main"),
  ],
])("a watched directory's id is current at once when %s", async ([, script, id]) => {
  const w = world();
  w.repo("top/app", "short:app");
  w.sh("mkdir dotfiles; mv ~/.gitconfig dotfiles/git; ln -s $PWD/dotfiles/git ~/.gitconfig");
  const editor = w.editor({ cwd: w.folder("top/app/src") });
  const ids = await editor.lua(
    `local script, root = ...
    local where = { cwd = vim.fn.getcwd() }
    local get = require("session-id").get
    get(where)
    vim.wait(300)
    local before = get(where)
    vim.system({ "sh", "-ec", script }, { cwd = root }):wait()
    return { before, (get(where)) }`,
    script,
    w.root,
  );
  expect(ids).toEqual(["nvim-app-main", id]);
});
