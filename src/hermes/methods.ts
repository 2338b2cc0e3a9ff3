import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod/mini";
import { toProblem } from "../errors";
import { renew } from "../registry/claims";
import { describeClaim } from "../registry/describe";
import { scan } from "../registry/files";
import { storedId } from "../registry/records";
import { look, take } from "../registry/resolve";
import { method } from "../rpc/method";
import { query } from "../workspace/query";
import { adopt, find, offer } from "./adopt";
import { control, probe } from "./api";
import { history } from "./history";
import { addressOf, home } from "./http";
import { inRepository, list, withPrefix } from "./list";
import { archive, prunable, sweepUnneeded } from "./prune";
import { recordHome, reserve } from "./reserve";

const id = storedId;
const homes = z.array(home);
const params = z.strictObject;

/** The part of the method table that talks to a gateway. Only the editor calls it. */
export const methods = {
  /** With `wait_ms`, a gateway that is slow or down leaves the local claim standing. */
  "hermes.reserve": method(
    params({ home, id, wait_ms: z.optional(z.number()) }),
    async ({ home, id, wait_ms }) => {
      const reserving = reserve(home, id).then(({ claim, empty, first }) => ({
        id: claim.id,
        begins: empty && first,
      }));
      return wait_ms === undefined
        ? reserving
        : Promise.race([reserving.catch(() => ({ id })), delay(wait_ms, { id })]);
    },
  ),

  "hermes.renew": method(
    params({ home: z.optional(home), id, refused: z.boolean() }),
    async ({ home, id, refused }) => {
      const claim = renew(id);
      try {
        return { id: home ? (await reserve(home, claim.id, !refused)).claim.id : claim.id };
      } catch (error) {
        return { id: claim.id, warning: toProblem(error).message };
      }
    },
  ),

  "hermes.history": method(params({ home, id }), ({ home, id }) => history(home, id)),

  "hermes.offer": method(params({ home, query }), async ({ home, query }) => ({
    id: await offer(home, await look(query)),
  })),

  /** The names of the adapters that claims were used on. */
  "hermes.homes": method(z.optional(params({})), () => [
    ...new Set(scan("ids").flatMap((claim) => claim.bindings.map(({ name }) => name))),
  ]),

  "hermes.list": method(params({ homes, query, all: z.boolean() }), async ({ homes, query, all }, caller) =>
    list(homes, all ? withPrefix(query.prefix) : await inRepository(await look(query)), caller),
  ),

  "hermes.find": method(params({ homes, query, id }), async ({ homes, query, id }) => {
    const { home, session, claim } = await find(homes, id);
    const local = claim
      ? describeClaim(claim)
      : (await inRepository(await look(query)))({ ...session, id }, undefined);
    return { ...local, id, home: homes.indexOf(home) };
  }),

  "hermes.adopt": method(
    params({ homes, query, id, force: z.boolean() }),
    async ({ homes, query, id, force }) => {
      const { home } = await find(homes, id);
      const outcome = await adopt(await take(query), id, force);
      if (!outcome.holder) recordHome(id, home);
      return { ...outcome, home: homes.indexOf(home) };
    },
  ),

  "hermes.prunable": method(params({ homes, keep: z.array(id) }), async ({ homes, keep }, caller) => ({
    ...(await prunable(homes, keep, caller)),
    swept: await sweepUnneeded(homes, keep),
  })),

  "hermes.archive": method(
    params({ homes, rows: z.array(z.object({ id, home: z.number() })) }),
    ({ homes, rows }) => archive(homes, rows),
  ),

  "hermes.stop": method(params({ home, run: z.string() }), ({ home, run }) => control(home, run, "stop", {})),

  "hermes.approve": method(
    params({
      home,
      run: z.string(),
      answer: params({
        choice: z.string(),
        request_id: z.optional(z.string()),
        execution_generation: z.optional(z.number()),
      }),
    }),
    ({ home, run, answer }) => control(home, run, "approval", answer),
  ),

  "hermes.probe": method(params({ home }), async ({ home }) => {
    await probe(home);
    return addressOf(home);
  }),
};
