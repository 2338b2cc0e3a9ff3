import { Failure } from "../errors";
import { Evidence } from "../workspace/cache/evidence";
import { decode, encode, fileOf, readText, registryFolder, replace } from "./files";
import { withLock } from "./lock";
import { type Kind, type Stored, schemas } from "./records";

export const ATTEMPTS = 200;

/**
 * The registry with changes pencilled in. Looking and claiming run the same rules on a transaction,
 * and only claiming commits it.
 */
export class Transaction {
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

  /** Stores the changes in the order in which they began. It stores none if a record that was read has changed. */
  commit(): boolean {
    if (!this.changed) return true;
    return withLock(() => {
      if ([...this.stored].some(([file, text]) => readText(file) !== text)) return false;
      for (const [file, text] of this.changes) replace(file, text);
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
