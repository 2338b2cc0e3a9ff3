import { statSync } from "node:fs";
import { type Probe, probes } from "./probes";

/** Past this size a file is compared by its stamp, so that a huge git config does not slow each request. */
const LARGE_FILE = 16 * 1024;

interface Fact {
  probe: Probe;
  path: string;
  value: unknown;
}

/** What the file system looked like when an answer was worked out. The answer stands while this holds. */
export class Evidence {
  private readonly facts = new Map<string, Fact>();
  private readonly parts: Evidence[] = [];
  private readonly stamps = new Map<string, string | undefined>();
  private spoiled = false;

  /** Returns what `probe` says of `path`, and relies on its saying the same later. */
  observe<P extends Probe>(path: string, probe: P): ReturnType<(typeof probes)[P]> {
    const value = probes[probe](path);
    const key = `${probe} ${path}`;
    const earlier = this.facts.get(key);
    if (earlier && earlier.value !== value) this.spoiled = true;
    this.facts.set(key, { probe, path, value });
    return value as ReturnType<(typeof probes)[P]>;
  }

  exists(path: string): boolean {
    return this.observe(path, "exists");
  }

  /** A file's contents. Timestamps would not do: they are too coarse to tell two quick switches apart. */
  text(path: string): string | undefined {
    const stamp = probes.stamp(path);
    this.stamps.set(path, stamp);
    if (stamp !== undefined) return this.observe(path, "text");
    if (this.exists(path)) this.spoiled = true;
    return undefined;
  }

  /** Relies on a file that git is about to read. */
  cover(path: string): void {
    if (this.stamps.has(path)) return;
    try {
      if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) <= LARGE_FILE) this.text(path);
      else this.stamps.set(path, this.observe(path, "stamp"));
    } catch {
      // Whether an unreadable file matters is for git to say.
      this.exists(path);
    }
  }

  covers(path: string): boolean {
    return this.stamps.has(path) || [...this.facts.values()].some((fact) => fact.path === path);
  }

  include(part: Evidence): void {
    this.parts.push(part);
  }

  /**
   * Spoils the evidence if a file was written since it was read, even back to the same contents:
   * git may have seen what lay in between.
   */
  audit(): void {
    this.spoiled ||= !passes(() => [...this.stamps].every(([path, stamp]) => probes.stamp(path) === stamp));
  }

  holds(): boolean {
    return (
      !this.spoiled &&
      passes(() =>
        [...this.facts.values()].every(({ probe, path, value }) => probes[probe](path) === value),
      ) &&
      this.parts.every((part) => part.holds())
    );
  }

  allFacts(): Fact[] {
    return [...this.facts.values(), ...this.parts.flatMap((part) => part.allFacts())];
  }
}

/** A check that throws has found a change. */
function passes(check: () => boolean): boolean {
  try {
    return check();
  } catch {
    return false;
  }
}
