import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { isAlive, world } from "../support/world";

/** A git that hangs while the file `hang` exists, and writes down its process id. */
function hangingGit(w) {
  const real = w.sh("command -v git");
  const hang = w.write("hang", "");
  const PATH = w.fake("git", `[ -e ${hang} ] && echo $$ >>${hang} && exec sleep 600\nexec ${real} "$@"`);
  return { PATH, pids: () => readFileSync(hang, "utf8").split("\n").filter(Boolean) };
}

test("a companion that is killed between calls is replaced, and the statusline goes on", async () => {
  const w = world();
  const editor = w.editor({ cwd: w.repo() });
  await editor.get();
  const killThenGet = `vim.uv.kill(..., "sigkill") return require("session-id").get()`;
  expect(await editor.lua(killThenGet, await editor.companionPid())).toBe("nvim-app-main");

  process.kill(await editor.companionPid(), "SIGKILL");
  w.sh("git switch -c topic", "app");
  await expect.poll(() => editor.status()).toBe("nvim-app-topic");
});

test("a stopped companion times out, the statusline does not wait, and the next call is right", async () => {
  const w = world();
  const editor = w.editor({ cwd: w.repo() });
  await editor.get();
  const pid = await editor.companionPid();
  process.kill(pid, "SIGSTOP");
  expect(await editor.status()).toBe("nvim-app-main");
  expect(await editor.ask()).toEqual({ problem: expect.stringContaining("timed out after 2000 ms") });
  expect(await editor.get()).toBe("nvim-app-main");
  expect(isAlive(pid)).toBe(false);
});

test("a companion that is killed during a call takes its git with it", async () => {
  const w = world();
  w.repo();
  const git = hangingGit(w);
  const editor = w.editor({ cwd: "app", env: { PATH: git.PATH } });
  await editor.setup({ timeout_ms: 20_000 });
  await editor.get({ cwd: w.folder("notes") });
  const pid = await editor.companionPid();
  const asking = editor.get();
  await expect.poll(() => git.pids().length).toBeGreaterThan(2);
  const gits = git.pids();
  w.sh("rm hang");
  process.kill(pid, "SIGKILL");
  expect(await asking).toBe("nvim-app-main");
  await expect.poll(() => gits.filter(isAlive)).toEqual([]);
});

test("no companion or git outlives a killed Neovim", async () => {
  const w = world();
  w.repo();
  const git = hangingGit(w);
  const editor = w.editor({ cwd: "app", env: { PATH: git.PATH } });
  await editor.setup({ timeout_ms: 600_000 });
  await editor.status();
  await expect.poll(() => git.pids().length).toBeGreaterThan(2);
  const pids = [await editor.companionPid(), ...git.pids()];
  await editor.quit();
  await expect.poll(() => pids.filter(isAlive)).toEqual([]);
});

test.for([
  ["missing", undefined, /Node was not found.*Install Node 20/],
  ["old", '[ "$1" = --version ] && echo v16.20.2 || exit 9', /v16.20.2 is too old.*Node 20/],
  ["broken", "echo 'Error: no libnode' >&2; exit 1", /failed to start \(Error: no libnode\)/],
])("a Node that is %s gives one error, and a quiet statusline", async ([, script, cause]) => {
  const w = world();
  const editor = w.editor({ cwd: w.repo() });
  if (script) w.fake("node", `echo >>${w.path("starts")}\n${script}`);
  await editor.setup({ node: w.path("fakes/node") });
  await editor.lua(`for _ = 1, 30 do require("session-id").status() vim.wait(10) end`);
  if (existsSync(w.path("starts"))) expect(readFileSync(w.path("starts"), "utf8").length).toBeLessThan(3);
  expect(await editor.status()).toBe("");
  expect(await editor.ask()).toEqual({ problem: expect.stringMatching(cause) });
  expect(await editor.do("read_notices")).toEqual([]);
});

test("a missing build and an outdated one say how to mend it", async () => {
  const w = world();
  w.sh(`mkdir copy; cd ${process.cwd()}; cp -r lua plugin rplugin src ${w.path("copy")}`);
  const editor = w.editor({ cwd: w.repo(), plugin: w.path("copy") });
  expect(await editor.ask()).toEqual({ problem: expect.stringMatching(/not built.*:SessionId build/) });
  w.sh(`cp -r ${process.cwd()}/dist .; echo >>src/rpc/methods.ts`, "copy");
  expect(await editor.ask()).toEqual({
    problem: expect.stringMatching(/^The build is outdated.*:SessionId build/),
  });
});

test("the entry also loads as a classic remote plugin", async () => {
  const w = world();
  const editor = w.editor({ cwd: w.repo(), env: { RIG_PLUGINS: process.cwd() } });
  await editor.lua("vim.g.node_host_prog = ...", `${process.cwd()}/node_modules/neovim/bin/cli.js`);
  await editor.command("UpdateRemotePlugins");
  await editor.lua(`vim.cmd.source(vim.fn.stdpath("data") .. "/rplugin.vim")`);
  expect(await editor.lua(`return vim.fn.SessionIdCall("get", { cwd = vim.fn.getcwd() })`)).toEqual({
    result: "nvim-app-main",
  });
});
