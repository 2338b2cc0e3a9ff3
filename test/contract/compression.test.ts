import { expect, test } from "vitest";
import { hermesTest, world } from "../support/world";
import { ask } from "./stream";

/** A real Hermes that has just compressed the conversation `one`. */
async function compressed(settings) {
  const hermes = await world().hermes({ config: { compression: { threshold: 0.01, ...settings } } });
  const texts = [...Array(60).keys()].map((number) => `Message ${number}. ${"word ".repeat(2000)}`);
  await hermes.seed("one", texts, { title: "Plan" });
  await ask(hermes, "one", "first");
  return hermes;
}

hermesTest("compression in place keeps the id, the title and later turns (real)", async () => {
  const hermes = await compressed({});
  await ask(hermes, "one", "second");
  const contents = (await hermes.messages("one")).map(({ content }) => content);
  expect(contents.length).toBeLessThan(60);
  expect(contents).toContainEqual(expect.stringMatching(/^\[(CONTEXT COMPACTION|PRIOR CONTEXT)/));
  expect((await hermes.said("one")).slice(-2)).toEqual(["first", "second"]);
  expect(await hermes.sessions()).toMatchObject([{ id: "one", title: "Plan" }]);
});

hermesTest("otherwise the id does not follow the continuation (real)", async () => {
  const hermes = await compressed({ in_place: false });
  const { session } = (await hermes.api("GET", "/api/sessions/one")).body;
  expect(session).toMatchObject({ end_reason: "compression", title: "Plan" });
  const [continuation] = await hermes.sessions();
  expect(continuation).toMatchObject({ title: "Plan #2", _lineage_root_id: "one" });
  expect((await hermes.api("GET", "/api/sessions/one/messages")).body.session_id).toBe(continuation.id);

  await ask(hermes, "one", "second");
  expect((await hermes.api("GET", `/api/sessions/${continuation.id}/messages`)).body.data).not.toContainEqual(
    expect.objectContaining({ content: "second" }),
  );
});

test("on the new engine the id follows the continuation (stand-in)", async () => {
  const gateway = await world().standIn();
  await gateway.seed("one", ["first", "noted"], { title: "Plan" });
  gateway.store.compress("one");
  await ask(gateway, "one", "second");
  const [continuation] = await gateway.sessions();
  expect(continuation).toMatchObject({ _lineage_root_id: "one" });
  expect(await gateway.said(continuation.id)).toEqual(["first", "second"]);
});
