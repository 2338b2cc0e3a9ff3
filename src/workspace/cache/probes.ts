import {
  closeSync,
  existsSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  realpathSync,
  statSync,
} from "node:fs";

/** The questions that an answer may ask of a path. They have names, so that evidence can be stored. */
export const probes = {
  exists: (path: string) => existsSync(path),
  text: readText,
  real: (path: string) => realpathSync.native(path),

  empty(path: string) {
    try {
      return readdirSync(path).length === 0;
    } catch {
      return false;
    }
  },

  /** Changes whenever the file is replaced or grows. */
  stamp(path: string) {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats && `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
  },

  /** Changes when a directory is replaced, or changes hands: git refuses another user's repository. */
  birth(path: string) {
    const { uid, ino, birthtimeMs } = statSync(path);
    return `${uid} ${ino} ${birthtimeMs}`;
  },
};

export type Probe = keyof typeof probes;

const scratch = Buffer.allocUnsafe(32 * 1024);

/** Each warm request reads several files, and one `read` is a quarter faster than `readFileSync`. */
function readText(path: string): string {
  const file = openSync(path, "r");
  try {
    const length = readSync(file, scratch, 0, scratch.length, 0);
    return length < scratch.length ? scratch.toString("utf8", 0, length) : readFileSync(file, "utf8");
  } finally {
    closeSync(file);
  }
}
