import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { tool } from "../../support/rig/tools";

/** The makers' own packages, and the program in each. */
const PACKAGES = {
  claude: {
    name: "@agentclientprotocol/claude-agent-acp",
    version: "0.117.1",
    program: ".bin/claude-agent-acp",
  },
  codex: { name: "@agentclientprotocol/codex-acp", version: "2.14.1", program: ".bin/codex-acp" },
  // Only its install script would put the program in `.bin`.
  opencode: {
    name: "opencode-ai",
    version: "1.19.5",
    program: `opencode-${process.platform}-${process.arch}/bin/opencode`,
  },
  gemini: { name: "@google/gemini-cli", version: "0.72.0", program: ".bin/gemini" },
};

export type Packaged = keyof typeof PACKAGES;

export function isPackaged(name: string): name is Packaged {
  return Object.hasOwn(PACKAGES, name);
}

export function programOf(agent: Packaged): string {
  return resolve(".tools", agent, "node_modules", PACKAGES[agent].program);
}

export function isInstalled(agent: Packaged): boolean {
  const { name, version } = PACKAGES[agent];
  const manifest = join(".tools", agent, "node_modules", name, "package.json");
  return existsSync(programOf(agent)) && JSON.parse(readFileSync(manifest, "utf8")).version === version;
}

/** Installs an agent into `.tools/`, and a Node that can run it. No install script runs. */
export function install(agent: Packaged): void {
  tool("node");
  if (isInstalled(agent)) return;
  const { name, version } = PACKAGES[agent];
  const prefix = resolve(".tools", agent);
  console.error(`Installing ${name} ${version} into .tools/`);
  mkdirSync(prefix, { recursive: true });
  const flags = ["--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  execFileSync("npm", ["install", ...flags, `${name}@${version}`], { stdio: ["ignore", 2, 2] });
}
