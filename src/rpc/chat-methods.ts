import * as z from "zod/mini";
import { type Adapter, adapter, reach } from "../backends";
import type { Backend } from "../backends/backend";
import { Hermes } from "../backends/hermes";
import { extrasFor } from "../backends/other-gateways";
import { adopt } from "../conversations/adopt";
import { Catalog } from "../conversations/catalog";
import { destination, place, targetOf } from "../conversations/destination";
import {
  claimed,
  inRepository,
  list,
  type OnProgress,
  toRow,
  withLastWords,
  withPrefix,
} from "../conversations/list";
import { decline, open, restore } from "../conversations/open";
import { forget, prunable, prune, unneeded } from "../conversations/prune";
import { shownId } from "../registry/bindings";
import { renew } from "../registry/claims";
import { scan } from "../registry/files";
import { storedId as id } from "../registry/records";
import { look, take } from "../registry/resolve";
import { type Editor, submission } from "../turn/submission";
import { Turn } from "../turn/turn";
import { query } from "../workspace/query";
import { type Caller, method } from "./method";

const adapters = z.array(adapter);
/** The name of the adapter to look on. Without it, any will do. */
const on = z.optional(z.string());
const keep = z.array(z.string());

/** The part of the method table that serves chats. Only the editor calls it. */
export const methods = {
  "turn.send": method(submission, (params, caller) => {
    const stopped = caller.signal ?? new AbortController().signal;
    return new Turn(params, new Hermes(params.gateway), editorOf(caller), stopped).run();
  }),

  "chat.destination": method(place, async (params) => (await targetOf(params)).destination),

  /** For a gateway that CodeCompanion talks to by itself. */
  "chat.header": method(z.extend(place, { headers: z.array(z.string()) }), async (params) => {
    const { destination } = await targetOf(params);
    return { destination, ...extrasFor(params.headers, destination) };
  }),

  "chat.open": method(z.extend(place, { adapter }), (params) =>
    using(params.adapter, (backend) => open(backend, params)),
  ),

  "chat.history": method(z.object({ adapter, destination }), (params, { signal }) =>
    using(params.adapter, (backend) => restore(backend, params.destination, signal)),
  ),

  "chat.decline": method(z.extend(place, { adapter, id }), (params) =>
    using(params.adapter, (backend) => decline(backend, params, params.id)),
  ),

  "backend.check": method(z.object({ adapter }), (params) =>
    using(params.adapter, (backend) => backend.check()),
  ),

  /** The names that claims know their backends by. */
  "backend.names": method(z.optional(z.object({})), () => [
    ...new Set(scan("ids").flatMap(({ bindings }) => bindings.map(({ name }) => name))),
  ]),

  "conversations.new": method(z.object({ query }), async ({ query }) => {
    const { claim, work } = await take(query);
    return renew(claim.id, work).id;
  }),

  /** This repository's ids, from the registry alone. */
  "conversations.ids": method(z.object({ query }), async ({ query }) => {
    const { work } = await look(query);
    const claims = scan("ids").filter((claim) => claim.work.repo === work.repo);
    return [
      ...new Set(claims.flatMap((claim) => claim.bindings.map((binding) => shownId(claim, binding)))),
    ].sort();
  }),

  "conversations.list": method(
    z.object({ adapters, query, all: z.boolean() }),
    ({ adapters, query, all }, caller) =>
      Catalog.with(adapters, async (catalog) => {
        const filter = all ? withPrefix(query.prefix) : await inRepository(await look(query));
        const rows = await withLastWords(await list(catalog, filter, progressOf(caller)));
        return { rows, warnings: catalog.warnings };
      }),
  ),

  "conversations.find": method(z.object({ adapters, query, id }), ({ adapters, query, id }) =>
    Catalog.with(adapters, async (catalog) => {
      const found = await catalog.find(id);
      return toRow(
        catalog,
        found,
        claimed(found) ?? (await inRepository(await look(query)))(found) ?? { id },
      );
    }),
  ),

  "conversations.adopt": method(z.object({ adapters, query, id, on, force: z.boolean() }), (params) =>
    Catalog.with(params.adapters, async (catalog) => {
      const found = await catalog.find(params.id, params.on);
      const holder = await adopt(await take(params.query), found, params.force);
      return { holder, adapter: catalog.adapterName(found.backend) };
    }),
  ),

  "conversations.prunable": method(z.object({ adapters, keep }), ({ adapters, keep }, caller) =>
    Catalog.with(adapters, async (catalog) => ({
      rows: await withLastWords(await prunable(catalog, keep, progressOf(caller))),
      unneeded: (await unneeded(catalog, keep)).length,
      warnings: catalog.warnings,
    })),
  ),

  "conversations.prune": method(
    z.object({ adapters, rows: z.array(z.object({ id, adapter: z.string() })) }),
    (params) => Catalog.with(params.adapters, (catalog) => prune(catalog, params.rows)),
  ),

  "conversations.forget": method(z.object({ adapters, keep }), ({ adapters, keep }) =>
    Catalog.with(adapters, (catalog) => forget(catalog, keep)),
  ),
};

async function using<T>(settings: Adapter, use: (backend: Backend) => Promise<T>): Promise<T> {
  const [backend] = reach(settings);
  try {
    return await use(backend);
  } finally {
    await backend.close?.();
  }
}

function progressOf(caller: Caller): OnProgress {
  return ({ label }, count) =>
    caller.notify("progress", { text: `${count} conversations read from ${label}…` });
}

function editorOf(caller: Caller): Editor {
  const ask = async (question: string, data: object) => caller.ask?.(question, data);
  const texts = z.object({ texts: z.array(z.string()), rules: z.array(z.string()) });
  return {
    draw: (drawings) => caller.notify("draw", drawings),
    progress: (progress) => caller.notify("remember", progress),
    read: async (keys, reload_from) => texts.parse(await ask("read", { keys, reload_from })),
    sending: async (news) => (await ask("sending", news)) === true,
    choose: async (question, choices) =>
      z.number().safeParse(await ask("choose", { question, choices }).catch(() => {})).data,
  };
}
