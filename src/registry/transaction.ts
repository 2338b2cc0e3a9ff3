import { Failure } from "../errors";
import { Evidence } from "../workspace/cache/evidence";
import { decode, encode, fileOf, readText, registryFolder, storeAll } from "./files";
import { withLock } from "./lock";
import { type Kind, type Stored, schemas } from "./records";

export const ATTEMPTS = 200;

/**
 * The registry, with changes that are not stored yet. Looking and claiming run the same rules on a transaction,
 * and only claiming commits it.
 */
export class Transaction {
  private readonly stored = new Map<string, string | undefined>();
  private readonly changes = new Map<string, string>();

  constructor(readonly evidence = new Evidence()) {}

  get changed(): boolean {
    return this.changes.size > 0;
  }

  read<K extends Kind>(kind: K, key: string): Stored<K> | undefined {
    const file = fileOf(kind, key);
    const text = this.changes.get(file) ?? this.load(file);
    return text === undefined ? undefined : decode(kind, file, text);
  }

  /** Whether the record existed before this transaction. */
  isStored(kind: Kind, key: string): boolean {
    return this.load(fileOf(kind, key)) !== undefined;
  }

  write<K extends Kind>(kind: K, key: string, record: Stored<K>): void {
    const file = fileOf(kind, key);
    // Parsing puts the fields in one order, so that an unchanged record has unchanged text.
    const text = encode(schemas[kind].parse(record));
    const stored = this.load(file);
    if (stored !== undefined && text === encode(decode(kind, file, stored))) this.changes.delete(file);
    else this.changes.set(file, text);
  }

  /** Stores all the changes, or none if a record that was read has changed since. */
  commit(): boolean {
    if (!this.changed) return true;
    return withLock(() => {
      if ([...this.stored].some(([file, text]) => readText(file) !== text)) return false;
      storeAll(this.changes);
      return true;
    });
  }

  private load(file: string): string | undefined {
    if (!this.stored.has(file)) this.stored.set(file, readText(file, this.evidence));
    return this.stored.get(file);
  }
}

/** Runs `change` on fresh transactions until one commits. */
export function transact<T>(change: (transaction: Transaction) => T): T {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const transaction = new Transaction();
    const result = change(transaction);
    if (transaction.commit()) return result;
  }
  throw contended();
}

export function contended(): Failure {
  return new Failure("registry_unusable", `Other processes keep changing ${registryFolder()}. Try again.`);
}
