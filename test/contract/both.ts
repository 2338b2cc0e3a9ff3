import { test } from "vitest";
import { hermesTest, world } from "../support/world";

/**
 * Runs one test on the real Hermes 0.19 and on the stand-in for 0.22.
 * The test states each difference that it expects as `differs({ real, standIn })`.
 */
export function onBoth(name, body) {
  hermesTest(`${name} (real)`, async () => {
    const w = world();
    await body({ w, gateway: await w.hermes(), differs: ({ real }) => real });
  });
  test(`${name} (stand-in)`, async () => {
    const w = world();
    await body({ w, gateway: await w.standIn(), differs: ({ standIn }) => standIn });
  });
}

/** What the agent got in its last turn: `{ system, text, images }`. */
export function lastTurn(gateway) {
  if (!gateway.model) return gateway.turns.at(-1);
  const { system, messages } = gateway.model.requests.at(-1);
  return { system, ...messages.at(-1) };
}

export const roles = (rows) => rows.map(({ role }) => role).join(" ");

/** What a refusal says: `[status, code]`. */
export const refusalOf = ({ status, body }) => [status, body.error?.code];
