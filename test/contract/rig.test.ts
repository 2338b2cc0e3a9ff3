import { expect } from "vitest";
import { descendantsOf } from "../support/rig/processes";
import { hermesTest, isAlive, world } from "../support/world";

function post(hermes, content) {
  return fetch(`${hermes.url}/v1/chat/completions`, {
    method: "POST",
    headers: { Authorization: `Bearer ${hermes.key}`, "X-Hermes-Session-Id": "one", Connection: "close" },
    body: JSON.stringify({ stream: true, messages: [{ role: "user", content }] }),
  });
}

hermesTest("a seeded conversation reaches the model, and outlives a crash", async () => {
  const hermes = await world().hermes();
  await hermes.seed("one", ["MARK_a", "noted"], { title: "First" });
  await hermes.kill();
  await hermes.start();
  await (await post(hermes, "MARK_b")).text();
  expect(hermes.model.requests[0].messages.map(({ text }) => text)).toEqual(["MARK_a", "noted", "MARK_b"]);
  expect((await hermes.messages("one")).at(-1).content).toBe("I know of: a, b.");
  expect(await hermes.sessions()).toMatchObject([{ id: "one", title: "First" }]);
});

hermesTest("a reset keeps an idle gateway, and empties it", async () => {
  const hermes = await world().hermes();
  await (await post(hermes, "hello")).text();
  const { pid } = hermes;
  await hermes.reset();
  expect([hermes.pid, await hermes.sessions(), hermes.model.requests]).toEqual([pid, [], []]);
});

hermesTest("a reset replaces a gateway that is in a turn", async () => {
  const hermes = await world().hermes();
  const { pid } = hermes;
  const response = await post(hermes, "SLOW<<300>>");
  await expect.poll(() => hermes.model.requests).toHaveLength(1);
  await hermes.reset();
  expect(await response.text().catch(String)).not.toContain("[DONE]");
  expect(isAlive(pid)).toBe(false);
  expect(await hermes.sessions()).toEqual([]);
});

hermesTest("a command survives the gateway's crash, and ends with the rig", async () => {
  const w = world();
  const hermes = await w.hermes({ own: true });
  // An unread response is closed when it is collected, and Hermes would stop the turn.
  const response = await post(hermes, `RUN<<echo $$ > ${w.path("pid")}; sleep 300>>`);
  await expect.poll(() => w.files(w.root)[w.path("pid")], { timeout: 40_000 }).toBeTruthy();
  const shell = Number(w.sh("cat pid"));
  const command = [shell, ...descendantsOf(shell)];
  await hermes.kill();
  await response.text().catch(String);
  expect(isAlive(shell)).toBe(true);
  await hermes.stop();
  await expect.poll(() => command.filter(isAlive)).toEqual([]);
});
