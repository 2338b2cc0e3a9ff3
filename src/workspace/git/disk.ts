import { statSync } from "node:fs";
import { dirname } from "node:path";
import type { Evidence } from "../cache/evidence";

/**
 * Names a directory in a way that survives `mv`, and that neither a copy nor a replacement shares.
 * The inode alone would not do: ext4 hands it straight to the next `git init`.
 */
export function diskId(path: string): string {
  const { ino, birthtimeNs } = statSync(path, { bigint: true });
  return birthtimeNs > 0n && reportsBirthTimes(path) ? `${ino}:${birthtimeNs}` : `${ino}:${path}`;
}

/** `diskId`, relied on. */
export function observeDisk(path: string, evidence: Evidence): string {
  evidence.observe(path, "birth");
  return diskId(path);
}

/** Where Node cannot get birth times it gives change times. A new directory has them equal too, so look upwards. */
function reportsBirthTimes(path: string): boolean {
  const { birthtimeMs, ctimeMs } = statSync(path);
  return birthtimeMs !== ctimeMs || (dirname(path) !== path && reportsBirthTimes(dirname(path)));
}
