import fc from "fast-check";
import { test } from "vitest";
import { world } from "../support/world";
import { ACTION_NAMES, NAMES, Player } from "./model/player";

// A longer run: SEQUENCES=1000 SEED=2 npx vitest run test/ids/model.test.ts
const SEQUENCES = Number(process.env.SEQUENCES ?? 16);
const SEED = Number(process.env.SEED ?? 1);

const often = (action: string, times: number) => Array(times).fill(action);
const step = fc.record({
  action: fc.constantFrom(
    ...often("ask", 9),
    ...often("switch", 4),
    ...often("rename", 3),
    ...often("forceRename", 2),
    "clone",
    "rebase",
    ...ACTION_NAMES,
  ),
  where: fc.nat(5),
  x: fc.nat(NAMES.length - 1),
  y: fc.nat(NAMES.length - 1),
});
const sequence = fc.array(step, { maxLength: 40, size: "max" });

test.for([
  { format: "files", share: 3 / 4 },
  { format: "reftable", share: 1 / 4 },
])(
  "no sequence of git operations loses or leaks an id, with $format",
  { timeout: 120_000 + SEQUENCES * 5000 },
  async ({ format, share }, { skip }) => {
    const w = world();
    if (format === "reftable") {
      w.useNewGit(skip);
      w.env.GIT_DEFAULT_REF_FORMAT = format;
    }
    const player = new Player(w);
    const numRuns = Math.ceil(SEQUENCES * share);
    await fc.assert(
      fc.asyncProperty(sequence, (steps) => player.play(steps)),
      { seed: SEED, numRuns, unbiased: true, includeErrorInReport: true },
    );
  },
);
