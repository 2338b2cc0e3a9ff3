import { onTestFinished, vi } from "vitest";
import { take } from "../../src/registry/resolve";
import { world } from "./world";

/** A world whose home and registry this process uses too, so that a test can call the modules. */
export function inProcess() {
  const w = world();
  for (const [name, value] of Object.entries(w.env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return w;
}

export function ask(w, folder = "app", scope = "branch") {
  return take({ cwd: w.path(folder), prefix: "nvim", scope, unique: false });
}
