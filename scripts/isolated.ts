/** `npm run isolated -- COMMAND…` installs Neovim and Hermes, then runs the command with only loopback. */
import { hermesProgram } from "../test/support/rig/hermes/install";
import { runIsolated } from "../test/support/rig/isolation";
import { tool } from "../test/support/rig/tools";

const command = process.argv.slice(2);
if (command.length === 0) {
  console.error("Usage: npm run isolated -- COMMAND [ARGUMENT…]");
  process.exit(2);
}
tool("nvim");
hermesProgram();
process.exitCode = runIsolated(command);
