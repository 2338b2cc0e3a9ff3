import { expect } from "vitest";
import { serve } from "../serve";
import { type Clone, Oracle } from "./oracle";

export const NAMES = ["main", "a", "b", "c/d"];

/** `where` picks a worktree. `x` and `y` pick branch names, or whatever else the action needs. */
export interface Step {
  action: keyof typeof ACTIONS | "ask" | "rebase";
  where: number;
  x: number;
  y: number;
}

const isFree = (clone: Clone, name: string) => !clone.worktrees.some(({ branch }) => branch === name);

/** Each changes the model, and gives the script that does the same to git. One that git would refuse gives none. */
const ACTIONS = {
  switch({ clone, worktree, x }) {
    if (!isFree(clone, x)) return;
    const exists = clone.branches.has(x);
    if (!exists) clone.branches.set(x, {});
    worktree.branch = x;
    return `git switch ${exists ? "" : "-c"} ${x}`;
  },
  commit: () => "git commit --allow-empty -m next",
  rename({ game, clone, worktree, y }) {
    return clone.branches.has(y) ? undefined : game.rename(clone, worktree.branch, y);
  },
  forceRename({ game, clone, x, y }) {
    if (x !== y && clone.branches.has(x) && isFree(clone, y)) return game.rename(clone, x, y);
  },
  swap({ game, clone, x, y }) {
    if (x === y || !clone.branches.has(x) || !clone.branches.has(y)) return;
    return [game.rename(clone, x, "swap"), game.rename(clone, y, x), game.rename(clone, "swap", y)].join(
      "; ",
    );
  },
  copy({ clone, x, y }) {
    if (!clone.branches.has(x) || clone.branches.has(y)) return;
    clone.branches.set(y, {});
    return `git branch -c ${x} ${y}`;
  },
  delete({ clone, x }) {
    if (isFree(clone, x) && clone.branches.delete(x)) return `git branch -D ${x}`;
  },
  addWorktree({ game, clone, x }) {
    if (!isFree(clone, x)) return;
    const [folder, exists] = [game.newFolder(), clone.branches.has(x)];
    if (!exists) clone.branches.set(x, {});
    clone.worktrees.push({ folder, branch: x });
    return exists ? `git worktree add ${folder} ${x}` : `git worktree add -b ${x} ${folder}`;
  },
  removeWorktree({ clone, worktree }) {
    if (worktree === clone.worktrees[0]) return;
    clone.worktrees.splice(clone.worktrees.indexOf(worktree), 1);
    return `git -C ${clone.folder} worktree remove ${worktree.folder}`;
  },
  move({ game, clone, worktree }) {
    const [from, to] = [worktree.folder, game.newFolder()];
    worktree.folder = to;
    if (worktree !== clone.worktrees[0]) return `git -C ${clone.folder} worktree move ${from} ${to}`;
    Object.assign(clone, { folder: to, missing: true });
    return `mv ${from} ${to}; git -C ${to} worktree repair`;
  },
  clone: ({ game, step }) => (game.clones.length < 3 ? game.addClone(step.x > 0) : undefined),
  removeClone({ game, clone }) {
    if (game.clones.length === 1) return;
    game.clones.splice(game.clones.indexOf(clone), 1);
    clone.missing = true;
    return `rm -rf ${clone.worktrees.map(({ folder }) => folder).join(" ")}`;
  },
  setOrigin({ game, clone, step }) {
    const command = clone.origin ? "set-url" : "add";
    clone.origin = step.x > 0 ? "team" : "rival";
    return `git remote ${command} origin ${game.url(clone.origin, step.y > 1)}`;
  },
  removeOrigin({ clone }) {
    if (!clone.origin) return;
    clone.origin = undefined;
    return "git remote remove origin";
  },
  addLibrary: ({ game }) => `git config remote.library.url ${game.url("team", false)}`,
  gc: () => "git gc",
  expire({ game, clone }) {
    game.oracle.forgetRenames(clone);
    return "git reflog expire --expire=all --all";
  },
};

export const ACTION_NAMES = Object.keys(ACTIONS);

/** One sequence's repositories. */
class Game {
  readonly oracle = new Oracle();
  readonly clones: Clone[] = [];
  /** Everything that was run, for the report of a failure. */
  readonly script: string[] = [];
  private folders = 0;
  private now = 4_000_000_000;
  private readonly givenUp = new Set<string>();

