import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { errno, Failure } from "../errors";
import { ownFolder } from "../launch";
import { Evidence } from "../workspace/cache/evidence";
import { hash } from "../workspace/identity/hash";
import { migrate } from "./migration";
import { type Kind, type Stored, schemas, VERSION } from "./records";

export function registryFolder(): string {
  return ownFolder("XDG_STATE_HOME", ".local/state");
}

/** Names are hashed, because keys can be long and can differ by letter case alone. */
export function fileOf(kind: Kind, key: string): string {
  return join(registryFolder(), kind, `${hash(key, 32)}.json`);
}

export function filesOf(kind: Kind): string[] {
  const folder = join(registryFolder(), kind);
  return fs.existsSync(folder) ? fs.readdirSync(folder).map((name) => join(folder, name)) : [];
}

export function readText(file: string, evidence = new Evidence()): string | undefined {
  try {
    return evidence.text(file);
  } catch (error) {
    throw unusable("read", file, error);
  }
}

export function encode(record: object): string {
  return `${JSON.stringify({ version: VERSION, ...record })}\n`;
}

export function decode<K extends Kind>(kind: K, file: string, text: string): Stored<K> {
  let json: { version?: unknown } | null = null;
  try {
    json = JSON.parse(text.trim());
  } catch {
    // Reported below, with every other kind of damage.
  }
  if (typeof json?.version === "number" && json.version > VERSION) {
    const versions = `format version ${json.version}, and this release reads ${VERSION}`;
    throw new Failure("registry_newer", `${file} has ${versions}. Update session-id.nvim.`);
  }
  const { data } = schemas[kind].safeParse(migrate(kind, json));
  if (data && fileOf(kind, "key" in data ? data.key : data.id) === file) {
    return data as Stored<K>;
  }
  const cure = "Restore it from a backup, or delete it and use `:SessionId adopt`.";
  throw new Failure("registry_damaged", `The record ${file} is damaged. ${cure}`);
}

/** Every record of a kind. Only listing and pruning need this. */
export function scan<K extends Kind>(kind: K): Stored<K>[] {
  return filesOf(kind).flatMap((file) => {
    const text = file.endsWith(".json") ? readText(file) : undefined;
    return text === undefined ? [] : [decode(kind, file, text)];
  });
}

/** Puts `text` in `file`, whole or not at all. The caller holds the lock. */
export function replace(file: string, text: string): void {
  const temporary = `${file}.${randomUUID()}.tmp`;
  try {
    fs.mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    fs.writeFileSync(temporary, text, { mode: 0o600, flush: true });
    fs.renameSync(temporary, file);
  } catch (error) {
    if (fs.existsSync(temporary)) fs.unlinkSync(temporary);
    throw unusable("write", file, error);
  }
}

export function whyUnwritable(): string | undefined {
  let folder = registryFolder();
  while (!fs.existsSync(folder)) folder = dirname(folder);
  try {
    fs.accessSync(`${folder}/.`, fs.constants.W_OK);
  } catch (error) {
    return unusable("write", registryFolder(), error).message;
  }
}

export function unusable(action: string, file: string, error: unknown): Failure {
  const cure = "Check the folder's permissions and free space, or set XDG_STATE_HOME.";
  return new Failure("registry_unusable", `Cannot ${action} ${file} (${errno(error)}). ${cure}`);
}
