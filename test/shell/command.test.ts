import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { version } from "../../package.json";
import { CLI, suffixed, world } from "../support/world";

test("it gives the editor's ids, and claims them", async () => {
  const w = world();
  w.repo();
  w.repo("b/app");
  expect(w.cli(["info"], { cwd: "b/app" }).stdout).toContain("id: nvim-app-main\n");
  expect(w.cli()).toMatchObject({ status: 0, stdout: "nvim-app-main\n", stderr: "" });
  const other = await w.id("b/app");
  expect(other).toEqual(suffixed("nvim-app-main"));
  expect(JSON.parse(w.cli(["-C", "../b/app/", "--json"]).stdout)).toMatchObject({
    id: other,
    branch: "main",
  });
  expect(w.cli(["--prefix", "work", "--scope", "repo", "--unique"]).stdout.trim()).toEqual(
    suffixed("work-app"),
  );
  expect(w.cli(["list"]).stdout).toContain(`nvim-app-main\tapp\tmain\t${w.path("app")}\n`);
});

test("env sets what is true, unsets what is not, and keeps a path as text", () => {
  const w = world();
  const worktree = w.path("it's $(touch owned)");
  w.env.TARGET = worktree;
  w.sh('git worktree add -b topic "$TARGET"', w.repo());
  const script = `eval "$(node ${CLI} env)"; echo "$NVIM_SESSION_ID|$(printenv NVIM_SESSION_WORKTREE)"`;
  expect(w.sh(script, worktree)).toBe(`nvim-app-topic|${worktree}`);
  expect(w.sh(`export NVIM_SESSION_WORKTREE=stale; ${script}`, "app")).toBe("nvim-app-main|");
});

test("it has --help and --version", () => {
  const w = world();
  expect(w.cli(["--help"], { cwd: "" }).stdout).toMatch(/^Usage: nvim-session-id/);
  expect(w.cli(["--version"], { cwd: "" }).stdout).toBe(`${version}\n`);
});

test.for([
  [["--nope"], 2, "--nope"],
  [["nope"], 2, "Unknown command"],
  [["--scope", "tree"], 2, "scope"],
  [["--prefix", "x".repeat(120)], 2, "no room"],
  [["-C", "nowhere"], 1, "does not exist"],
])("%j exits %i, and says why on standard error", ([args, status, cause]) => {
  expect(world().cli(args, { cwd: "" })).toMatchObject({
    status,
    stdout: "",
    stderr: expect.stringContaining(cause),
  });
});

test("a deleted current directory is named as the cause", () => {
  const w = world();
  expect(w.sh(`mkdir gone; cd gone; rmdir ../gone; ! node ${CLI} 2>&1`)).toContain("does not exist");
});

test("a repeated call asks git nothing, and is never stale", () => {
  const w = world();
  w.repo("app", "https://me:s3cret@example.org/team/app.git");
  const spawns = w.write("spawns", "");
  w.env.PATH = w.fake("git", `echo >>${spawns}; exec ${w.sh("command -v git")} "$@"`);
  const thrice = (options) => [...new Set([1, 2, 3].map(() => w.cli([], options).stdout))].join();

  expect(thrice()).toBe("nvim-app-main\n");
  w.write("spawns", "");
  expect([thrice(), readFileSync(spawns, "utf8")]).toEqual(["nvim-app-main\n", ""]);
  expect(JSON.stringify(w.files(w.path("user/.cache")))).toMatch(/^(?!.*s3cret).*nvim-app-main/);

  w.sh("git switch -c topic", "app");
  expect(thrice()).toBe("nvim-app-topic\n");
  w.sh("git remote set-url origin https://example.org/team/shop", "app");
  expect(thrice()).toBe("nvim-shop-topic\n");
  for (const file of Object.keys(w.files(w.path("user/.cache")))) w.write(file, "{");
  expect(thrice()).toBe("nvim-shop-topic\n");
  for (const name of ["a", "b"]) {
    const env = { NVIM_SESSION_REMOTE: `https://example.org/${name}` };
    expect(thrice({ cwd: w.folder("export"), env })).toBe(`nvim-${name}\n`);
  }
  for (const file of Object.keys(w.files())) w.write(file, "");
  expect(w.cli().stderr).toContain("is damaged");
});

test("a missing build says how to mend it", () => {
  const w = world();
  expect(w.sh(`mkdir bin; cp ${CLI} bin; ! node bin/nvim-session-id.cjs 2>&1`)).toMatch(/not built.*npm ci/);
});
