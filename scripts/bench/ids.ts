import { dirname } from "node:path";
import { claimFirst } from "../../src/registry/claims";
import { transact } from "../../src/registry/transaction";
import { tool } from "../../test/support/rig/tools";
import { type Bench, ratio, report, time } from "./bench";

const DEEP = "d/".repeat(30);

/** Each makes a repository large in one way. */
const SHAPES: Record<string, (bench: Bench, repo: string) => unknown> = {
  small: () => {},
  "10,000 branches": (bench, repo) =>
    bench.sh("seq 10000 | sed 's|.*|create refs/heads/b& HEAD|' | git update-ref --stdin", repo),
  "50 worktrees": (bench, repo) => bench.sh("for n in $(seq 50); do git worktree add -q $PWD-$n; done", repo),
  "30 levels deep": (bench, repo) => bench.folder(`${repo}/${DEEP}`),
  "a reflog of 100,000 lines": (bench, repo) =>
    bench.sh('log=.git/logs/refs/heads/side-0; line=$(cat $log); yes "$line" | head -n 100000 >$log', repo),
  "10,000 claims": (bench) => fillRegistry(bench, 10_000),
  reftable: (bench, repo) => {
    bench.env.PATH = `${dirname(tool("git"))}:${bench.env.PATH}`;
    bench.sh("git refs migrate --ref-format=reftable", repo);
  },
};

export function fillRegistry(bench: Bench, count: number): void {
  process.env.XDG_STATE_HOME = bench.env.XDG_STATE_HOME;
  for (let index = 0; index < count; index++) {
    const work = {
      prefix: "nvim",
      repo: `remote:example.org/${index}`,
      part: "whole",
      repoName: `r${index}`,
    };
    transact((transaction) => claimFirst(transaction, work, false));
  }
}

export async function ids(bench: Bench): Promise<void> {
  await interfaces(bench);
  for (const [index, [shape, enlarge]] of Object.entries(SHAPES).entries()) {
    const repo = bench.repo(`repo${index}`, `https://example.org/team/repo${index}.git`);
    bench.sh("for n in 0 1 2; do git branch side-$n; done", repo);
    enlarge(bench, repo);
    const editor = await bench.editor({ cwd: shape.endsWith("deep") ? `${repo}/${DEEP}` : repo });
    const pairs = await editor.lua<number[][]>("return timing.against_baseline()");
    const figures = pairs.map(([spawns, get]) => `${ratio(spawns, get)} ${time(get)}`);
    report(`get() against two git spawns: ${shape}`, figures.join(", "), "40x, 8x, 8x");

    const fresh = `local turn = 0
      return timing.median(9, timing.get, function()
        turn = turn + 1
        vim.system({ "git", "switch", "-qc", "fresh-" .. turn }):wait()
      end)`;
    report("  at once on a branch made a moment ago", time(await editor.lua(fresh)), "20 ms");
    const switched = `return timing.median(9, timing.get, function()
      vim.system({ "sh", "-c", "git switch -q side-1; git switch -q side-0; git commit -q --allow-empty -m next" }):wait()
    end)`;
    report("  at once after a switch and a commit", time(await editor.lua(switched)), "20 ms");
    await editor.quit();
  }
}

async function interfaces(bench: Bench): Promise<void> {
  const editor = await bench.editor({ cwd: bench.repo("app", "https://example.org/team/app.git") });
  const timed = async (code: string) =>
    time(await editor.lua(`return timing.median(2000, function() ${code} end)`));
  await editor.lua("timing.median(3000, timing.get)");

  const [get, ping] = await editor.lua<number[]>("return timing.race(9, 500, { timing.get, timing.ping })");
  report("get() against a bare ping", `${ratio(get, ping)} (${time(get)}, ${time(ping)})`, "3x");
  report("header()", await timed(`require("session-id").header()`));
  report("info()", await timed(`require("session-id").info()`));
  report(":SessionId", await timed("vim.cmd.SessionId()"));
  report("status()", await timed(`require("session-id").status()`), "10 µs");
  await editor.lua(`vim.uv.kill(user.companion_pid(), "sigstop")`);
  report("status(), companion stopped", await timed(`require("session-id").status()`), "10 µs");
  await editor.lua(`require("session-id.companion").stop()`);
  await editor.quit();
}
