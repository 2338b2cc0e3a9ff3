import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { CLI, world } from "../support/world";

// The hang itself comes once in a thousand exits. So this makes code hot at exit, and reads V8's trace.
const HEAT_AT_EXIT = `process.on("exit", () => {
  %DebugPrint("MARK_exit");
  const step = (sum, count) => sum + Math.sqrt(count);
  for (let sum = 0, count = 0; count < 1e6; count++) sum = step(sum, count);
});`;
/** Node 20 has the last two off, and later ones have them on. */
const FLAGS = "--allow-natives-syntax --trace-opt --trace-baseline --concurrent-sparkplug --maglev";
const BACKGROUND_JOB = /\[Concurrent Sparkplug\] compiling|\[marking .*kConcurrent/;

function traceOfExit(...args) {
  const w = world();
  writeFileSync(w.path("heat.cjs"), HEAT_AT_EXIT);
  const command = [...FLAGS.split(" "), "--require", w.path("heat.cjs"), ...args];
  const { stdout, status } = spawnSync(process.execPath, command, {
    cwd: w.repo(),
    env: w.env,
    encoding: "utf8",
  });
  expect(status).toBe(0);
  return stdout.slice(stdout.indexOf("MARK_exit"));
}

test("plain Node compiles in the background at exit", () => {
  expect(traceOfExit("-e", "0")).toMatch(BACKGROUND_JOB);
});

test.for(["info", "serve", "acp -- cat"])("`%s` does not, since Node could wait for it for good", (args) => {
  const trace = traceOfExit(CLI, ...args.split(" "));
  expect(trace).toMatch(/^MARK_exit/);
  expect(trace).not.toMatch(BACKGROUND_JOB);
});
