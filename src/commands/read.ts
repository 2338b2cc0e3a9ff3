import type { Catalog, Found } from "../conversations/catalog";
import { inRepository, list } from "../conversations/list";
import { logLines } from "../conversations/log";
import { inParallel } from "../conversations/parallel";
import { literalPattern, type Match, matchesIn } from "../conversations/search";
import { Failure, toProblem } from "../errors";
import { headerId } from "../registry/bindings";
import { look } from "../registry/resolve";
import { type Command, logName, type User, withCatalog } from "./context";
import { locate } from "./manage";

const MAX_MATCHES = 2000;
/** The editor adds this many lines in a few milliseconds. */
const BATCH_LINES = 2000;
const BATCH_CHARACTERS = 500_000;

export const log: Command = async (invocation, user) => {
  const { argument, chat, query } = invocation;
  if (argument) return { edit: logName(await locate(argument, invocation, user)) };
  const here = chat?.id ?? headerId((await look(query)).claim);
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
  append: (lines: string[]) => Promise<unknown>,
): Promise<void> {
  const [adapter, id] = /^session-id:\/\/([^/]+)\/(.+)$/.exec(name)?.slice(1).map(decodeURIComponent) ?? [];
  if (!id) throw new Failure("bad_params", `${name} names no conversation. Use \`:SessionId log\`.`);
  await withCatalog(user, async (catalog) => {
    let batch: string[] = [];
    let characters = 0;
    for await (const lines of linesOf(await catalog.find(id, adapter))) {
      for (const line of lines) {
        characters += line.length;
        if (batch.push(line) < BATCH_LINES && characters < BATCH_CHARACTERS) continue;
        await append(batch);
        [batch, characters] = [[], 0];
      }
    }
    await append(batch);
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
    await inParallel(listed, async ({ found }) => {
      const own =
        count > MAX_MATCHES
          ? []
          : await matchesIn(linesOf(found), pattern, MAX_MATCHES + 1).catch(warn(catalog));
      matches.set(found, own);
      count += own.length;
      user.progress(`${matches.size} of ${listed.length} conversations searched…`);
    });

    const items = listed.flatMap(({ found, row }) =>
      (matches.get(found) ?? []).map((match) => ({
        ...match,
        filename: logName(row),
        module: `${row.branch ?? row.id} (${row.backend})`,
      })),
    );
    if (items.length === 0) return { message: `No conversation of this repository has “${text}”.` };
    const message = count > MAX_MATCHES ? `These are the first ${MAX_MATCHES} matches.` : undefined;
    return { message, quickfix: { title: `:SessionId search ${text}`, items: items.slice(0, MAX_MATCHES) } };
  });
};

function linesOf({ id, backend, stored }: Found): AsyncIterable<string[]> {
  return logLines(backend.read(stored.id), id, backend.label);
}

function warn(catalog: Catalog): (error: unknown) => never[] {
  return (error) => {
    catalog.warnings.push(toProblem(error).message);
    return [];
  };
}
