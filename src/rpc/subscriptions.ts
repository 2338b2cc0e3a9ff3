import { Failure, type Problem, toProblem } from "../errors";
import { headerId } from "../registry/bindings";
import { describe, type Info } from "../registry/describe";
import { type Answer, look, queryKey, watches } from "../registry/resolve";
import { Watch } from "../workspace/cache/watch";
import type { Query } from "../workspace/query";
import type { Caller } from "./method";

const MAX_SUBSCRIPTIONS = 64;

/** Tells the caller the directory's id now, and whenever it or what is known about it changes. */
export function subscribe(query: Query, caller: Caller): void {
  unsubscribe(query);
  if (watches.size >= MAX_SUBSCRIPTIONS) {
    throw new Failure(
      "limit",
      `At most ${MAX_SUBSCRIPTIONS} directories can be watched. Unsubscribe from one.`,
    );
  }
  const key = queryKey(query);
  let told: string | undefined;
  let previous: string | undefined;

  const tell = (news: { id?: string; info?: Info; error?: Problem }) => {
    if (watches.get(key) !== watch || JSON.stringify(news) === told) return;
    caller.notify("changed", { cwd: query.cwd, previous, ...news });
    told = JSON.stringify(news);
    previous = news.id;
  };
  const watch = new Watch<Answer>(async (evidence) => {
    try {
      const answer = await look(query, evidence);
      tell({ id: headerId(answer.claim), info: describe(answer) });
      return answer;
    } catch (error) {
      tell({ error: toProblem(error) });
      return undefined;
    }
  });
  watches.set(key, watch);
}

export function unsubscribe(query: Query): void {
  watches.get(queryKey(query))?.stop();
  watches.delete(queryKey(query));
}
