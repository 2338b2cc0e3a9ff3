import { readFileSync } from "node:fs";
import { type Editor, PLUGINS } from "../../test/support/rig/editor";
import { Hermes } from "../../test/support/rig/hermes";
import { hermesProgram } from "../../test/support/rig/hermes/install";
import { type Bench, median, report, time } from "./bench";

const words = (bytes: number) => "Some words, and `code`.\n".repeat(bytes / 24);
const messages = (count: number, bytes: number): string[] => Array(count).fill(words(bytes));

/** Reading what the real Hermes has stored. */
export async function conversations(bench: Bench): Promise<void> {
  const program = hermesProgram();
  if (!PLUGINS || !program) return report("conversations", "skipped without SESSION_ID_PLUGINS and Hermes");
  const hermes = await new Hermes(program).start();

  /** Runs `action` in a fresh editor in a repository of that name, until `condition` holds. */
  async function measure(
    what: string,
    repo: string,
    rounds: number,
    action: string,
    condition: string,
  ): Promise<void> {
    const editor = await bench.editor({ cwd: bench.repo(repo) });
    await editor.do("configure", { hermes: { url: hermes.url, key: hermes.key } });
    await editor.lua("timing.attach_terminal()");
    const samples: number[][] = [];
    for (let round = 0; round < rounds; round++) {
      samples.push(
        await editor.lua(
          `return timing.background(function() ${action} end, function() return ${condition} end)`,
        ),
      );
    }
    const [total, blocked, get] = [0, 1, 2].map((column) =>
      median(samples.map((sample) => sample[column] ?? 0)),
    );
    report(
      what,
      `${time(total)}, longest block ${time(blocked)}, slowest get() ${time(get)}, ${await peakMemory(editor)}`,
    );
    await editor.quit();
  }

  const restore = ["user.open_chat()", `user.screen():find("Earlier in")`] as const;
  const list = [`vim.cmd("SessionId list")`, "table.remove(user.prompts)"] as const;
  const search = [
    `vim.fn.setqflist({}) vim.cmd("SessionId search needle")`,
    "#vim.fn.getqflist() > 0",
  ] as const;
  try {
    await hermes.seed("nvim-small-main", messages(10, 240));
    await measure("restore: 10 messages", "small", 9, ...restore);
    const toggle = `vim.cmd("SessionId chat")`;
    await measure("chat: showing or hiding a buffer", "small", 21, toggle, "true");

    await hermes.seed("nvim-long-main", [...messages(4999, 240), "The end"]);
    const log = `vim.cmd("silent! only | enew | SessionId log")`;
    await measure("log: 5,000 messages", "long", 7, log, `vim.fn.getline("$") == "The end"`);

    let seeded = 0;
    for (const count of [50, 200]) {
      for (; seeded < count; seeded++)
        await hermes.seed(`nvim-many-${seeded}`, [...messages(49, 2040), "a needle"]);
      await measure(`search: ${count} conversations of 100 KB`, "many", 3, ...search);
    }
    await measure("list: those 200", "many", 3, ...list);

    await hermes.seed("nvim-huge-main", messages(2000, 50_400));
    await measure("restore: 100 MB", "huge", 3, ...restore);
    for (let index = 0; index < 20; index++) await hermes.seed(`nvim-large-${index}`, messages(200, 50_400));
    await measure("list: twenty of 10 MB", "large", 1, ...list);
  } finally {
    await hermes.stop();
  }
}

async function peakMemory(editor: Editor): Promise<string> {
  const status = readFileSync(`/proc/${await editor.do("companion_pid")}/status`, "utf8");
  return `${Math.round(Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]) / 1024)} MB`;
}
