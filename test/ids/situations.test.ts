import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { CLI, suffixed, U, world } from "../support/world";

const MAIN = "nvim-app-main";
const TOPIC = "nvim-app-topic";
const COMMIT = "git commit -q --allow-empty -m next";
const CONFLICT = `git switch -qc topic; echo a >f; git add f; git commit -qm a
  git switch -q main; echo b >f; git add f; git commit -qm b; git switch -q topic`;
const BISECT = `git switch -qc topic; ${COMMIT}; ${COMMIT}; ${COMMIT}`;
const BARE = "git clone --bare app app.git; cd app.git; git remote remove origin; git worktree add ../b main";
const SWAP = "git branch -m x t; git branch -m y x; git branch -m t y";
const LONG = "x".repeat(200);

/** Makes a repository for each origin, and gives their ids. */
async function idsOf(w, ...origins) {
  const ids = [];
  for (const [index, origin] of origins.entries()) ids.push(await w.id(w.repo(`clone-${index}`, origin)));
  return ids;
}

/** The ids of `app` before the scripts, and after each. */
async function through(w, ...scripts) {
  const ids = [await w.id()];
  for (const script of scripts) ids.push(await w.after(script));
  return ids;
}

/** Each id as a letter, so that `aba` reads "differs, then same". */
const pattern = (ids) => ids.map((id) => "abcdefgh"[[...new Set(ids)].indexOf(id)]).join("");

/** Two clones share `main`. After `script`, one renames it. Gives its id, and then that of `other`. */
async function renamedInOneClone(w, script, other = "clone-0") {
  await idsOf(w, U, U);
  w.sh(script);
  return [await w.after("git -C ../clone-1 branch -m experiment", "clone-1"), await w.id(other)];
}

const startedWith = (w, cwd, env) => w.editor({ cwd, env });

