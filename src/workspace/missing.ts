import { errno } from "../errors";

/** Gives nothing for a file that does not exist, which another process can bring about at any moment. */
export function unlessMissing<T>(read: () => T, ...alsoMissing: string[]): T | undefined {
  try {
    return read();
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "EISDIR", ...alsoMissing].includes(errno(error))) return undefined;
    throw error;
  }
}
