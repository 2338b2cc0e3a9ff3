import { type Editor, PLUGINS } from "../../test/support/rig/editor";
import { StandIn as Gateway } from "../../test/support/rig/stand-in";
import type { Run } from "../../test/support/rig/stand-in/run";
import { type Bench, median, race, report, time } from "./bench";

const ROUNDS = 21;

type ChatTimes = Record<"open" | "first" | "warm" | "spawns", number>;

export async function chats(bench: Bench): Promise<void> {
  bench.repo("app", "https://example.org/team/app.git");
  await folding(await bench.editor({}));
  if (!PLUGINS) return report("chats", "skipped without SESSION_ID_PLUGINS");
  const gateway = await new Gateway().start();
  gateway.script.push(...Array(10_000).fill((run: Run) => run.say("An answer.")));
  try {
    await turns(bench, gateway);
    await stored(await chatter(bench, gateway, true), gateway);
  } finally {
    await gateway.stop();
  }
}

async function chatter(bench: Bench, { url, key }: Gateway, withPlugin: boolean): Promise<Editor> {
  const editor = await bench.editor({ cwd: "app", plugin: withPlugin ? undefined : false });
  await editor.do("configure", { hermes: { url, key, header: withPlugin ? "X-Hermes-Session-Id" : "" } });
  return editor;
}

async function folding(editor: Editor): Promise<void> {
  const kinds = { code: '  local naïve = call("x")\n', "one line": "語" };
  for (const [kind, unit] of Object.entries(kinds)) {
    const times = await editor.lua<number[]>(
      `local unit = ...
      return vim.tbl_map(function(bytes)
        local content = { system = {}, attachments = { unit:rep(bytes / #unit) }, images = {}, question = "Why?" }
        return timing.median(9, function() assert(require("session-id.fold").fold(content)) end)
      end, { 1e6, 4e6, 8e6 })`,
      unit,
    );
    report(`folding 1, 4 and 8 MB of ${kind}`, times.map(time).join(", "), "10 ms, linear");
  }
}

/** How much longer the editor is blocked with the plugin than without it. */
async function turns(bench: Bench, gateway: Gateway): Promise<void> {
  const pair = () => Promise.all([true, false].map((withPlugin) => chatter(bench, gateway, withPlugin)));
  const first: ChatTimes[][] = [[], []];
  const later: ChatTimes[][] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    const editors = await pair();
    for (const [index, samples] of [first, later, later, later, later].entries()) {
      for (const [side, editor] of editors.entries()) {
        samples[side]?.push(await editor.lua("return timing.chat(...)", index === 0 ? 1000 : 60));
      }
    }
    await Promise.all(editors.map((editor) => editor.quit()));
  }

  const medians = (sides: ChatTimes[][], step: keyof ChatTimes) =>
    sides.map((samples) => median(samples.map((times) => times[step])));
  function added(sides: ChatTimes[][], step: keyof ChatTimes): string {
    const [ours = 0, bare = 0] = medians(sides, step);
    return `${ours < bare ? "" : "+"}${time(ours - bare)} on ${time(bare)}`;
  }
  report("opening Neovim's first chat", added(first, "open"), "+5 ms");
  report("opening a later chat", added(later, "open"), "+5 ms");
  report("the first message, after a second", added(first, "first"), `+${time(medians(first, "spawns")[1])}`);
  report("a warm submit", added(later, "warm"), "+1 ms");
}

async function stored(editor: Editor, gateway: Gateway): Promise<void> {
  const restore = `user.open_chat()
    user.wait(function() return user.screen():find("Earlier in") end)
    user.chat():close()`;
  for (const [count, size] of [
    [10, 100],
    [2000, 50_000],
  ] as const) {
    gateway.store.seed("nvim-app-main", Array(count).fill("word ".repeat(size / 5)));
    const [ms] = await race(11, () => editor.lua(restore));
    report(`open and restore: ${count} messages of ${size} bytes`, time(ms));
  }
  for (const count of [10, 2000]) {
    for (let index = 0; index < count; index++) gateway.store.seed(`nvim-app-${index}`, ["Hello"]);
    const [ms] = await race(7, () => editor.lua(`vim.cmd("SessionId list all") user.choose()`));
    report(`list: ${count} conversations`, time(ms));
  }
}
