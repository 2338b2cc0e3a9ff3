import { mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { errno } from "../errors";
import { registryFolder, unusable } from "./files";

/** A commit takes milliseconds. A holder that takes this long is stopped, or died on another machine. */
const ABANDONED_MS = 10_000;

/**
 * Runs `action` while no other process writes to the registry.
 *
 * The lock is a folder with one entry, named after its holder. A folder can be renamed over an empty one but
 * not over a full one, and removing a dead holder's entry can never remove its successor's.
 */
export function withLock<T>(action: () => T): T {
  const lock = join(registryFolder(), "lock");
  const holder = `${process.pid}@${hostname()}`;
  const prepared = `${lock}.${holder}.tmp`;
  try {
    mkdirSync(join(prepared, holder), { recursive: true, mode: 0o700 });
    while (!renameOverEmpty(prepared, lock)) {
      for (const other of readdirSync(lock)) if (isAbandoned(lock, other)) remove(join(lock, other));
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  } catch (error) {
    throw unusable("write", lock, error);
  }
  try {
    return action();
  } finally {
    remove(join(lock, holder));
  }
}

/** Says no if `to` is a folder that has something in it. */
export function renameOverEmpty(from: string, to: string): boolean {
  try {
    renameSync(from, to);
    return true;
  } catch (error) {
    if (["ENOTEMPTY", "EEXIST"].includes(errno(error))) return false;
    throw error;
  }
}

function isAbandoned(lock: string, holder: string): boolean {
  const [pid, host] = holder.split("@");
  if (host === hostname() && !isRunning(Number(pid))) return true;
  const since = statSync(join(lock, holder), { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
  return Date.now() - since > ABANDONED_MS;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function remove(entry: string): void {
  rmSync(entry, { recursive: true, force: true });
}
