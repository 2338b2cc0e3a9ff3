import { hermesProgram, NO_PYTHON } from "./rig/hermes/install";
import { tool } from "./rig/tools";

/** The programs that tests run, installed if need be. Tests that need a missing one are skipped. */
export function findPrograms(): Record<string, string | undefined> {
  const hermes = hermesProgram();
  if (!hermes && process.env.CI === "true") throw new Error(NO_PYTHON);
  if (!hermes) console.error(`The tests on a real Hermes are skipped. ${NO_PYTHON}`);
  return { nvim: tool("nvim"), newGit: findNewGit(), hermes };
}

export function findNewGit(): string | undefined {
  try {
    return tool("git");
  } catch (error) {
    console.error(`What needs reftable is skipped. ${(error as Error).message}`);
  }
}

/** Vitest's global setup. Tests read each path with `inject()`. */
export function setup(project: { provide(name: string, path?: string): void }): void {
  for (const [name, path] of Object.entries(findPrograms())) project.provide(name, path);
}
