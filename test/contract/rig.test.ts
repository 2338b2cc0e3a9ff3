import { expect } from "vitest";
import { descendantsOf } from "../support/rig/processes";
import { hermesTest, isAlive, world } from "../support/world";
import { ask, begin } from "./stream";

hermesTest("a seeded conversation reaches the model, and outlives a crash", async () => {
  const hermes = await world().hermes();
  await hermes.seed("one", ["MARK_a", "noted"], { title: "First" });
  await hermes.kill();
  await hermes.start();
  await ask(hermes, "one", "MARK_b");
  expect(hermes.model.requests[0].messages.map(({ text }) => text)).toEqual(["MARK_a", "noted", "MARK_b"]);
  expect((await hermes.messages("one")).at(-1).content).toBe("I know of: a, b.");
  expect(await hermes.sessions()).toMatchObject([{ id: "one", title: "First" }]);
});

hermesTest("a reset keeps an idle gateway, and empties it", async () => {
  const hermes = await world().hermes();
  await ask(hermes, "one", "hello");
  const { pid } = hermes;
  await hermes.reset();
  expect([hermes.pid, await hermes.sessions(), hermes.model.requests]).toEqual([pid, [], []]);
});

hermesTest("a reset replaces a gateway that is in a turn", async () => {
  const hermes = await world().hermes();
  const { pid } = hermes;
  const stream = await begin(hermes, "one", "SLOW<<300>>");
  await stream.hasSaid("word1");
  await hermes.reset();
  expect(isAlive(pid)).toBe(false);
  expect(await hermes.sessions()).toEqual([]);
});

hermesTest("a command survives the gateway's crash, and ends with the rig", async () => {
  const w = world();
  const hermes = await w.hermes({ own: true });
  await begin(hermes, "one", `RUN<<echo $$ > ${w.path("pid")}; sleep 300>>`);
  await expect.poll(() => w.files(w.root)[w.path("pid")], { timeout: 40_000 }).toBeTruthy();
  const shell = Number(w.sh("cat pid"));
  const command = [shell, ...descendantsOf(shell)];
  await hermes.kill();
  expect(isAlive(shell)).toBe(true);
  await hermes.stop();
  await expect.poll(() => command.filter(isAlive)).toEqual([]);
});
