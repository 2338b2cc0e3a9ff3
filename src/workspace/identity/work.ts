import { basename } from "node:path";
import { type Checkout, repoName } from "../git/checkout";
import type { Query } from "../query";
import { hash } from "./hash";

/** One piece of work: the thing that has a conversation. */
export interface Work {
  prefix: string;
  /** `remote:<address>`, `disk:<id>` or `folder:<id>`. */
  repo: string;
  /** `branch:<name>`, `detached:<id>`, `checkout:<id>` or `whole`. */
  part: string;
  repoName: string;
  /** What the id shows of `part`. */
  partName?: string;
}

export function workOf(checkout: Checkout, { prefix, scope }: Pick<Query, "prefix" | "scope">): Work {
  const { remote, location, worktreeDisk, root } = checkout;
  const whole = { prefix, repo: repoOf(checkout), part: "whole", repoName: repoName(checkout) };
  const branch = branchOf(checkout);

  if (scope === "repo" || !(location || remote)) return whole;
  if (scope === "checkout") return { ...whole, part: `checkout:${worktreeDisk}`, partName: basename(root) };
  if (branch !== undefined) return onBranch(whole, branch);
  return location ? { ...whole, part: `detached:${worktreeDisk}`, partName: "HEAD" } : whole;
}

export function branchOf({ branch, given }: Checkout): string | undefined {
  return branch?.name ?? given?.branch;
}

export function repoOf(checkout: Checkout): string {
  return checkout.remote ? `remote:${checkout.remote.address}` : localRepo(checkout);
}

/** What format 1 of the registry took a checkout's repository to be. */
export function formerRepoOf(checkout: Checkout): string {
  return checkout.formerAddress
    ? `remote:${checkout.formerAddress}`
    : localRepo(checkout.subfolder ?? checkout);
}

/** What a checkout's repository is when it has no remote. */
export function localRepo({ location, disk }: Checkout): string {
  return `${location ? "disk" : "folder"}:${disk}`;
}

export function onBranch(work: Work, branch: string): Work {
  return { ...work, part: `branch:${branch}`, partName: branch };
}

/** The branch that this work is, if it is one. */
export function branchIn({ part, partName }: Work): string | undefined {
  return part.startsWith("branch:") ? partName : undefined;
}

/** Equal for the same work, and for no other. Names play no part: they change when a folder moves. */
export function keyOf({ prefix, repo, part }: Work): string {
  return JSON.stringify([prefix, repo, part]);
}

/** Marks a conversation on a gateway as this work's. */
export function stampOf(work: Work): string {
  return hash(keyOf(work), 8);
}

/** The same for all work in one repository, and safe in a header. */
export function repoKey({ prefix, repo }: Work): string {
  return `repo-${hash(JSON.stringify([prefix, repo]), 16)}`;
}
