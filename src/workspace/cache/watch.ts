import { existsSync, type FSWatcher, watch } from "node:fs";
import { basename, dirname } from "node:path";
import { Evidence } from "./evidence";

/** Long enough to take one git command's writes together. */
const SETTLE_MS = 3;

/**
 * Runs `look` now, and again whenever a file that it relied on changes. Returns a way to stop.
 * A watch only prompts a look early: no answer depends on its firing.
 */
export function follow(look: (evidence: Evidence) => Promise<void>): () => void {
  let watchers: FSWatcher[] = [];
  let timer: NodeJS.Timeout | undefined;
  let stopped = false;

  const close = () => {
    for (const watcher of watchers) watcher.close();
  };

  async function refresh(): Promise<void> {
    const evidence = new Evidence();
    await look(evidence);
    if (stopped) return;
    const prompt = () => {
      timer ??= setTimeout(refresh, SETTLE_MS).unref();
    };
    const next = [...byDirectory(evidence)].flatMap(([dir, names]) => watchNames(dir, names, prompt));
    close();
    watchers = next;
    timer = undefined;
    // What changed during the look raised no event that is still to come.
    if (!evidence.holds()) prompt();
  }

  timer = setTimeout(refresh);
  return () => {
    stopped = true;
    clearTimeout(timer);
    close();
  };
}

/** Git replaces files, so each is watched from its directory, or from the nearest one that exists. */
function byDirectory(evidence: Evidence): Map<string, Set<string>> {
  const groups = new Map<string, Set<string>>();
  for (let { path } of evidence.allFacts()) {
    while (!existsSync(dirname(path))) path = dirname(path);
    const dir = dirname(path);
    // A directory that is moved or deleted reports its own name.
    groups.set(dir, (groups.get(dir) ?? new Set([basename(dir)])).add(basename(path)));
  }
  return groups;
}

function watchNames(dir: string, names: Set<string>, prompt: () => void): FSWatcher[] {
  try {
    const watcher = watch(dir, { persistent: false }, (_, name) => {
      if (name === null || names.has(name)) prompt();
    });
    return [watcher.on("error", prompt)];
  } catch {
    // Unreadable, or the system is out of watches. Requests still check for themselves.
    return [];
  }
}
