import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { errno, Failure } from "../errors";
import { ownFolder } from "../launch";
import { Evidence } from "../workspace/cache/evidence";
import { hash } from "../workspace/identity/hash";
import { unlessMissing } from "../workspace/missing";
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
  const staged = namesIn(commitFolder()).filter((name) => name.startsWith(`${kind}.`));
  const folder = join(registryFolder(), kind);
  return [...new Set([...staged.map(placeOf), ...namesIn(folder).map((name) => join(folder, name))])];
}

/** A record's text. A commit that was cut short counts whole. */
export function readText(file: string, evidence = new Evidence()): string | undefined {
  try {
    const staged = evidence.exists(commitFolder()) ? readStaged(file, evidence) : undefined;
    return staged ?? evidence.text(file);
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

/**
 * Stores all of these files or none, wherever the process is killed. The caller holds the lock.
 * They are written to one folder, whose rename commits them, and then moved to their places.
 */
export function storeAll(texts: Map<string, string>): void {
  const staging = `${commitFolder()}.tmp`;
  finishCommit();
  try {
    fs.rmSync(staging, { recursive: true, force: true });
    fs.mkdirSync(staging, { mode: 0o700 });
    for (const [file, text] of texts) {
      fs.mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      fs.accessSync(dirname(file), fs.constants.W_OK);
      fs.writeFileSync(join(staging, stagedName(file)), text, { mode: 0o600, flush: true });
    }
    fs.renameSync(staging, commitFolder());
  } catch (error) {
    fs.rmSync(staging, { recursive: true, force: true });
    throw unusable("write", (error as NodeJS.ErrnoException).path ?? registryFolder(), error);
  }
  finishCommit();
}

/** Moves the last commit's files to their places, if its process has not. The caller holds the lock. */
export function finishCommit(): void {
  const folder = commitFolder();
  if (!fs.existsSync(folder)) return;
  try {
    for (const name of namesIn(folder)) fs.renameSync(join(folder, name), placeOf(name));
    fs.rmdirSync(folder);
  } catch (error) {
    throw unusable("write", registryFolder(), error);
  }
}

const commitFolder = (): string => join(registryFolder(), "commit");
const stagedName = (file: string): string => `${basename(dirname(file))}.${basename(file)}`;
const placeOf = (staged: string): string => join(registryFolder(), staged.replace(".", "/"));

/** Another process may move the file to its place at any moment. */
function readStaged(file: string, evidence: Evidence): string | undefined {
  return unlessMissing(() => evidence.text(join(commitFolder(), stagedName(file))));
}

function namesIn(folder: string): string[] {
  return unlessMissing(() => fs.readdirSync(folder)) ?? [];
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
