import { execFile } from "node:child_process";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { scan } from "../../src/registry/files";
import { sweep } from "../../src/registry/sweep";
import { ask, inProcess } from "../support/in-process";
import { U } from "../support/world";

const withFault = (FAULT) => ({ env: { FAULT, NODE_OPTIONS: `--require ${resolve("test/ids/fault.cjs")}` } });

/** `app` is on `x` and the worktree `b` on `y`. Both have ids, and then `script` runs. */
async function twoBranches(script) {
  const w = inProcess();
  w.sh("git switch -c x; git worktree add -b y ../b", w.repo());
  for (const folder of ["app", "b"]) await ask(w, folder);
  w.sh(`${script}; cp -a ${w.registry} ../before`, "app");
  const restore = () => w.sh(`rm -rf ${w.registry} user/.cache; cp -a before ${w.registry}`);
  return { w, restore };
}

const SWAP = "git branch -m x t; git branch -m y x; git branch -m t y";

test.for([
  ["a rename", "git branch -m z"],
  ["a swap of two names", SWAP],
  ["a new remote and a swap", `git remote add origin ${U}; ${SWAP}`],
])("killed at any write, following %s loses no id", async ([, script]) => {
  const { w, restore } = await twoBranches(script);
  let write = 1;
  for (; w.cli([], withFault(`kill ${write}`)).signal === "SIGKILL"; write++) {
    const listed = scan("ids").map(({ owners }) => owners.length);
    const ids = [(await ask(w, "b")).claim.id, (await ask(w)).claim.id];
    expect({ write, listed, ids }).toEqual({ write, listed: [1, 1], ids: ["nvim-app-y", "nvim-app-x"] });
    restore();
  }
  expect(write).toBeGreaterThan(10);
});

test.for([
  ["has moved", "mv ../app ../c; git -C ../c worktree repair", "c"],
  ["was renamed", SWAP, "app"],
])("on a disk that fills at any write, work that %s still gets its id", async ([, script, cwd]) => {
  const { w, restore } = await twoBranches(script);
  for (let write = 1; write <= 16; write += 3) {
    expect(w.cli([], { cwd, ...withFault(`full ${write}`) })).toMatchObject({
      status: 0,
      stdout: "nvim-app-x\n",
    });
    expect((await ask(w, "b")).claim.id).toBe("nvim-app-y");
    restore();
  }
});

test("a sweep removes what a killed process left, and all that only a removed claim needed", async () => {
  const w = inProcess();
  await ask(w, w.repo());
  const before = Object.keys(w.files());
  const { id } = (await ask(w, w.repo("b"))).claim;
  expect(w.cli([], { cwd: w.repo("c"), ...withFault("kill 2") }).signal).toBe("SIGKILL");
  w.sh(`find ${w.registry} -exec touch -t 200001010000 {} +`);
  sweep([id]);
  expect(Object.keys(w.files())).toEqual(before);
  expect(w.sh(`ls ${w.registry}`)).not.toContain(".tmp");
});

test("on a full disk, new work gets an error and no id", () => {
  const w = inProcess();
  w.repo();
  expect(w.cli([], withFault("full 1"))).toMatchObject({
    stdout: "",
    stderr: expect.stringContaining("ENOSPC"),
  });
});

test("a state folder with no hard links works", () => {
  const w = inProcess();
  w.repo();
  expect(w.cli([], withFault("links"))).toMatchObject({ status: 0, stdout: "nvim-app-main\n" });
});

test("processes that update one record at once lose nothing", async () => {
  const w = inProcess();
  w.repo();
  const { id } = (await ask(w)).claim;
  const contents = `import { amend } from "./src/registry/claims";
    while (Date.now() < process.argv[3]);
    for (let n = 0; n < 25; n++) amend("${id}", ({ owners }) => ({ owners: [...owners, process.argv[2] + n] }));`;
  const outfile = w.path("update.cjs");
  buildSync({ stdin: { contents, resolveDir: "." }, bundle: true, platform: "node", outfile });
  const start = String(Date.now() + 400);
  await Promise.all(
    ["a", "b", "c"].map((name) => promisify(execFile)(process.execPath, [outfile, name, start])),
  );
  expect(new Set(scan("ids")[0].owners).size).toBe(1 + 3 * 25);
});
