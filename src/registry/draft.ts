import { Evidence } from "../cache/evidence";
import { Failure } from "../errors";
import { decode, encode, fileOf, readText, registryFolder, swap } from "./files";
import { type Kind, type Stored, schemas } from "./records";

export const ATTEMPTS = 200;

/**
 * The registry with changes pencilled in. Looking and claiming run the same rules on a draft,
 * and only claiming commits it.
 */
export class Draft {
  private readonly stored = new Map<string, string | undefined>();
  private readonly changes = new Map<string, string>();

  constructor(private readonly evidence = new Evidence()) {}

  get changed(): boolean {
    return this.changes.size > 0;
  }

  read<K extends Kind>(kind: K, key: string): Stored<K> | undefined {
    const file = fileOf(kind, key);
    const text = this.changes.get(file) ?? this.load(file);
    return text === undefined ? undefined : decode(kind, file, text);
  }

  write<K extends Kind>(kind: K, key: string, record: Stored<K>): void {
    const file = fileOf(kind, key);
    // Parsing puts the fields in one order, so that an unchanged record has unchanged text.
    const text = encode(schemas[kind].parse(record));
    const stored = this.load(file);
    if (stored !== undefined && text === encode(decode(kind, file, stored))) this.changes.delete(file);
    else this.changes.set(file, text);
  }

  /** Stores the changes in the order in which they began. Stops, and says no, if another process got in first. */
  commit(): boolean {
    return [...this.changes].every(([file, text]) => swap(file, this.stored.get(file), text));
  }

  private load(file: string): string | undefined {
    if (!this.stored.has(file)) this.stored.set(file, readText(file, this.evidence));
    return this.stored.get(file);
  }
}

/** Runs `change` on fresh drafts until one commits. */
export function transact<T>(change: (draft: Draft) => T): T {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const draft = new Draft();
    const result = change(draft);
    if (draft.commit()) return result;
  }
  throw contended();
}

export function contended(): Failure {
  return new Failure("registry_unusable", `Other processes keep changing ${registryFolder()}. Try again.`);
}
