import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type RealAgent, realAgent, type Setup, scriptedAgent } from "../../test/agent/support/agents";
import { isInstalled } from "../../test/agent/support/install";
import { ScriptedModel } from "../../test/support/model";
import { type Editor, PLUGINS } from "../../test/support/rig/editor";
import { type Bench, median, ratio, report, time } from "./bench";

const ROUNDS = 5;
const PROMPTS = 21;

/** Hermes, and each other agent that `npm run test:agents` has installed, against its stock adapter. */
export async function agents(bench: Bench): Promise<void> {
  if (!PLUGINS) return report("agents", "skipped without SESSION_ID_PLUGINS");
  const model = await new ScriptedModel().start();
  try {
    // An agent that answers at once shows what a prompt gains, free of a real one's noise.
    await prompts(bench, "scripted", scriptedAgent("claude", bench));
    for (const name of ["claude", "codex", "opencode", "gemini", "hermes"] satisfies RealAgent[]) {
      if (name !== "hermes" && !isInstalled(name)) report(name, "skipped: not installed");
      else await openings(bench, name, realAgent(name, bench, model.origin));
    }
  } finally {
    await model.stop();
  }
}

async function chatter(bench: Bench, cwd: string, { env, ...setup }: Setup): Promise<Editor> {
  const editor = await bench.editor({ cwd, env });
  await editor.lua("loadfile((...))(select(2, ...))", resolve("test/agent/support/configure.lua"), setup, {});
  await editor.lua("timing = dofile(...)", resolve("scripts/bench/agents.lua"));
  return editor;
}

async function prompts(bench: Bench, name: string, setup: Setup): Promise<void> {
  const cwd = bench.repo(name);
  const editors = await Promise.all([chatter(bench, cwd, setup), chatter(bench, cwd, setup)]);
  await editors[0].lua(`timing.open("agent")`);
  await editors[1].lua(`timing.open("stock")`);
  const samples: number[][] = [[], []];
  for (let round = 0; round < PROMPTS; round++) {
    for (const [index, editor] of editors.entries())
      samples[index]?.push(await editor.lua("return timing.first_word()"));
  }
  const [ours = 0, stock = 0] = samples.map(median);
  report("added to a prompt, up to its first word", `${time(ours - stock)} (stock ${time(stock)})`, "5 ms");
  await Promise.all(editors.map((editor) => editor.quit()));
}

async function openings(bench: Bench, name: string, setup: Setup): Promise<void> {
  const cwd = bench.repo(name);
  const editor = await chatter(bench, cwd, setup);
  const open = (adapter: string) => editor.lua<number>("return timing.open(...)", adapter);
  const firstWord = () => editor.lua<number>("return timing.first_word()");
  const close = async () => {
    await editor.lua("user.chat():close()");
    await sleep(500);
  };
  await open("agent");
  for (let turn = 0; turn < 10; turn++) await firstWord();
  await close();

  const rounds: Record<string, number>[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const stock = await open("stock");
    const stockWord = stock + (await firstWord());
    await close();
    const stored = await open("agent");
    await close();
    bench.sh(`git switch -qc round-${round}`, cwd);
    const empty = await open("agent");
    await firstWord();
    bench.sh("git switch -q main", cwd);
    const switched = await firstWord();
    const megabytes = Number(bench.sh(`ps -o rss= -p ${await editor.lua("return timing.proxy()")}`)) / 1024;
    await close();
    rounds.push({ stock, stockWord, stored, empty, switched, megabytes });
  }
  const of = (figure: string) => median(rounds.map((each) => each[figure] ?? 0));
  const versus = (ours: string, stock: string) =>
    `${(of(ours) / of(stock)).toFixed(2)}x of ${time(of(stock))}`;
  const inPlace = name === "claude" || name === "opencode";
  report(`${name}: opening an empty conversation`, versus("empty", "stock"), "1.2x");
  report("  one of ten turns or more", versus("stored", "stock"), "1.2x");
  const sooner = `${ratio(of("stockWord"), of("switched"))} sooner than ${time(of("stockWord"))}`;
  report("  a switch's first word, against a new chat's", sooner, inPlace ? "4x" : "1x");
  report("  the proxy's memory", `${of("megabytes").toFixed(1)} MB`, "60 MB");
  await editor.quit();
}
