/** `npm test [-- vitest arguments]`. Only the install tests reach the network, for npm's registry. */
import { execFileSync } from "node:child_process";
import { findPrograms } from "../test/support/programs";
import { run, runIsolated } from "../test/support/rig/isolation";

function test(args: string[]): number {
  // Whatever is missing is installed now, while there is a network.
  findPrograms();

  const selected = execFileSync("vitest", ["list", "--filesOnly", ...args], { encoding: "utf8" });
  const hasInstall = selected.includes("[install]");
  // With no file at all, vitest still runs once, to say so and fail.
  const hasOffline = selected.includes("[offline]") || !hasInstall;
  const vitest = (project: string) => ["vitest", "run", "--project", project, ...args];

  const installStatus = hasInstall ? run(vitest("install")) : 0;
  const offlineStatus = hasOffline ? runIsolated(vitest("offline"), { endTogether: true }) : 0;
  if (installStatus && hasOffline) console.error("The install tests, which ran first, failed.");
  return installStatus || offlineStatus;
}

try {
  process.exitCode = test(process.argv.slice(2));
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
