import type { Entry } from "../backends/backend";
import type { Found } from "./catalog";

const AT_ONCE = 4;
const GROUP = 25;

/** Runs `action` on each item, a few at a time, so that a backend is kept busy but not flooded. */
export async function inParallel<T>(items: T[], action: (item: T) => Promise<void>): Promise<void> {
  const queue = items.values();
  await Promise.all(
    Array.from({ length: AT_ONCE }, async () => {
      for (const item of queue) await action(item);
    }),
  );
}

/** Gives each conversation's entries to `use`, which must begin to read them, until it says that it has enough. */
export async function readAll(
  all: Found[],
  use: (found: Found, entries: AsyncIterable<Entry>) => Promise<"enough" | "more">,
): Promise<void> {
  const groups: Found[][] = [];
  for (const found of all) {
    const open = groups.findLast(([first]) => first?.backend === found.backend);
    if (open && open.length < GROUP && found.backend.readEach) open.push(found);
    else groups.push([found]);
  }
  let hasEnough = false;
  await inParallel(groups, async (group) => {
    const [{ backend, stored }] = group as [Found];
    if (hasEnough) return;
    for await (const entries of backend.readEach?.(group.map((each) => each.stored.id)) ?? [
      backend.read(stored.id),
    ]) {
      hasEnough = (await use(group.shift() as Found, entries)) === "enough";
      if (hasEnough) return;
    }
  });
}
