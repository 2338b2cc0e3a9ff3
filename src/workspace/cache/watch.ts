import { existsSync, type FSWatcher, realpathSync, statfsSync, watch } from "node:fs";
import { basename, dirname } from "node:path";
import { Evidence } from "./evidence";

/** Long enough to take one git command's writes together. */
const SETTLE_MS = 3;
/** How long silence is trusted. A mount, or a link in the middle of a chain of links, changes with no event. */
const TRUSTED_MS = 1000;
/** Linux queues an event before the write that causes it returns. Other systems report late. */
const EVENTS_ARE_PROMPT = process.platform === "linux";
/** File systems that only this machine changes: ext4, btrfs, xfs, zfs, f2fs, tmpfs and overlayfs. */
const LOCAL = new Set([0xef53, 0x9123683e, 0x58465342, 0x2fc12fc1, 0xf2f52010, 0x01021994, 0x794c7630]);

/** Counts the events of all watches together, because a flood of one's can push another's out of the queue. */
let events = 0;

/** Runs `look` now, and again whenever a file that it relied on changes. */
export class Watch<T> {
  private watchers: FSWatcher[] = [];
  private timer?: NodeJS.Timeout = setTimeout(() => this.refresh());
  private stopped = false;
  /** The latest value, if every change to its evidence is sure to raise an event. */
  private latest?: { value: T | undefined; evidence: Evidence; events: number; checkedAt: number };

  constructor(private readonly look: (evidence: Evidence) => Promise<T | undefined>) {}

  /** The latest value, if it is sure to hold. While no event comes, that takes no look at the files. */
  async current(): Promise<T | undefined> {
    if (!this.latest) return undefined;
    // A whole turn of the event loop delivers the events that were queued before this call.
    await new Promise((resolve) => setImmediate(() => setImmediate(resolve)));
    const { latest } = this;
    if (!latest) return undefined;
    const now = performance.now();
    if (latest.events === events && now - latest.checkedAt < TRUSTED_MS) return latest.value;
    if (!latest.evidence.holds()) {
      this.prompt();
      return undefined;
    }
    this.latest = { ...latest, events, checkedAt: now };
    return latest.value;
  }

  stop(): void {
    this.stopped = true;
    this.latest = undefined;
    clearTimeout(this.timer);
    this.replaceWatchers([]);
  }

  private prompt(): void {
    this.latest = undefined;
    this.timer ??= setTimeout(() => this.refresh(), SETTLE_MS).unref();
  }

  private async refresh(): Promise<void> {
    const evidence = new Evidence();
    const value = await this.look(evidence);
    if (this.stopped) return;
    const groups = byDirectory(evidence);
    this.replaceWatchers([...groups].flatMap(([dir, names]) => this.watchNames(dir, names)));
    this.timer = undefined;
    // What changed during the look raised no event that is still to come.
    if (!evidence.holds()) this.prompt();
    else if (EVENTS_ARE_PROMPT && this.watchers.length === groups.size && [...groups.keys()].every(isLocal)) {
      this.latest = { value, evidence, events, checkedAt: performance.now() };
    }
  }

  private replaceWatchers(next: FSWatcher[]): void {
    for (const watcher of this.watchers) watcher.close();
    this.watchers = next;
  }

  private watchNames(dir: string, names: Set<string>): FSWatcher[] {
    try {
      const watcher = watch(dir, { persistent: false }, (_, name) => {
        events++;
        if (name === null || names.has(name)) this.prompt();
      });
      return [watcher.on("error", () => this.prompt())];
    } catch {
      // Unreadable, or the system is out of watches. Requests then check the files themselves.
      return [];
    }
  }
}

/** Git replaces files, so each is watched from its directory, or from the nearest one that exists. */
function byDirectory(evidence: Evidence): Map<string, Set<string>> {
  const groups = new Map<string, Set<string>>();
  const add = (path: string) => {
    const dir = dirname(path);
    const known = groups.get(dir);
    // A directory that is moved or deleted reports its own name, but not that one above it has moved.
    groups.set(dir, (known ?? new Set([basename(dir)])).add(basename(path)));
    if (EVENTS_ARE_PROMPT && !known && dirname(dir) !== dir) add(dir);
  };
  for (let path of new Set(evidence.allFacts().map((fact) => fact.path))) {
    while (!existsSync(dirname(path))) path = dirname(path);
    add(path);
    // A configuration file is often a link into a folder of dotfiles.
    add(realPath(path));
  }
  return groups;
}

function realPath(path: string): string {
  try {
    return existsSync(path) ? realpathSync.native(path) : path;
  } catch {
    return path;
  }
}

function isLocal(dir: string): boolean {
  try {
    return LOCAL.has(statfsSync(dir).type);
  } catch {
    return false;
  }
}
