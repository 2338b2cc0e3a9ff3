import * as z from "zod/mini";
import { Failure } from "../errors";
import { headerId } from "../registry/bindings";
import { describe, describeClaim, markers } from "../registry/describe";
import { scan } from "../registry/files";
import { look, take } from "../registry/resolve";
import { query } from "../workspace/query";
import { type Caller, method } from "./method";
import { subscribe, unsubscribe } from "./subscriptions";

const nothing = z.optional(z.strictObject({}));

/** The method table. Every front is a thin layer on it. */
export const methods = {
  get: method(query, async (params) => headerId((await take(params)).claim)),
  claim: method(query, async (params, { evidence }) => describe(await take(params, evidence))),
  info: method(query, async (params, { evidence }) => describe(await look(params, evidence))),
  env: method(query, async (params, { evidence }) => markers(describe(await take(params, evidence)))),
  list: method(nothing, () =>
    scan("ids")
      .map((claim) => ({ ...describeClaim(claim), current: claim.owners.length > 0 }))
      .sort((a, b) => (a.id < b.id ? -1 : 1)),
  ),
  subscribe: method(query, subscribe),
  unsubscribe: method(query, unsubscribe),
  ping: method(nothing, () => "pong"),
};

type Table = Record<string, (params: unknown, caller: Caller) => Promise<unknown>>;

/** Calls a method by name. Those with a dot serve chats, and load when one is first called. */
export async function dispatch(name: string, params: unknown, caller: Caller): Promise<unknown> {
  const table: Table = name.includes(".") ? (await import("./chat-methods")).methods : methods;
  const run = Object.hasOwn(table, name) ? table[name] : undefined;
  if (!run) throw new Failure("bad_params", `There is no method ${name}.`);
  return run(params, caller);
}
