import { execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";

export const HERMES_VERSION = "0.19.0";
export const NO_PYTHON = `Hermes ${HERMES_VERSION} needs Python 3.11, 3.12 or 3.13 on PATH, with its venv module.`;

const VENV = resolve(".tools/hermes");
export const HERMES_PYTHON = join(VENV, "bin/python");

/** The `hermes` program, installed into `.tools/` on first use. Undefined if no Python can run it. */
export function hermesProgram(): string | undefined {
  const program = join(VENV, "bin/hermes");
  if (existsSync(program) && isInstalled()) return program;

  const python = ["python3", "python3.13", "python3.12", "python3.11"].find((name) =>
    succeeds(name, "import sys, ensurepip; assert (3, 11) <= sys.version_info < (3, 14)"),
  );
  if (!python) return undefined;

  console.error(`Installing Hermes ${HERMES_VERSION} from PyPI into .tools/`);
  // The homeassistant extra only adds aiohttp, without which the API server never listens.
  const requirement = `hermes-agent[acp,homeassistant]==${HERMES_VERSION}`;
  const install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", requirement];
  execFileSync(python, ["-m", "venv", "--clear", VENV], { stdio: ["ignore", 2, 2] });
  execFileSync(HERMES_PYTHON, install, { stdio: ["ignore", 2, 2] });
  return program;
}

function isInstalled(): boolean {
  const check = `from importlib.metadata import version; assert version("hermes-agent") == "${HERMES_VERSION}"`;
  return succeeds(HERMES_PYTHON, check);
}

function succeeds(python: string, code: string): boolean {
  return spawnSync(python, ["-c", code]).status === 0;
}
