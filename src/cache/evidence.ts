import { existsSync, readFileSync, statSync } from "node:fs";

/** Past this size a file is compared by its stamp, so that a huge git config does not slow each request. */
const LARGE_FILE = 16 * 1024;

interface Fact {
  path: string;
  holds(): boolean;
}

/** What the file system looked like when an answer was worked out. The answer stands while this holds. */
export class Evidence {
  private readonly facts: Fact[] = [];
  private readonly parts: Evidence[] = [];
  private readonly stamps = new Map<string, string | undefined>();
  private spoiled = false;

  /** Returns what `probe` says of `path`, and relies on its saying the same later. */
  observe<T extends string | boolean | undefined>(path: string, probe: (path: string) => T): T {
    const value = probe(path);
    this.facts.push({ path, holds: () => probe(path) === value });
    return value;
  }

  exists(path: string): boolean {
    return this.observe(path, existsSync);
  }

  /** A file's contents. Timestamps would not do: they are too coarse to tell two quick switches apart. */
  text(path: string): string | undefined {
    const stamp = stampOf(path);
    this.stamps.set(path, stamp);
    if (stamp !== undefined) return this.observe(path, readText);
    if (this.exists(path)) this.spoiled = true;
    return undefined;
  }

  /** Relies on a file that git is about to read. */
  cover(path: string): void {
    if (this.stamps.has(path)) return;
    try {
      if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) <= LARGE_FILE) this.text(path);
      else this.stamps.set(path, this.observe(path, stampOf));
    } catch {
      // Whether an unreadable file matters is for git to say.
      this.exists(path);
    }
  }

  covers(path: string): boolean {
    return this.stamps.has(path) || this.facts.some((fact) => fact.path === path);
  }

  include(part: Evidence): void {
    this.parts.push(part);
  }

  /**
   * Spoils the evidence if a file was written since it was read, even back to the same contents:
   * git may have seen what lay in between.
   */
  audit(): void {
    this.spoiled ||= !passes(() => [...this.stamps].every(([path, stamp]) => stampOf(path) === stamp));
  }

  holds(): boolean {
    return (
      !this.spoiled &&
      passes(() => this.facts.every((fact) => fact.holds())) &&
      this.parts.every((part) => part.holds())
    );
  }

  paths(): string[] {
    return [...this.facts.map((fact) => fact.path), ...this.parts.flatMap((part) => part.paths())];
  }
}

/** Changes whenever the file is replaced or grows. */
export function stampOf(path: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats && `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
}

function readText(path: string): string {
  return readFileSync(path, "utf8");
}

/** A check that throws has found a change. */
function passes(check: () => boolean): boolean {
  try {
    return check();
  } catch {
    return false;
  }
}
