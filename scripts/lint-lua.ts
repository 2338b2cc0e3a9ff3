import { execFileSync, spawnSync } from "node:child_process";
import { tool } from "../test/support/rig/tools";

const printRuntime = ["--clean", "--headless", "+lua io.write(vim.env.VIMRUNTIME)", "+q"];
const env = { ...process.env, VIMRUNTIME: execFileSync(tool("nvim"), printRuntime, { encoding: "utf8" }) };

const checks = [
  [tool("stylua"), "--check", "."],
  [tool("lua-language-server"), "--check", ".", "--checklevel=Hint", "--logpath=.cache/luals"],
];
for (const [program = "", ...args] of checks) {
  if (spawnSync(program, args, { env, stdio: "inherit" }).status !== 0) process.exitCode = 1;
}
