/** `npm run test:agents [-- NAME… vitest options]` installs real agents, and tests them with only loopback. */
import { install, isPackaged } from "../test/agent/support/install";
import { findPrograms } from "../test/support/programs";
import { runIsolated } from "../test/support/rig/isolation";

const args = process.argv.slice(2);
const named: string[] = args.filter((arg) => isPackaged(arg) || arg === "hermes");
const agents = named.length > 0 ? named : ["claude", "codex"];

findPrograms();
for (const agent of agents.filter(isPackaged)) install(agent);
process.env.SESSION_ID_AGENTS = agents.join(",");
const options = args.filter((arg) => !named.includes(arg));
const vitest = ["vitest", "run", "--project", "offline", "test/agent/", ...options];
process.exitCode = runIsolated(vitest, { endTogether: true });
