import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export type Config = { [name: string]: unknown };

/**
 * Writes a Hermes home that uses the model at `origin` and looks up no other host.
 * Gives the variables that make `hermes` use it.
 */
export function writeHermesHome(home: string, origin: string, config: Config = {}): NodeJS.ProcessEnv {
  const defaults = {
    model: {
      provider: "custom",
      default: "scripted",
      base_url: `${origin}/v1`,
      api_key: "none",
      context_length: 1_000_000,
      supports_vision: true,
    },
    security: { allow_lazy_installs: false, tirith_enabled: false },
    // Writing a source file would install a language server.
    lsp: { enabled: false },
    agent: { environment_probe: false },
    // The default mode lets the model approve commands.
    approvals: { mode: "manual" },
  };
  mkdirSync(home, { recursive: true });
  // JSON is valid YAML.
  writeFileSync(join(home, "config.yaml"), JSON.stringify(merge(defaults, config), null, 2));
  return { HERMES_HOME: home, HERMES_DISABLE_LAZY_INSTALLS: "1" };
}

export function merge(base: Config, changes: Config): Config {
  const merged = { ...base };
  for (const [name, value] of Object.entries(changes)) {
    const old = base[name];
    merged[name] = isSection(old) && isSection(value) ? merge(old, value) : value;
  }
  return merged;
}

function isSection(value: unknown): value is Config {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
