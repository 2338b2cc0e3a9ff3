import { resolve } from "node:path";
import { Editor, type EditorOptions } from "../../test/support/rig/editor";
import { Sandbox } from "../../test/support/rig/sandbox";

/** A sandbox whose editors have the global `timing`. */
export class Bench extends Sandbox {
  private readonly editors: Editor[] = [];

  constructor(readonly nvim: string) {
    super();
  }

  async editor(options: EditorOptions): Promise<Editor> {
    const editor = new Editor(this.nvim, this, options);
    this.editors.push(editor);
    await editor.lua("timing = dofile(...)", resolve("scripts/bench/timing.lua"));
    return editor;
  }

  async end(): Promise<void> {
    await Promise.all(this.editors.map((editor) => editor.quit()));
    this.remove();
  }
}

export function median(samples: number[]): number {
  return samples.toSorted((a, b) => a - b)[samples.length >> 1] ?? Number.NaN;
}

/** The median milliseconds of each action. They take turns, so that all meet the same load. */
export async function race(rounds: number, ...actions: (() => unknown)[]): Promise<number[]> {
  const samples = actions.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, action] of actions.entries()) {
      const start = performance.now();
      await action();
      samples[index]?.push(performance.now() - start);
    }
  }
  return samples.map(median);
}

export function time(ms = Number.NaN): string {
  return Math.abs(ms) < 1 ? `${(ms * 1000).toFixed(ms < 0.01 ? 1 : 0)} µs` : `${ms.toFixed(1)} ms`;
}

export function ratio(a = Number.NaN, b = Number.NaN): string {
  return `${(a / b).toFixed(1)}x`;
}

export function report(what: string, figure: string, goal?: string): void {
  console.log(`${what.padEnd(50)} ${figure.padEnd(44)} ${goal ? `goal: ${goal}` : ""}`.trimEnd());
}
