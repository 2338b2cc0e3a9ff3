// What docs/ids.md promises, in terms of branches as objects. It knows nothing of reflogs or the registry.

export interface Branch {
  /** Set once it is renamed: its name when it was made or the clone was last asked, and when it left that. */
  left?: { name: string; order: number };
}

export interface Clone {
  folder: string;
  origin?: string;
  branches: Map<string, Branch>;
  /** Each worktree's branch. The first is the clone itself. */
  worktrees: { folder: string; branch: string }[];
  /** What it has been when it was asked. */
  repos: Set<string | Clone>;
  /** Deleted, or moved and not asked since. */
  missing: boolean;
}

export interface Conversation {
  id?: string;
  usedBy: Set<Clone>;
}

export class Oracle {
  /** By origin, or by clone where there is none, and then by branch name. */
  private readonly conversations = new Map<string | Clone, Map<string, Conversation>>();
  private order = 0;

  rename(clone: Clone, from: string, to: string): void {
    const branch = clone.branches.get(from);
    branch.left ??= { name: from, order: this.order++ };
    clone.branches.delete(from);
    clone.branches.set(to, branch);
    for (const worktree of clone.worktrees) if (worktree.branch === from) worktree.branch = to;
  }

  forgetRenames(clone: Clone): void {
    for (const branch of clone.branches.values()) branch.left = undefined;
  }

  /** The conversation that a branch must get. */
  ask(clone: Clone, name: string): Conversation {
    clone.missing = false;
    clone.repos.add(clone.origin ?? clone);
    const renames = new Map<string, string>();
    const renamed = [...clone.branches].filter(([, { left }]) => left);
    for (const [to, { left }] of renamed.sort(([, a], [, b]) => a.left.order - b.left.order)) {
      if (!renames.has(left.name)) renames.set(left.name, to);
    }
    this.forgetRenames(clone);
    for (const from of renames.keys()) this.publish(clone, from);
    for (const repo of clone.repos) this.follow(clone, repo, renames);

    this.publish(clone, name);
    const byName = this.of(clone.origin ?? clone);
    if (!byName.has(name)) byName.set(name, { usedBy: new Set() });
    byName.get(name).usedBy.add(clone);
    return byName.get(name);
  }

  /** A conversation from before the origin was added goes to the origin, unless that has one. */
  private publish(clone: Clone, name: string): void {
    if (!clone.origin || this.of(clone.origin).has(name) || !this.of(clone).has(name)) return;
    this.of(clone.origin).set(name, this.of(clone).get(name));
    this.of(clone).delete(name);
  }

  private follow(clone: Clone, repo: string | Clone, renames: Map<string, string>): void {
    const byName = this.of(repo);
    const usedElsewhere = (name: string) =>
      [...(byName.get(name)?.usedBy ?? [])].some(
        (other) => other !== clone && !other.missing && other.origin === repo && other.branches.has(name),
      );
    const moves = [...renames]
      .filter(
        ([from, to]) => byName.get(from)?.usedBy.has(clone) && !usedElsewhere(from) && !usedElsewhere(to),
      )
      .map(([from, to]) => ({ from, to, conversation: byName.get(from) }));
    for (const { from } of moves) byName.delete(from);
    for (const { to, conversation } of moves) byName.set(to, conversation);
  }

  private of(repo: string | Clone): Map<string, Conversation> {
    if (!this.conversations.has(repo)) this.conversations.set(repo, new Map());
    return this.conversations.get(repo);
  }
}