/** A row gets a repository `app` on `main`. It returns what it saw, beside what it should have seen. */
const rows = {
  plain: async (w) => [
    [await w.id(), await w.id(w.folder("app/src/deep"))],
    [MAIN, MAIN],
  ],
  switch: async (w) => [await through(w, "git switch -c topic", "git switch main"), [MAIN, TOPIC, MAIN]],
  punctuation: async (w) => [await w.after("git switch -c OPS-59/van+deploy"), "nvim-app-OPS-59-van-deploy"],
  "folder-space": async (w) => [await w.id(w.repo("my app")), "nvim-my-app-main"],
  "folder-dots": async (w) => [
    [await w.id(w.repo("app..a")), await w.id(w.folder("app..."))],
    ["nvim-app--a-main", "nvim-app---"],
  ],
  "non-ascii-branch": async (w) => {
    const [, ...ids] = await through(w, "git switch -c 功能", "git switch -c 修复", "git switch 功能");
    return [
      [ids[0], pattern(ids)],
      [suffixed("nvim-app---"), "aba"],
    ];
  },
  "non-ascii-folder": async (w) => [await w.id(w.repo("café")), suffixed("nvim-caf--main")],
  "long-branch": async (w) => {
    const [, ...ids] = await through(w, `git switch -c ${LONG}a`, `git switch -c ${LONG}b`);
    return [
      [...ids, pattern(ids)],
      [suffixed("nvim-app-x{110}"), suffixed("nvim-app-x{110}"), "ab"],
    ];
  },
  "outside-git": async (w) => [
    [await w.id(w.folder("notes")), await w.id(w.folder("notes/drafts"))],
    ["nvim-notes", "nvim-drafts"],
  ],
  "init-later": async (w) => {
    w.sh("rm -rf app/.git");
    return [await through(w, `git init; ${COMMIT}`), ["nvim-app", MAIN]];
  },
  unborn: async (w) => {
    w.sh("rm -rf .git; git init", "app");
    return [await through(w, COMMIT), [MAIN, MAIN]];
  },
  detached: async (w) => [
    await through(w, `${COMMIT}; git switch --detach`, "git switch --detach HEAD~"),
    [MAIN, "nvim-app-HEAD", "nvim-app-HEAD"],
  ],
  "detached-twice": async (w) => {
    w.repo("c", U);
    w.sh(`git remote add origin ${U}; git switch -d; git worktree add -d ../b; git -C ../c switch -d`, "app");
    const ids = [await w.id(), await w.id("b"), await w.id("c")];
    return [
      [...ids, pattern(ids)],
      ["nvim-app-HEAD", suffixed("nvim-app-HEAD"), suffixed("nvim-app-HEAD"), "abc"],
    ];
  },
  "tag-clash": async (w) => [await through(w, "git tag main"), [MAIN, MAIN]],
  rebase: async (w) => [
    await through(w, CONFLICT, "! git rebase main", "git rebase --abort"),
    [MAIN, TOPIC, TOPIC, TOPIC],
  ],
  "rebase-apply": async (w) => [
    await through(w, CONFLICT, "! git rebase --apply main"),
    [MAIN, TOPIC, TOPIC],
  ],
  "rebase-detached": async (w) => [
    await w.after(`${CONFLICT}; git switch -d; ! git rebase main`),
    "nvim-app-HEAD",
  ],
  bisect: async (w) => [await through(w, BISECT, "git bisect start HEAD HEAD~3"), [MAIN, TOPIC, TOPIC]],
  "bisect-left-open": async (w) => [
    await through(w, `${BISECT}; git bisect start HEAD HEAD~3`, "git switch main"),
    [MAIN, TOPIC, MAIN],
  ],
  reftable: async (w, skip) => {
    w.useNewGit(skip);
    w.sh(`rm -rf .git; git init --ref-format=reftable; ${COMMIT}`, "app");
    return [await through(w, "git switch -c topic"), [MAIN, TOPIC]];
  },
  "reftable-worktree": async (w, skip) => {
    w.useNewGit(skip);
    w.sh(`rm -rf .git; git init --ref-format=reftable; ${COMMIT}; git branch other`, "app");
    return [
      [await w.after("git worktree add -b topic ../b", "b"), await w.after("git -C ../b switch other", "b")],
      [TOPIC, "nvim-app-other"],
    ];
  },
  worktree: async (w) => [
    [
      await w.after("git switch -c topic"),
      await w.after("git switch main; git worktree add ../b topic", "b"),
    ],
    [TOPIC, TOPIC],
  ],
  bare: async (w) => {
    w.sh(BARE);
    return [
      [await w.id("b"), await w.id("app.git")],
      [MAIN, MAIN],
    ];
  },
  "dot-bare": async (w) => {
    const script =
      "mv .git .bare; echo 'gitdir: ./.bare' >.git; git config core.bare true; git worktree add topic";
    return [await w.after(script, "app/topic"), TOPIC];
  },
  "inside-git-dir": async (w) => [
    [await w.id(), await w.id(w.folder("app/.git/hooks"))],
    [MAIN, MAIN],
  ],
  submodule: async (w) => {
    w.repo("lib.git");
    return [
      [await w.after("git submodule add ../lib.git vendor", "app/vendor"), await w.id()],
      ["nvim-lib-main", MAIN],
    ];
  },
  nested: async (w) => [
    [await w.id(w.folder("app/inner")), await w.after("git init inner", "app/inner")],
    [MAIN, "nvim-inner-main"],
  ],
  "separate-git-dir": async (w) => {
    w.sh(`rm -rf app; git init --separate-git-dir store app; cd app; ${COMMIT}`);
    return rows.worktree(w);
  },
  symlink: async (w) => [
    [await w.after("ln -s app ../link", "link"), await w.id()],
    [MAIN, MAIN],
  ],
  "git-dir-inherited": async (w) => {
    const other = w.repo("other");
    return [await startedWith(w, "app", { GIT_DIR: `${other}/.git`, GIT_WORK_TREE: other }).get(), MAIN];
  },
  "git-dir-dotfiles": async (w) => {
    w.sh(`git init --bare store; git -C store remote add origin ${U}; mkdir -p home/config notes`);
    const editor = startedWith(w, "home/config", { GIT_DIR: w.path("store"), GIT_WORK_TREE: w.path("home") });
    return [
      [await editor.get(), await editor.get({ cwd: w.path("notes") })],
      [MAIN, "nvim-notes"],
    ];
  },
  clones: async (w) => [await idsOf(w, U, U), [MAIN, MAIN]],
  "url-spellings": async (w) => [
    await idsOf(
      w,
      U,
      "git@example.org:team/app.git",
      "ssh://git@example.org:2222/team/app",
      "https://EXAMPLE.org/team/app/",
    ),
    [MAIN, MAIN, MAIN, MAIN],
  ],
  "url-credentials": async (w) => [
    await idsOf(w, "https://me:s3cret@example.org/team/app.git", U),
    [MAIN, MAIN],
  ],
  "instead-of": async (w) => [
    [
      ...(await idsOf(w, U)),
      await w.after(
        "git remote add origin short:app; git config url.https://example.org/team/.insteadOf short:",
      ),
    ],
    [MAIN, MAIN],
  ],
  "other-owner": async (w) => [
    await idsOf(w, U, "https://example.org/rival/app.git"),
    [MAIN, suffixed(MAIN)],
  ],
  "other-host": async (w) => [
    await idsOf(w, U, "https://git.example.org/team/app.git"),
    [MAIN, suffixed(MAIN)],
  ],
  subgroups: async (w) => [
    await idsOf(w, "https://example.org/one/tools/app.git", "https://example.org/two/tools/app.git"),
    [MAIN, suffixed(MAIN)],
  ],
  "origin-wins": async (w) => [
    await w.after(`git remote add fork https://example.org/me/app-fork.git; git remote add origin ${U}
      git config branch.main.remote fork`),
    MAIN,
  ],
  "no-origin": async (w) => {
    w.repo("a");
    const first = await w.after(`git -C ../a remote add upstream ${U}`, "a");
    return [
      [first, await w.after("git -C ../a remote add colleague https://example.org/c/x.git", "a")],
      ["nvim-a-main", "nvim-a-main"],
    ];
  },
  "path-remote": async (w) => [
    await idsOf(w, w.path("app.git"), "../app.git", `file://${w.path("app.git")}`),
    [MAIN, MAIN, MAIN],
  ],
  "env-remote": async (w) => [
    [...(await idsOf(w, U)), await startedWith(w, w.repo("b"), { NVIM_SESSION_REMOTE: U }).get()],
    [MAIN, MAIN],
  ],
  "env-remote-export": async (w) => [
    await startedWith(w, w.folder("b"), { NVIM_SESSION_REMOTE: U }).get(),
    "nvim-app",
  ],
  "env-remote-loses": async (w) => [
    await startedWith(w, w.repo("b", U), { NVIM_SESSION_REMOTE: "https://example.org/team/other.git" }).get(),
    MAIN,
  ],
  "env-remote-ignored": async (w) => [
    await Promise.all(
      ["", "origin"].map((value) => startedWith(w, "app", { NVIM_SESSION_REMOTE: value }).get()),
    ),
    [MAIN, MAIN],
  ],
  "same-name": async (w) => {
    const [a, b] = [await w.id(w.repo("a/app")), await w.id(w.repo("b/app"))];
    const later = w.editor({ cwd: "b/app" });
    return [
      [a, b, await later.get(), await later.get({ cwd: w.path("a/app") })],
      [MAIN, suffixed(MAIN), b, MAIN],
    ];
  },
  "same-name-folders": async (w) => [
    [await w.id(w.folder("a/notes")), await w.id(w.folder("b/notes"))],
    ["nvim-notes", suffixed("nvim-notes")],
  ],
  "slash-or-dash": async (w) => [
    await through(w, "git switch -c fix/a", "git switch -c fix-a"),
    [MAIN, "nvim-app-fix-a", suffixed("nvim-app-fix-a")],
  ],
  looking: async (w) => [
    [(await w.info(w.repo("a/app"))).id, await w.id(w.repo("b/app")), await w.id("a/app")],
    [MAIN, MAIN, suffixed(MAIN)],
  ],
  prefix: async (w) => {
    await w.main.setup({ prefix: "work" });
    return [await w.id(), "work-app-main"];
  },
  "scope-repo": async (w) => {
    await w.main.setup({ scope: "repo" });
    const ids = [
      ...(await through(w, "git switch -c topic")),
      await w.after("git worktree add ../b main", "b"),
    ];
    return [ids, ["nvim-app", "nvim-app", "nvim-app"]];
  },
  "scope-checkout": async (w) => {
    await w.main.setup({ scope: "checkout" });
    const ids = [
      ...(await through(w, "git switch -c topic")),
      await w.after("git worktree add ../b main", "b"),
    ];
    return [ids, ["nvim-app-app", "nvim-app-app", "nvim-app-b"]];
  },
  unique: async (w) => {
    const ids = [];
    for (const name of ["a", "b"]) {
      const editor = startedWith(w, w.repo(name, U), { XDG_STATE_HOME: w.path(`state-${name}`) });
      await editor.setup({ unique: true });
      ids.push(await editor.get());
    }
    return [ids, ["nvim-app-main-64a9ff1e", "nvim-app-main-64a9ff1e"]];
  },
  moved: async (w) => [
    [await w.id(), await w.after("mkdir ../archive; mv ../app ../archive/renamed", "archive/renamed")],
    [MAIN, MAIN],
  ],
  copied: async (w) => [
    [await w.id(), await w.after("mkdir ../b; cp -a ../app ../b/", "b/app"), await w.id()],
    [MAIN, suffixed(MAIN), MAIN],
  ],
  replaced: async (w) => [
    await through(w, `cd ..; rm -rf app; git init app; cd app; ${COMMIT}`),
    [MAIN, suffixed(MAIN)],
  ],
  "remote-added": async (w) => [
    await through(w, "git remote add origin https://example.org/team/published.git"),
    [MAIN, MAIN],
  ],
  "remote-added-taken": async (w) => [
    [
      ...(await idsOf(w, U)),
      await w.id(w.repo("local")),
      await w.after(`git -C ../local remote add origin ${U}`, "local"),
    ],
    [MAIN, "nvim-local-main", MAIN],
  ],
  "remote-respelled": async (w) => {
    w.sh(`git remote add origin ${U}`, "app");
    const respell = (url) => `git remote set-url origin ${url}`;
    return [
      await through(w, respell("git@example.org:team/app"), respell("work:team/app")),
      [MAIN, MAIN, MAIN],
    ];
  },
  "owner-changed": async (w) => {
    w.sh(`git remote add origin ${U}`, "app");
    return [
      await through(w, "git remote set-url origin https://example.org/rival/app.git"),
      [MAIN, suffixed(MAIN)],
    ];
  },
  "branch-renamed": async (w) => [pattern(await through(w, "git switch -c old", "git branch -m new")), "abb"],
  "old-name-reused": async (w) => [
    pattern(
      await through(w, "git switch -c old", "git branch -m new; git switch -c old main", "git switch new"),
    ),
    "abcb",
  ],
  "branch-copied": async (w) => [
    await through(w, "git switch -c old", "git branch -m new; git branch -c twin; git switch twin"),
    [MAIN, "nvim-app-old", "nvim-app-twin"],
  ],
  "branch-recreated": async (w) => [
    await through(w, "git switch -c topic", "git switch main; git branch -D topic; git switch -c topic"),
    [MAIN, TOPIC, TOPIC],
  ],
  "dubious-owner": async (w) => {
    const editor = startedWith(w, "app", { GIT_TEST_ASSUME_DIFFERENT_OWNER: "1" });
    const refused = await editor.ask();
    w.sh(`git config --global safe.directory ${w.path("app")}`);
    return [
      [refused, await editor.get()],
      [{ problem: expect.stringContaining("ownership") }, MAIN],
    ];
  },
  "corrupt-head": async (w) => {
    await w.id();
    w.write("app/.git/HEAD", "");
    return [await w.problem(), expect.stringContaining("cannot read the repository")];
  },
  "corrupt-nested": async (w) => {
    w.repo("app/inner");
    w.write("app/inner/.git/HEAD", "");
    return [await w.problem("app/inner"), expect.stringContaining(w.path("app/inner"))];
  },
  "pruned-worktree": async (w) => {
    await w.after("git worktree add ../b", "b");
    w.sh("rm -rf app/.git/worktrees/b");
    return [await w.problem("b"), expect.stringContaining("points to nothing")];
  },
  "borrowed-remote": async (w) => {
    const ids = [await w.id(w.repo("mine")), await w.after(`git -C ../mine remote add lib ${U}`, "mine")];
    return [
      [...ids, ...(await idsOf(w, U)), await w.after("git -C ../mine remote remove lib", "mine")],
      ["nvim-mine-main", "nvim-mine-main", MAIN, "nvim-mine-main"],
    ];
  },
  "home-relative": async (w) => [
    pattern(await idsOf(w, "alice@example.org:notes.git", "bob@example.org:notes.git")),
    "ab",
  ],
  azure: async (w) => [
    await idsOf(w, "https://dev.azure.com/org/project/_git/app", "git@ssh.dev.azure.com:v3/org/project/app"),
    [MAIN, MAIN],
  ],
  "renamed-through-a-dead-name": async (w) => [
    pattern(
      await through(
        w,
        "git switch -c wip",
        "git switch -c login",
        "git branch -D wip; git branch -m wip; git branch -m auth",
        "git switch main; git branch -m trunk",
        "git switch auth",
      ),
    ),
    "abccac",
  ],
  "renamed-in-another-clone": async (w) => [
    await renamedInOneClone(w, "true"),
    ["nvim-app-experiment", MAIN],
  ],
  "renamed-unborn": async (w) => {
    w.sh("rm -rf .git; git init -b master", "app");
    return [pattern(await through(w, "git branch -M main", `git branch -M trunk; ${COMMIT}`)), "aaa"];
  },
  "renamed-in-bare-store": async (w) => {
    w.sh(BARE);
    const rename = (names) => `git -C ../app.git branch -m ${names}`;
    return [
      [
        await w.id("b"),
        await w.after(rename("main trunk"), "b"),
        await w.after(`${rename("trunk next")}; cd ../b; ${COMMIT}`, "app.git"),
      ],
      [MAIN, MAIN, MAIN],
    ];
  },
  "other-vcs": async (w) => {
    w.sh("rm -rf .git; mkdir .hg src", "app");
    return [
      [await w.id("app/src"), await w.id()],
      ["nvim-app", "nvim-app"],
    ];
  },
  "empty-dot-git": async (w) => {
    w.sh("mkdir -p app/pkg/.git plain/.git plain/notes");
    return [
      [await w.id("app/pkg"), await w.id("plain/notes"), await w.after("git init pkg", "app/pkg")],
      [MAIN, "nvim-notes", "nvim-pkg-main"],
    ];
  },
  "no-such-folder": async (w) => [await w.problem("nowhere"), expect.stringContaining("does not exist")],
  "git-missing": async (w) => {
    symlinkSync(process.execPath, `${w.folder("only")}/node`);
    const answer = await startedWith(w, "app", { PATH: w.path("only") }).ask();
    return [answer, { problem: expect.stringContaining("git is not on PATH") }];
  },
  "git-hangs": async (w) => [
    await startedWith(w, "app", { PATH: w.fake("git", "exec sleep 600") }).ask(),
    { problem: expect.stringMatching(/git did not answer|timed out/) },
  ],
};

