import { realpath, stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { Evidence } from "../workspace/cache/evidence";
import { readCheckout } from "../workspace/git/checkout";
import { repoKey, workOf } from "../workspace/identity/work";

/** The part of a conversation that says whose files may go to it. */
export interface Owner {
  repo_key?: string;
}

/**
 * The name of a repository other than `owner`'s that one of `paths` lies in, if there is one.
 * A path outside every repository is nobody's.
 */
export async function otherRepository(
  paths: string[],
  owner: Owner,
  prefix: string,
): Promise<string | undefined> {
  const names = await Promise.all(
    paths.map(async (path) => {
      const folder = await folderOf(path);
      try {
        const checkout = await readCheckout(folder, new Evidence());
        const work = workOf(checkout, { prefix, scope: "repo" });
        return work.repo.startsWith("folder:") || repoKey(work) === owner.repo_key
          ? undefined
          : work.repoName;
      } catch {
        // A repository that git cannot answer for may be anybody's.
        return basename(folder);
      }
    }),
  );
  return names.find((name) => name !== undefined);
}

/** The folder that a path really lies in, or the nearest one that exists: a buffer need not have been written. */
async function folderOf(path: string): Promise<string> {
  try {
    const real = await realpath(path);
    return (await stat(real)).isDirectory() ? real : dirname(real);
  } catch {
    return dirname(path) === path ? path : folderOf(dirname(path));
  }
}
