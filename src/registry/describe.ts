import { tmpdir } from "node:os";
import { fromStart, isWithin } from "../launch";
import { plainId } from "../workspace/identity/candidates";
import { branchIn, branchOf, repoKey } from "../workspace/identity/work";
import { headerId, lastGateway } from "./bindings";
import type { Claim, Reason } from "./records";
import type { Answer } from "./resolve";

/** A conversation, and as much as is known of the work that it is about. */
export interface Conversation {
  id: string;
  repo?: string;
  branch?: string;
  root?: string;
  /** Equal for all work in one repository. */
  repo_key?: string;
}

export interface Info extends Conversation {
  remote?: string;
  linked_worktree: boolean;
  claimed: boolean;
  why: string;
  warning?: string;
}

const REASONS: Record<Reason, string> = {
  plain: "This is the plain id.",
  taken: "It has a suffix because other work had the plain id first.",
  non_ascii: "It has a suffix because the name has characters that an id cannot hold.",
  too_long: "It has a suffix because the name was cut to fit 128 characters.",
  unique: "It has a suffix because the option `unique` was set when it was claimed.",
  renewed: "It has a suffix because `:SessionId new` started a fresh conversation.",
  refused: "It has a suffix because a gateway had deleted the earlier id, or held it for other work.",
  renamed: "It followed the branch when that was renamed.",
  remote_added: "It was kept when the remote was added.",
  respelled: "It was kept when the remote's URL was spelled another way.",
  upgraded: "It was claimed by an earlier release, which named this work in another way.",
  adopted: "It was adopted with `:SessionId adopt`.",
};

export function describe(answer: Answer): Info {
  const { checkout, work, claim, transaction } = answer;
  const { root, location, remote } = checkout;
  const linked = location !== undefined && location.gitDir !== location.commonDir;
  return {
    id: headerId(claim),
    repo: work.repoName,
    branch: branchOf(checkout),
    root,
    repo_key: repoKey(work),
    remote: remote?.address,
    linked_worktree: linked,
    claimed: transaction.isStored("ids", claim.id),
    why: `${basis(answer)} ${explanation(answer)}`,
    warning:
      linked && isTemporary(root)
        ? "This worktree is in the temporary directory, where a purge takes uncommitted work. Move it with `git worktree move`."
        : undefined,
  };
}

export function describeClaim({ id, work, sightings }: Claim): Conversation {
  return {
    id,
    repo: work.repoName,
    branch: branchIn(work),
    root: sightings[0]?.folder,
    repo_key: repoKey(work),
  };
}

/** The environment variables that say which work a process is in. An absent one is to be unset. */
export function markers({ id, root, linked_worktree }: Info): Record<string, string | undefined> {
  return { NVIM_SESSION_ID: id, NVIM_SESSION_WORKTREE: linked_worktree ? root : undefined };
}

function explanation({ claim, work }: Answer): string {
  const binding = lastGateway(claim);
  if (binding && binding.conversation !== claim.id) return binding.stamp ? REASONS.refused : REASONS.adopted;
  if (claim.reason === "plain" && claim.id !== plainId(work))
    return "It was claimed when the folder had another name.";
  return REASONS[claim.reason];
}

function basis({ checkout, work }: Answer): string {
  if (checkout.given) return "NVIM_SESSION_REMOTE names the repository.";
  if (!checkout.location) return "The folder is outside git, so the id is its own.";
  if (work.part.startsWith("detached:")) return "HEAD is detached, so the id is this worktree's own.";
  if (work.part.startsWith("checkout:")) return "The scope is `checkout`, so the id is this worktree's own.";
  return checkout.remote
    ? "The repository is known by its remote, so its clones and worktrees agree."
    : "The repository has no remote, so it is known by its folder on disk.";
}

function isTemporary(path: string): boolean {
  return [tmpdir(), "/tmp", "/var/tmp"].some((folder) => isWithin(fromStart(folder), path));
}