  constructor(
    readonly root: string,
    readonly name: string,
  ) {}

  newFolder(): string {
    return `${this.root}/${this.name}-${this.folders++}`;
  }

  url(owner: string, ssh: boolean): string {
    return `${ssh ? "git@example.org:" : "https://example.org/"}${owner}/${this.name}.git`;
  }

  addClone(hasOrigin: boolean): string {
    const folder = this.newFolder();
    this.clones.push({
      folder,
      origin: hasOrigin ? "team" : undefined,
      branches: new Map([["main", {}]]),
      worktrees: [{ folder, branch: "main" }],
      repos: new Set(),
      missing: false,
    });
    const remote = hasOrigin ? `set-url origin ${this.url("team", false)}` : "remove origin";
    return `git clone ${this.root}/../seed ${folder}; git -C ${folder} remote ${remote}`;
  }

  rename(clone: Clone, from: string, to: string): string {
    this.oracle.rename(clone, from, to);
    return `GIT_COMMITTER_DATE="${this.clock(from)} +0000" git branch -M ${from} ${to}`;
  }

  /** The clock stands still, which is the hard case, until a name is given up twice: git may keep no trace of that order. */
  private clock(name: string): number {
    if (this.givenUp.has(name)) {
      this.now++;
      this.givenUp.clear();
    }
    this.givenUp.add(name);
    return this.now;
  }
}

/** Plays sequences on real git, with one editor, one `serve` and one registry for all of them. */
export class Player {
  private readonly client;
  private readonly ids = new Set<string>();
  private games = 0;

  constructor(private readonly w) {
    w.sh("git commit --allow-empty -m second", w.repo("seed"));
    this.client = serve(w).client;
  }

  async play(steps: Step[]): Promise<void> {
    const name = `app${this.games++}`;
    const game = new Game(this.w.folder(name), name);
    const run = (script: string | undefined, folder: string) => {
      if (!script) return;
      game.script.push(`(cd ${folder}; ${script})`);
      this.w.sh(script, folder);
    };
    try {
      run(game.addClone(true), game.root);
      for (const step of steps) {
        const places = game.clones.flatMap((clone) =>
          clone.worktrees.map((worktree) => ({ clone, worktree })),
        );
        const { clone, worktree } = places[step.where % places.length];
        const { folder } = worktree;
        if (step.action === "rebase") run("! git rebase --exec false HEAD~", folder);
        if (step.action === "ask" || step.action === "rebase") await this.ask(game, clone, worktree, step);
        else
          run(
            ACTIONS[step.action]({ game, clone, worktree, step, x: NAMES[step.x], y: NAMES[step.y] }),
            folder,
          );
        if (step.action === "rebase") run("git rebase --abort", folder);
      }
      // Whatever was lost or leaked on a branch that nobody is on shows now.
      for (const clone of game.clones) {
        for (const name of clone.branches.keys()) {
          const worktree = clone.worktrees.find(({ branch }) => branch === name) ?? clone.worktrees[0];
          run(ACTIONS.switch({ clone, worktree, x: name }), worktree.folder);
          await this.ask(game, clone, worktree, { x: 1, y: 1 });
        }
      }
    } catch (error) {
      throw new Error(`${error.message}\n${game.script.join("\n").replaceAll(`${game.root}/`, "")}`);
    } finally {
      this.w.sh(`rm -rf ${game.root}`);
    }
  }

  private async ask(game: Game, clone: Clone, { folder: cwd, branch }, { x, y }): Promise<void> {
    game.script.push(`# ask in ${cwd}, on ${branch}`);
    const conversation = game.oracle.ask(clone, branch);
    const fronts = [() => this.w.id(cwd), () => this.client.sendRequest("sessionId/get", { cwd })];
    if (x === 0 && y < 2) fronts.push(() => this.w.cli([], { cwd }).stdout.trim());

    const { id } = await this.w.info(cwd);
    for (const front of y % 2 ? fronts : fronts.reverse()) expect(await front(), "the fronts agree").toBe(id);
    if (conversation.id) expect(id, "the work keeps its id").toBe(conversation.id);
    else expect(this.ids.has(id), `${id} is other work's`).toBe(false);
    conversation.id = id;
    this.ids.add(id);
  }
}
