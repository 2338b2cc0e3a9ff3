import { Evidence } from "./evidence";

const CAPACITY = 128;
const ATTEMPTS = 3;

interface Entry<T> {
  evidence: Evidence;
  value: Promise<T>;
  pending: boolean;
}

/** A bounded cache whose entries are checked against their evidence at each use. Failures are not kept. */
export class Memo<T> {
  private readonly entries = new Map<string, Entry<T>>();

  /** `outer` comes to rely on all that this value relies on, even if working it out fails. */
  async get(key: string, compute: (evidence: Evidence) => Promise<T>, outer?: Evidence): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      let entry = this.entries.get(key);
      if (entry?.pending) entry.evidence.audit();
      if (!entry?.evidence.holds()) entry = this.start(key, compute);
      const { evidence, value, pending } = entry;

      // Git read the files one after another. If they moved meanwhile, its answers may not fit together.
      if (pending) await value.catch(() => {});
      if (pending && attempt < ATTEMPTS && !evidence.holds()) continue;
      outer?.include(evidence);
      return value;
    }
  }

  private start(key: string, compute: (evidence: Evidence) => Promise<T>): Entry<T> {
    const evidence = new Evidence();
    const entry: Entry<T> = {
      evidence,
      pending: true,
      value: compute(evidence)
        .catch((error) => {
          if (this.entries.get(key) === entry) this.entries.delete(key);
          throw error;
        })
        .finally(() => {
          evidence.audit();
          entry.pending = false;
        }),
    };
    this.entries.delete(key);
    this.entries.set(key, entry);
    for (const oldest of this.entries.keys()) {
      if (this.entries.size <= CAPACITY) break;
      this.entries.delete(oldest);
    }
    return entry;
  }
}
