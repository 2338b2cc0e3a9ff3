const AT_ONCE = 4;

/** Runs `action` on each item, a few at a time, so that a backend is kept busy but not flooded. */
export async function inParallel<T>(items: T[], action: (item: T) => Promise<void>): Promise<void> {
  const queue = items.values();
  await Promise.all(
    Array.from({ length: AT_ONCE }, async () => {
      for (const item of queue) await action(item);
    }),
  );
}
