import { cpus } from "node:os";
import { tool } from "../test/support/rig/tools";
import { agents } from "./bench/agents";
import { Bench } from "./bench/bench";
import { chats } from "./bench/chats";
import { conversations } from "./bench/conversations";
import { footprint } from "./bench/footprint";
import { ids } from "./bench/ids";
import { shell } from "./bench/shell";

const parts = { ids, chats, conversations, agents, shell, footprint };

/** `npm run bench -- shell` runs one part. */
async function main(): Promise<void> {
  const wanted = process.argv.slice(2);
  const nvim = tool("nvim");
  console.log(`${cpus().length} × ${cpus()[0]?.model}, Node ${process.version}`);
  for (const [name, part] of Object.entries(parts)) {
    if (wanted.length > 0 && !wanted.includes(name)) continue;
    console.log(`\n# ${name}`);
    const bench = new Bench(nvim);
    await part(bench).finally(() => bench.end());
  }
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
