import { Failure, toProblem } from "../errors";
import { headerId } from "../registry/bindings";
import { describe } from "../registry/describe";
import { look, queryKey } from "../registry/resolve";
import { follow } from "../workspace/cache/watch";
import type { Query } from "../workspace/query";
import type { Caller } from "./method";

const MAX_SUBSCRIPTIONS = 64;

const active = new Map<string, () => void>();

/** Tells the caller the directory's id now, and whenever it or what is known about it changes. */
export function subscribe(query: Query, caller: Caller): void {
  unsubscribe(query);
  if (active.size >= MAX_SUBSCRIPTIONS) {
    throw new Failure(
      "limit",
      `At most ${MAX_SUBSCRIPTIONS} directories can be watched. Unsubscribe from one.`,
    );
  }
  const key = queryKey(query);
  let told: string | undefined;
  let previous: string | undefined;

  const stop = follow(async (evidence) => {
    const news = await look(query, evidence).then(
      (answer) => ({ id: headerId(answer.claim), info: describe(answer) }),
      (error) => ({ id: undefined, error: toProblem(error) }),
    );
    if (active.get(key) !== stop || JSON.stringify(news) === told) return;
    caller.notify("changed", { cwd: query.cwd, previous, ...news });
    told = JSON.stringify(news);
    previous = news.id;
  });
  active.set(key, stop);
}

export function unsubscribe(query: Query): void {
  active.get(queryKey(query))?.();
  active.delete(queryKey(query));
}
