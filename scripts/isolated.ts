/**
 * `npm run isolated -- COMMAND…` installs Neovim and Hermes, then runs the command with only loopback.
 * `--new-git` before the command also installs a git that has reftable.
 */
import { findNewGit } from "../test/support/programs";
import { hermesProgram } from "../test/support/rig/hermes/install";
import { runIsolated } from "../test/support/rig/isolation";
import { tool } from "../test/support/rig/tools";

const needsNewGit = process.argv[2] === "--new-git";
const command = process.argv.slice(needsNewGit ? 3 : 2);

try {
  if (command.length === 0) throw new Error("Usage: npm run isolated -- [--new-git] COMMAND [ARGUMENT…]");
  tool("nvim");
  hermesProgram();
  if (needsNewGit) findNewGit();
  process.exitCode = runIsolated(command);
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
