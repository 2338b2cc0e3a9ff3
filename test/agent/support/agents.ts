import { dirname, resolve } from "node:path";
import { writeHermesHome } from "../../support/rig/hermes/home";
import type { Sandbox } from "../../support/rig/sandbox";
import { tool } from "../../support/rig/tools";
import { type Packaged, programOf } from "./install";

/** How to run one agent in a sandbox. */
export interface Setup {
  command: string[];
  env: NodeJS.ProcessEnv;
  /** The name of CodeCompanion's adapter. */
  adapter: string;
  authMethod?: string;
}

export type RealAgent = Packaged | "hermes";

const KEY = "made-up";

/** A real agent with an empty home, which calls the scripted model at `origin`. */
export function realAgent(name: RealAgent, sandbox: Sandbox, origin: string): Setup {
  const home = sandbox.folder(`homes/${name}`);
  const common = { TMPDIR: sandbox.folder("tmp"), SHELL: "/bin/bash" };
  if (name === "hermes") {
    const env = { ...common, ...writeHermesHome(home, origin) };
    return { command: [resolve(".tools/hermes/bin/hermes"), "acp"], env, adapter: "hermes" };
  }
  const write = (file: string, text: string) => sandbox.write(`homes/${name}/${file}`, text);
  const { args = [], env, ...rest } = SETUPS[name]({ home, origin, write });
  const PATH = `${dirname(tool("node"))}:${sandbox.env.PATH}`;
  return { command: [programOf(name), ...args], env: { ...common, PATH, ...env }, ...rest };
}

type Site = { home: string; origin: string; write(file: string, text: string): void };

const SETUPS: Record<Packaged, (site: Site) => Omit<Setup, "command"> & { args?: string[] }> = {
  claude: ({ home, origin }) => ({
    adapter: "claude_code",
    env: {
      CLAUDE_CONFIG_DIR: home,
      ANTHROPIC_BASE_URL: origin,
      ANTHROPIC_API_KEY: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    },
  }),

  codex({ home, origin, write }) {
    const provider = `name = "scripted", base_url = "${origin}/v1", wire_api = "responses", env_key = "OPENAI_API_KEY"`;
    const settings = [
      'model = "scripted"',
      'model_provider = "scripted"',
      "check_for_update_on_startup = false",
      "analytics = { enabled = false }",
      "features = { plugins = false, apps = false }",
      `model_providers.scripted = { ${provider} }`,
    ];
    write("config.toml", settings.join("\n"));
    return { adapter: "codex", authMethod: "api-key", env: { CODEX_HOME: home, OPENAI_API_KEY: KEY } };
  },

  opencode({ home, origin }) {
    const options = { baseURL: `${origin}/v1`, apiKey: KEY };
    const provider = { scripted: { npm: "@ai-sdk/openai-compatible", options, models: { scripted: {} } } };
    const settings = {
      model: "scripted/scripted",
      enabled_providers: ["scripted"],
      share: "disabled",
      provider,
    };
    const disabled = ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"];
    return {
      adapter: "opencode",
      args: ["acp"],
      env: {
        XDG_DATA_HOME: home,
        OPENCODE_CONFIG_CONTENT: JSON.stringify(settings),
        npm_config_offline: "true",
        ...Object.fromEntries(disabled.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])),
      },
    };
  },

  gemini({ home, origin, write }) {
    const settings = {
      security: { auth: { selectedType: "gemini-api-key" } },
      model: { name: "gemini-2.5-flash" },
      privacy: { usageStatisticsEnabled: false },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    };
    write(".gemini/settings.json", JSON.stringify(settings));
    return {
      adapter: "gemini_cli",
      args: ["--experimental-acp"],
      authMethod: "gemini-api-key",
      env: { GEMINI_CLI_HOME: home, GOOGLE_GEMINI_BASE_URL: origin, GEMINI_API_KEY: KEY },
    };
  },
};

/** The scripted agent takes a real one's name, so that the proxy treats it alike. */
const HABITS = {
  claude: { name: "@agentclientprotocol/claude-agent-acp", variable: "CLAUDE_CONFIG_DIR", moves: true },
  codex: { name: "@agentclientprotocol/codex-acp", variable: "CODEX_HOME", moves: true, locks: true },
  opencode: { name: "OpenCode", variable: "XDG_DATA_HOME" },
  gemini: {
    name: "gemini-cli",
    variable: "GEMINI_CLI_HOME",
    without: ["list", "close", "fork"],
    forgets: true,
  },
  unknown: { name: "some-agent", variable: "SOME_HOME", without: ["list", "close", "fork"] },
};

export function scriptedAgent(like: keyof typeof HABITS, sandbox: Sandbox, changes: object = {}): Setup {
  const habits = { ...HABITS[like], ...changes };
  return {
    command: [process.execPath, resolve("test/agent/support/scripted-agent.mjs")],
    env: { SCRIPTED_AGENT: JSON.stringify(habits), [habits.variable]: sandbox.path("homes/scripted") },
    adapter: {
      claude: "claude_code",
      codex: "codex",
      opencode: "opencode",
      gemini: "gemini_cli",
      unknown: "opencode",
    }[like],
  };
}
