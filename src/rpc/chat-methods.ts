import * as z from "zod/mini";
import { Hermes } from "../backends/hermes";
import { extrasFor } from "../backends/other-gateways";
import { carry } from "../commands/carry";
import { pin, showId, toggleChat, unpin } from "../commands/chats";
import { type Command, invocation } from "../commands/context";
import { health, installation } from "../commands/health";
import { adopt, attach, cleared, info, list, prune, startAfresh } from "../commands/manage";
import { prepare, shownChat } from "../commands/opening";
import { log, readLog, search } from "../commands/read";
import { place, targetOf } from "../conversations/destination";
import { shownId } from "../registry/bindings";
import { scan } from "../registry/files";
import { look } from "../registry/resolve";
import { submission } from "../turn/submission";
import { Turn } from "../turn/turn";
import { query } from "../workspace/query";
import { editorOf, userOf, viewOf } from "./editor";
import { method } from "./method";

const command = (run: Command) => method(invocation, (params, caller) => run(params, userOf(caller)));

/** The part of the method table that serves chats. Only the editor calls it. */
export const methods = {
  "turn.send": method(submission, (params, caller) => {
    const stopped = caller.signal ?? new AbortController().signal;
    return new Turn(params, new Hermes(params.gateway), editorOf(caller), stopped).run();
  }),

  "chat.destination": method(place, async (params) => (await targetOf(params)).destination),
  "chat.prepare": method(shownChat, (params, caller) => prepare(params, viewOf(caller), userOf(caller))),

  /** For a gateway that CodeCompanion talks to by itself. */
  "chat.header": method(z.extend(place, { headers: z.array(z.string()) }), async (params) => {
    const { destination } = await targetOf(params);
    return { destination, ...extrasFor(params.headers, destination) };
  }),

  "health.check": method(installation, (params, caller) => health(params, userOf(caller))),

  /** This repository's ids, from the registry alone. */
  "conversations.ids": method(z.object({ query }), async ({ query }) => {
    const { work } = await look(query);
    const claims = scan("ids").filter((claim) => claim.work.repo === work.repo);
    return [
      ...new Set(claims.flatMap((claim) => claim.bindings.map((binding) => shownId(claim, binding)))),
    ].sort();
  }),

  "log.read": method(z.object({ name: z.string() }), ({ name }, caller) =>
    readLog(name, userOf(caller), async (text) => caller.ask?.("lines", { text })),
  ),

  "command.id": command(showId),
  "command.pin": command(pin),
  "command.unpin": command(unpin),
  "command.chat": command(toggleChat),
  "command.cleared": command(cleared),
  "command.info": command(info),
  "command.new": command(startAfresh),
  "command.list": command(list),
  "command.attach": command(attach),
  "command.adopt": command(adopt),
  "command.prune": command(prune),
  "command.carry": command(carry),
  "command.log": command(log),
  "command.search": command(search),
};
