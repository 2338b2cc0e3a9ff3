import { git, type Site } from "./run";

/** The branch that `branch` was made from, as far as the reflogs tell. */
export async function parentBranch(site: Site, branch: string): Promise<string | undefined> {
  const [creation] = await reflog(site, `refs/heads/${branch}`, "branch: Created from ");
  const start = creation?.message.replace(
    /^branch: Created from (refs\/heads\/|(refs\/remotes\/)?origin\/)?/,
    "",
  );
  if (!creation || start !== "HEAD") return start === branch ? undefined : start;

  // Only HEAD's own log says which branch it was on.
  const arrivals = await reflog(site, "HEAD", ` to ${branch}`);
  const first = arrivals.findLast(
    ({ time, message }) => time >= creation.time && message.endsWith(` to ${branch}`),
  );
  return /^checkout: moving from (\S+) to /.exec(first?.message ?? "")?.[1];
}

/** The entries that have `text` in their message, newest first. */
async function reflog(site: Site, ref: string, text: string): Promise<{ time: number; message: string }[]> {
  const format = [
    "--no-show-signature",
    "--date=unix",
    "--format=%gd %gs",
    "--fixed-strings",
    `--grep-reflog=${text}`,
  ];
  const listing = await git(site, ["log", "--walk-reflogs", ...format, ref, "--"], /bad revision/);
  return [...(listing ?? "").matchAll(/@\{(\d+)\} (.*)$/gm)].map(([, time, message = ""]) => ({
    time: Number(time),
    message,
  }));
}
