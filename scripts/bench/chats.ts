import { setTimeout as delay } from "node:timers/promises";
import { type Editor, PLUGINS } from "../../test/support/rig/editor";
import { StandIn } from "../../test/support/rig/stand-in";
import type { Run } from "../../test/support/rig/stand-in/run";
import { type Bench, median, ratio, report, time } from "./bench";

/** Ours, then the baseline. */
type Pair = [Editor, Editor];

/** The editor's cost of a turn. The gateway is the stand-in, which can stream faster than Hermes. */
export async function chats(bench: Bench): Promise<void> {
  if (!PLUGINS) return report("chats", "skipped without SESSION_ID_PLUGINS");
  bench.repo("app", "https://example.org/team/app.git");
  bench.write("app/AGENTS.md", "Use tabs.\n".repeat(100));
  const big = bench.write("app/big.lua", 'local naïve = call("x") -- and a comment\n'.repeat(24_000));
  const gateway = await new StandIn().start();

  async function editors(codeReview: boolean): Promise<Pair> {
    const overrides = { interactions: { code_review: { enabled: codeReview } } };
    const pair: Pair = [
      await bench.editor({ cwd: "app" }),
      await bench.editor({ cwd: "app", plugin: false }),
    ];
    await pair[0].do("configure", { hermes: { url: gateway.url, key: gateway.key } }, overrides);
    await pair[1].lua("timing.configure_baseline(...)", gateway.url, gateway.key, overrides);
    for (const editor of pair) await editor.lua("timing.attach_terminal()");
    return pair;
  }

  async function compare(what: string, pair: Pair, rounds: number, code: string): Promise<void> {
    const samples: number[][] = [[], []];
    for (let round = 0; round < rounds; round++) {
      for (const [side, editor] of pair.entries()) {
        gateway.store.sessions.get("nvim-app-main")?.messages.splice(0);
        samples[side]?.push(await editor.lua(code, big));
      }
    }
    const [ours, baseline] = samples.map(median);
    report(what, `${ratio(baseline, ours)} less (${time(ours)}, ${time(baseline)})`);
  }

  try {
    const pair = await editors(false);
    await compare("blocked by opening a chat", pair, 21, "return timing.opening()");
    await compare("blocked by a small submit", pair, 31, `return timing.submit("Hello")`);
    await compare("  with code review on", await editors(true), 31, `return timing.submit("Hello")`);
    await compare("  after 300 turns", pair, 11, `return timing.submit("Hello", nil, 300)`);
    await compare("  with a 1 MB /file", pair, 11, `return timing.submit("Why?", ...)`);
    for (const editor of pair) await editor.lua("vim.cmd.edit(...)", big);
    await compare("  with a 1 MB #{buffer}", pair, 11, `return timing.submit("#{buffer} Why?")`);
    for (const editor of pair) await editor.lua("vim.cmd.enew()");
    const huge = bench.write("app/huge.txt", `${"x".repeat(999)}\n`.repeat(100_000));
    report(
      "  with a 100 MB /file, refused",
      time(await pair[0].lua(`return timing.submit("Why?", ...)`, huge)),
    );
    gateway.script.push(...Array(14).fill(streaming(0)), ...Array(2).fill(streaming(200)));
    await compare("processor time for 5,000 chunks at once", pair, 7, "return timing.answer()");
    await compare("  at 200 a second", pair, 1, "return timing.answer()");
  } finally {
    await gateway.stop();
  }
}

/** An answer of 5,000 words, in lines and paragraphs. With 0 a second they come at once. */
function streaming(perSecond: number) {
  return async (run: Run) => {
    for (let word = 1; word <= 5000; word++) {
      run.say(`word${word}${word % 60 === 0 ? "\n\n" : word % 12 === 0 ? "\n" : " "}`);
      if (perSecond > 0) await delay(1000 / perSecond);
    }
  };
}
