import { setTimeout as delay } from "node:timers/promises";
import { type Bench, median, report, time } from "./bench";

export async function footprint(bench: Bench): Promise<void> {
  const cwd = bench.repo("app", "https://example.org/team/app.git");
  const samples: number[][] = [];
  for (let round = 0; round < 15; round++) {
    const editor = await bench.editor({ cwd, plugin: false });
    const steps = `vim.opt.runtimepath:prepend(...)
      return {
        timing.once(function() vim.cmd.runtime("plugin/session-id.lua") end),
        timing.once(function() require("session-id").setup() end),
        user.companion_pid() and 1 or 0,
        timing.once(timing.get),
      }`;
    samples.push(await editor.lua(steps, process.cwd()));
    await editor.quit();
  }
  const [plugin, setup, processes, cold] = [0, 1, 2, 3].map((step) =>
    median(samples.map((each) => each[step] ?? 0)),
  );
  report("added to start-up", `${time(plugin)}, ${processes} processes`, "1 ms, none");
  report("require() and setup()", time(setup));
  report("cold start: the first get()", time(cold));
  await memory(bench, cwd);
}

async function memory(bench: Bench, cwd: string): Promise<void> {
  const editor = await bench.editor({ cwd });
  await editor.lua("timing.get()");
  const pid = await editor.do<number>("companion_pid");
  const resident = () => `${(Number(bench.sh(`ps -o rss= -p ${pid}`)) / 1024).toFixed(1)} MB`;
  report("the companion's memory", resident(), "60 MB");

  bench.sh("for n in $(seq 1000); do mkdir -p many/$n; [ $((n % 10)) != 0 ] || git init -q many/$n; done");
  const readings: string[] = [];
  for (let quarter = 0; quarter < 4; quarter++) {
    await editor.lua(
      `local root = ...
      for index = 0, 24999 do assert(require("session-id").get({ cwd = root .. "/" .. math.floor(index / 25) + 1 })) end`,
      bench.path("many"),
    );
    readings.push(resident());
  }
  report("  over 100,000 requests in 1,000 folders", readings.join(", "), "60 MB, flat");

  if (process.platform !== "linux") return;
  // The heap is tidied some seconds after a burst.
  await delay(30_000);
  const ticks = () => Number(bench.sh(`awk '{ print $14 + $15 }' /proc/${pid}/stat`));
  const before = ticks();
  await delay(10_000);
  report("  processor time in 10 idle seconds", `${ticks() - before} ticks`, "none");
}
