import { mkdirSync, readFileSync, writeFileSync, writeSync } from "node:fs";
import { dirname, join } from "node:path";
import { ownFolder } from "../launch";
import type { Evidence } from "../workspace/cache/evidence";
import { type Probe, probes } from "../workspace/cache/probes";
import { hash } from "../workspace/identity/hash";
import { requireFreshBuild } from "./freshness";

// Loading the libraries and asking git take longer than starting Node. So the shell command keeps each
// output with its evidence, and this module, bundled alone, prints it again for as long as that holds.

/** The environment that an answer can depend on. */
const RELEVANT = /^(GIT_|XDG_|NVIM_SESSION_(REMOTE|BRANCH)$|(HOME|PATH|TMPDIR|SUDO_UID)$)/;

interface Recording {
  checks: [Probe, string][];
  /** Of the call and of what the checks found. Those can hold a password, so only their hash is kept. */
  digest: string;
  output: string;
}

/** Prints what this very call printed before, if it still would. */
export function replay(): boolean {
  try {
    const call = thisCall();
    const { checks, digest, output }: Recording = JSON.parse(readFileSync(slotOf(call), "utf8"));
    const values = checks.map(([probe, path]) => probes[probe](path));
    if (digest !== digestOf(call, values, output)) return false;
    requireFreshBuild();
    writeSync(1, output);
    return true;
  } catch {
    return false;
  }
}

export function record(evidence: Evidence, output: string): void {
  const facts = evidence.allFacts();
  if (facts.length === 0 || !evidence.holds()) return;
  try {
    const call = thisCall();
    const slot = slotOf(call);
    const values = facts.map(({ value }) => value);
    const recording: Recording = {
      checks: facts.map(({ probe, path }) => [probe, path]),
      digest: digestOf(call, values, output),
      output,
    };
    mkdirSync(dirname(slot), { recursive: true, mode: 0o700 });
    writeFileSync(slot, JSON.stringify(recording), { mode: 0o600 });
  } catch {
    // Without a cache the next call is only slower.
  }
}

function thisCall(): string {
  const env = Object.entries(process.env).filter(([name]) => RELEVANT.test(name));
  return JSON.stringify([BUILT_FROM, process.getuid?.(), process.cwd(), process.argv.slice(2), env.sort()]);
}

function digestOf(call: string, values: unknown[], output: string): string {
  return hash(JSON.stringify([call, values, output]), 32);
}

/** Two hex digits bound the cache at 256 files. */
function slotOf(call: string): string {
  return join(ownFolder("XDG_CACHE_HOME", ".cache"), `${hash(call, 2)}.json`);
}