/** Situations that combine those above, or lie beside them. */
const combinations = {
  "renamed twice between looks": async (w) => [
    pattern(await through(w, "git switch -c a", "git branch -m b; git branch -m c")),
    "abb",
  ],
  "renamed, and renamed back": async (w) => [
    pattern(await through(w, "git switch -c a", "git branch -m b", "git branch -m a")),
    "abbb",
  ],
  "two branches swap names": async (w) => [
    pattern(await through(w, "git switch -c x", "git switch -c y", SWAP, "git switch y")),
    "abccb",
  ],
  "renamed from another branch": async (w) => [
    pattern(await through(w, "git switch -c a", "git switch main; git branch -m a b", "git switch b")),
    "abab",
  ],
  "renamed over another branch": async (w) => [
    pattern(await through(w, "git switch -c a", "git switch -c b", "git branch -M a")),
    "abcc",
  ],
  "renamed before it had an id": async (w) => [
    await through(w, "git switch -c old; git branch -m new; git switch -c old main", "git switch new"),
    [MAIN, "nvim-app-old", "nvim-app-new"],
  ],
  "renamed, moved and published at once": async (w) => [
    [await w.id(), await w.after(`git branch -m trunk; git remote add origin ${U}; mv ../app ../b`, "b")],
    [MAIN, MAIN],
  ],
  "renamed in a worktree": async (w) => [
    [await w.after("git worktree add -b topic ../b", "b"), await w.after("git -C ../b branch -m new", "b")],
    [TOPIC, TOPIC],
  ],
  "renamed under reftable": async (w, skip) => {
    w.useNewGit(skip);
    w.sh(`rm -rf .git; git init --ref-format=reftable; ${COMMIT}`, "app");
    return rows["old-name-reused"](w);
  },
  "reftable, renamed among 2,500": async (w, skip) => {
    w.useNewGit(skip);
    const many = "seq 2500 | sed 's|.*|create refs/heads/b& HEAD|' | git update-ref --stdin";
    w.sh(`git refs migrate --ref-format=reftable; ${many}`, "app");
    await w.main.setup({ timeout_ms: 20_000 });
    return rows["old-name-reused"](w);
  },
  "migrated to reftable": async (w, skip) => {
    w.useNewGit(skip);
    return [
      await through(w, "git refs migrate --ref-format=reftable", "git switch -c topic"),
      [MAIN, MAIN, TOPIC],
    ];
  },
  "two branches swap names twice within a second": async (w) => {
    w.env.GIT_COMMITTER_DATE = "1000000000 +0000";
    return [
      pattern(await through(w, "git switch -c x", "git switch -c y", SWAP, SWAP, "git switch x")),
      "abcccb",
    ];
  },
  "a name given up twice within a second": async (w) => {
    w.env.GIT_COMMITTER_DATE = "1000000000 +0000";
    const twice = "git branch -m z; sleep 0.02; git switch -c x; git branch -m a";
    return [pattern(await through(w, "git switch -c x", twice, "git switch z")), "abcb"];
  },
  "renamed after earlier renames have expired": async (w) => [
    pattern(
      await through(
        w,
        "git switch -c x",
        "GIT_COMMITTER_DATE='1000000000 +0000' git branch -m y",
        "git branch -m z",
        "git switch -c y",
        "git reflog expire --expire=2010-01-01 --all",
        "git switch z",
      ),
    ),
    "abbbccb",
  ],
  "renamed long after the last rename": async (w) => {
    await through(w, "git switch -c x", "git branch -m y; sleep 2.1", COMMIT, "git switch main");
    return [await w.after("git branch -m y z; git switch -c y; git switch z"), "nvim-app-x"];
  },
  "renamed when the other clone is gone": async (w) => [
    await renamedInOneClone(w, "rm -rf clone-0", "clone-1"),
    [MAIN, MAIN],
  ],
  "renamed when the other clone has another origin": async (w) => [
    await renamedInOneClone(w, "git -C clone-0 remote set-url origin https://example.org/me/shop"),
    [MAIN, "nvim-shop-main"],
  ],
  "renamed, the other's origin now a library": async (w) => [
    await renamedInOneClone(w, "git -C clone-0 remote rename origin library"),
    [MAIN, "nvim-clone-0-main"],
  ],
  "renamed in both clones": async (w) => [
    await renamedInOneClone(w, "git -C clone-0 branch -m experiment"),
    [MAIN, MAIN],
  ],
  "renamed while git refuses the other clone": async (w) => [
    await renamedInOneClone(w, "echo [ >>clone-0/.git/config", "clone-1"),
    ["nvim-app-experiment", "nvim-app-experiment"],
  ],
  "renamed onto a name that another clone uses": async (w) => {
    await idsOf(w, U);
    await w.after(`git remote add origin ${U}; git branch -m draft`);
    return [
      [await w.after("git branch -m main"), await w.id("clone-0")],
      [MAIN, MAIN],
    ];
  },
  "renamed, and the remote respelled": async (w) => {
    w.sh(`git remote add origin ${U}`, "app");
    return [await through(w, "git remote set-url origin work:team/app; git branch -m trunk"), [MAIN, MAIN]];
  },
  "unborn, renamed, and then left": async (w) => {
    w.sh("rm -rf .git; git init -b master", "app");
    return [
      pattern(await through(w, `git branch -M main; ${COMMIT}; git switch -c topic`, "git switch main")),
      "aba",
    ];
  },
  "unborn and renamed, under reftable": async (w, skip) => {
    w.useNewGit(skip);
    w.env.GIT_DEFAULT_REF_FORMAT = "reftable";
    return rows["renamed-unborn"](w);
  },
  "an orphan, renamed": async (w) => [
    pattern(
      await through(
        w,
        "git switch --orphan x",
        "git branch -m y",
        `git branch -m z; ${COMMIT}; git switch -c topic`,
        "git switch z",
      ),
    ),
    "abbcb",
  ],
  "an orphan that is given up": async (w) => [
    [await w.after("git switch --orphan x"), await w.after("git switch main")],
    ["nvim-app-x", MAIN],
  ],
  "an unborn branch that is left and deleted": async (w) => {
    w.sh("rm -rf .git; git init", "app");
    return [await through(w, `${COMMIT}; git switch -c topic; git branch -D main`), [MAIN, TOPIC]];
  },
  "a bare store's branch that is left and deleted": async (w) => {
    w.sh(BARE);
    return [
      [await w.id("b"), await w.after("cd ../b; git switch -c topic; git branch -D main", "b")],
      [MAIN, TOPIC],
    ];
  },
  "the remote that clone.defaultRemoteName names": async (w) => [
    await through(w, `git remote add home ${U}; git config --global clone.defaultRemoteName home`).then(
      async (ids) => [...ids, ...(await idsOf(w, U))],
    ),
    [MAIN, MAIN, MAIN],
  ],
  "a bad URL in a remote that is not origin": async (w) => [
    await w.after("git remote add lib https://me:a/b@example.org/lib"),
    MAIN,
  ],
  "the user in a personal address changed": async (w) => {
    w.sh("git remote add origin alice@example.org:notes", "app");
    return [pattern(await through(w, "git remote set-url origin bob@example.org:notes")), "ab"];
  },
  "jj inside a repository, and beside git": async (w) => [
    [await w.after("mkdir -p .jj inner/.jj inner/src", "app/inner/src"), await w.id()],
    ["nvim-inner", MAIN],
  ],
  "a typo in ~/.gitconfig": async (w) => {
    w.sh("echo [ >>~/.gitconfig");
    return [await w.problem(), expect.stringMatching(/bad config line \d+ in file \S+\.gitconfig\.$/)];
  },
  "a folder whose name is Latin-1": async (w) => {
    w.sh(`mkdir -p "$(printf 'caf\\351')/src"; ln -s caf*/src link`);
    const inside = await w.main.lua(`vim.cmd.cd("caf\\233/src") return { require("session-id").get() }`);
    const shell = w.sh(`cd caf*; ! node ${CLI} 2>&1`);
    return [
      [inside[1], await w.problem("link"), shell],
      Array(3).fill(expect.stringContaining("not valid UTF-8")),
    ];
  },
  "renamed where the id was never used": async (w) => {
    await idsOf(w, U);
    w.sh("rm -rf clone-0");
    await w.after(`git remote add origin ${U}; git switch -c topic`);
    return [await w.after("git branch -m main trunk; git switch trunk"), "nvim-app-trunk"];
  },
  "renamed, the other clone unmounted": async (w) => [
    await renamedInOneClone(
      w,
      `rm -rf clone-0; sed -i.tmp 's/"device":[0-9]*/"device":0/g' ${w.registry}/ids/*`,
      "clone-1",
    ),
    ["nvim-app-experiment", "nvim-app-experiment"],
  ],
  "copied, with no rename": async (w) => [
    await through(w, "git branch -c twin; git switch twin", "git switch main"),
    [MAIN, "nvim-app-twin", MAIN],
  ],
  "reftable, renamed over a renamed one": async (w, skip) => {
    w.useNewGit(skip);
    w.sh(`rm -rf .git; git init --ref-format=reftable; ${COMMIT}`, "app");
    const ids = await through(
      w,
      "git branch -m y; git branch -m z",
      `git switch -c y; ${COMMIT}`,
      "git branch -M z",
    );
    return [pattern(ids), "aabb"];
  },
  "a rebase in a worktree": async (w) => [
    [
      await w.after(
        `${CONFLICT}; git switch main; git worktree add ../b topic; ! git -C ../b rebase main`,
        "b",
      ),
      await w.id(),
    ],
    [TOPIC, MAIN],
  ],
  "a branch called like a file": async (w) => [await w.after("touch src; git switch -c src"), "nvim-app-src"],
  "an orphan branch": async (w) => [
    await through(w, "git switch --orphan topic", COMMIT),
    [MAIN, TOPIC, TOPIC],
  ],
  "reflogs turned off": async (w) => [
    await through(w, "git config core.logAllRefUpdates false; rm -r .git/logs; git switch -c topic"),
    [MAIN, TOPIC],
  ],
  "branches that differ by case": async (w) => [
    await through(w, "git switch -c Main"),
    [MAIN, "nvim-app-Main"],
  ],
  "a repository and a branch that spell another's id": async (w) => [
    [await w.after("git switch -c x-main"), await w.id(w.repo("app-x"))],
    ["nvim-app-x-main", suffixed("nvim-app-x-main")],
  ],
  "a link that is pointed elsewhere": async (w) => {
    w.repo("other");
    const ids = [await w.after("ln -s app ../link", "link"), await w.after("ln -sfn other ../link", "link")];
    return [ids, [MAIN, "nvim-other-main"]];
  },
  "a plain folder replaced": async (w) => [
    [await w.id(w.folder("notes")), await w.after("rmdir ../notes; mkdir ../notes", "notes")],
    ["nvim-notes", suffixed("nvim-notes")],
  ],
  "moved, with another put in its place": async (w) => [
    [...(await through(w, `cd ..; mv app b; git init app`)), await w.id("b")],
    [MAIN, suffixed(MAIN), MAIN],
  ],
  "cloned again": async (w) => {
    w.sh(`git remote add origin ${U}`, "app");
    return [await through(w, `rm -rf .git; git init; git remote add origin ${U}`), [MAIN, MAIN]];
  },
  "the owner changed, and changed back": async (w) => {
    await rows["owner-changed"](w);
    return [await w.after(`git remote set-url origin ${U}`), MAIN];
  },
  "insteadOf in an included file that appears later": async (w) => {
    w.sh("git config --global include.path ~/extra; git remote add origin short:x", "app");
    const rewrite = `git config -f ~/extra url.${U}.insteadOf short:x`;
    return [await through(w, rewrite), ["nvim-x-main", MAIN]];
  },
  "a given remote and branch": async (w) => {
    const editor = startedWith(w, w.folder("export"), {
      NVIM_SESSION_REMOTE: U,
      NVIM_SESSION_BRANCH: "main",
    });
    const inside = await editor.get({ cwd: w.folder("export/src") });
    return [
      [...(await idsOf(w, U)), inside, await editor.get({ cwd: w.folder("notes") })],
      [MAIN, MAIN, "nvim-notes"],
    ];
  },
  "a given remote moves no claim": async (w) => {
    const env = { NVIM_SESSION_REMOTE: "https://example.org/team/given.git", NVIM_SESSION_BRANCH: "other" };
    return [
      [await w.id(), await startedWith(w, "app", env).get(), await w.id()],
      [MAIN, "nvim-given-main", MAIN],
    ];
  },
  "a folder whose name has quotes, a newline and a dollar": async (w) => [
    await w.id(w.repo("a'b\"\n$HOME%")),
    "nvim-a-b---HOME--main",
  ],
};

test.for(Object.entries({ ...rows, ...combinations }).map(([name, row]) => ({ name, row })))(
  "$name",
  async ({ row }, { skip }) => {
    const w = world();
    w.repo();
    const [seen, wanted] = await row(w, skip);
    expect(seen).toEqual(wanted);
  },
);
