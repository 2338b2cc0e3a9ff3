import type { Catalog, Found } from "../conversations/catalog";
import { inRepository, list } from "../conversations/list";
import { logText } from "../conversations/log";
import { readAll } from "../conversations/parallel";
import { literalPattern, type Match, matchesIn } from "../conversations/search";
import { Failure, toProblem } from "../errors";
import { look } from "../registry/resolve";
import { type Command, currentId, logName, type User, withCatalog } from "./context";
import { locate } from "./manage";

const MAX_MATCHES = 2000;
/** The editor adds this much in a few milliseconds. */
const BATCH_CHARACTERS = 100_000;

export const log: Command = async (invocation, user) => {
  const { argument, chat } = invocation;
  if (argument) return { edit: logName(await locate(argument, invocation, user)) };
  const here = await currentId(invocation);
  return withCatalog(user, async (catalog) => {
    const found = await catalog.find(here, chat?.adapter).catch((error) => {
      if (toProblem(error).code !== "not_found" || catalog.warnings.length > 0) throw error;
    });
    if (!found || found.stored.messages === 0)
      throw new Failure("not_found", `Nothing has been said in ${here} yet.`);
    return { edit: logName({ id: found.id, adapter: catalog.adapterName(found.backend) }) };
  });
};

/** Gives the lines of the buffer `name` to `append`, a batch at a time. */
export async function readLog(
  name: string,
  user: User,
  append: (lines: string) => Promise<unknown>,
): Promise<void> {
  const [adapter, id] = /^session-id:\/\/([^/]+)\/(.+)$/.exec(name)?.slice(1).map(decodeURIComponent) ?? [];
  if (!id) throw new Failure("bad_params", `${name} names no conversation. Use \`:SessionId log\`.`);
  await withCatalog(user, async (catalog) => {
    let rest: string | undefined;
    let appending: Promise<unknown> | undefined;
    const { backend, stored } = await catalog.find(id, adapter);
    for await (const text of logText(backend.read(stored.id), id, backend.label)) {
      rest = rest === undefined ? text : `${rest}\n${text}`;
      for (let end = batchEnd(rest); end >= 0; end = batchEnd(rest)) {
        // The editor adds one batch while the next is being made.
        await appending;
        appending = append(rest.slice(0, end));
        appending.catch(() => {});
        rest = rest.slice(end + 1);
      }
    }
    await appending;
    await append(rest ?? "");
  });
}

export const search: Command = async ({ argument: text, query, ignorecase, smartcase }, user) => {
  if (!text) throw new Failure("bad_params", "Usage: :SessionId search {text}");
  const pattern = literalPattern(text, { ignorecase, smartcase });
  const filter = await inRepository(await look(query));

  return withCatalog(user, async (catalog) => {
    const listed = await list(catalog, filter);
    const matches = new Map<Found, Match[]>();
    let count = 0;
    await readAll(
      listed.map(({ found }) => found),
      async (found, entries) => {
        const log = logText(entries, found.id, found.backend.label);
        const own = await matchesIn(log, pattern, MAX_MATCHES + 1).catch(warn(catalog));
        matches.set(found, own);
        count += own.length;
        user.progress(`${matches.size} of ${listed.length} conversations searched…`);
        return count > MAX_MATCHES ? "enough" : "more";
      },
    );

    const items = listed.flatMap(({ found, row }) =>
      (matches.get(found) ?? []).map((match) => ({
        ...match,
        filename: logName(row),
        module: `${row.branch ?? row.id} (${row.backend})`,
      })),
    );
    if (items.length === 0) return { message: `No conversation of this repository has “${text}”.` };
    const message = count > MAX_MATCHES ? `The search stopped at ${MAX_MATCHES} matches.` : undefined;
    return { message, quickfix: { title: `:SessionId search ${text}`, items: items.slice(0, MAX_MATCHES) } };
  });
};

function batchEnd(text: string): number {
  return text.length > BATCH_CHARACTERS ? text.indexOf("\n", BATCH_CHARACTERS) : -1;
}

function warn(catalog: Catalog): (error: unknown) => never[] {
  return (error) => {
    catalog.warnings.push(toProblem(error).message);
    return [];
  };
}
