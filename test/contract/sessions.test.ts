import { expect } from "vitest";
import { onBoth, refusalOf } from "./both";
import { ask, begin } from "./stream";

const create = (gateway, id, title) => gateway.api("POST", "/api/sessions", { id, title });
const read = async (gateway, path) => (await gateway.api("GET", `/api/sessions${path}`)).body;
const ids = (rows) => rows.map(({ id }) => id);
const contents = (rows) => rows.map(({ content }) => content);

onBoth("an unknown id is a 404", async ({ gateway }) => {
  for (const path of ["/api/sessions/one", "/api/sessions/one/messages"])
    expect(refusalOf(await gateway.api("GET", path))).toEqual([404, "session_not_found"]);
});

onBoth("one of eight racers creates an id, and its title outlasts a turn", async ({ gateway }) => {
  const answers = await Promise.all(
    [...Array(8).keys()].map((racer) => create(gateway, "one", `By ${racer}`)),
  );
  const winner = answers.findIndex(({ status }) => status === 201);
  expect(answers.toSpliced(winner, 1).map(refusalOf)).toEqual(Array(7).fill([409, "session_exists"]));
  await ask(gateway, "one", "hello");
  expect(await gateway.sessions()).toMatchObject([
    { id: "one", title: `By ${winner}`, source: "api_server", preview: "hello" },
  ]);
});

onBoth("a title that is taken or too long is refused, and leaves no row", async ({ gateway }) => {
  await create(gateway, "one", "Taken");
  expect(refusalOf(await create(gateway, "two", "Taken"))).toEqual([400, "invalid_title"]);
  expect((await create(gateway, "three", "a".repeat(101))).status).toBe(500);
  expect(ids(await gateway.sessions())).toEqual(["one"]);
});

onBoth("the list has the latest activity first, and a full last page says has_more", async ({ gateway }) => {
  for (const id of ["a", "b", "c", "d"]) await create(gateway, id);
  await ask(gateway, "b", "hello");
  const pages = await Promise.all([0, 2, 4].map((offset) => read(gateway, `?limit=2&offset=${offset}`)));
  expect(pages.map(({ data, has_more }) => [ids(data).join(), has_more])).toEqual([
    ["b,d", true],
    ["c,a", true],
    ["", false],
  ]);
  expect((await read(gateway, "?limit=999")).limit).toBe(200);
});

onBoth("only the new engine archives", async ({ gateway, differs }) => {
  const { session } = (await create(gateway, "one")).body;
  expect(session.archived).toBe(differs({ real: undefined, standIn: false }));
  const { status } = await gateway.api("PATCH", "/api/sessions/one", { archived: true });
  expect(status).toBe(differs({ real: 400, standIn: 200 }));
  expect(ids(await gateway.sessions())).toEqual(differs({ real: ["one"], standIn: [] }));
});

onBoth("an ended conversation still takes turns", async ({ gateway }) => {
  await ask(gateway, "one", "MARK_a");
  const { body } = await gateway.api("PATCH", "/api/sessions/one", { end_reason: "done", title: "Ended" });
  expect(body.session).toMatchObject({ end_reason: "done", title: "Ended" });
  expect((await ask(gateway, "one", "hello")).text).toBe("I know of: a.");
});

onBoth("the new engine retires a deleted id", async ({ gateway, differs }) => {
  await create(gateway, "one");
  expect((await gateway.api("DELETE", "/api/sessions/one")).status).toBe(200);
  expect(refusalOf(await create(gateway, "one"))).toEqual(
    differs({ real: [201, undefined], standIn: [409, "session_deleted"] }),
  );
  const { ending } = await ask(gateway, "one", "hello");
  expect(ending.error).toBe(differs({ real: undefined, standIn: "not_found" }));
});

onBoth("a conversation that is deleted in a turn is still there after it", async ({ gateway, differs }) => {
  await create(gateway, "one", "Titled");
  const stream = await begin(gateway, "one", "SLOW<<20>>");
  await stream.hasSaid("word1");
  expect((await gateway.api("DELETE", "/api/sessions/one")).status).toBe(
    differs({ real: 200, standIn: 409 }),
  );
  await stream.ended;
  expect(await gateway.sessions()).toMatchObject([
    { id: "one", title: differs({ real: null, standIn: "Titled" }) },
  ]);
});

onBoth("only the new engine pages messages", async ({ gateway, differs }) => {
  const texts = [...Array(600).keys()].map(String);
  await gateway.seed("one", texts);
  const last = await read(gateway, "/one/messages?order=latest&limit=2");
  expect(contents(last.data)).toEqual(differs({ real: texts, standIn: ["598", "599"] }));
  expect(last.pagination).toEqual(
    differs({ real: undefined, standIn: { limit: 2, offset: 0, order: "latest", returned: 2 } }),
  );
  const most = await read(gateway, "/one/messages?order=latest&limit=999");
  expect(most.data).toHaveLength(differs({ real: 600, standIn: 500 }));
});

onBoth(
  "on the old engine, a fork's messages are served in place of its source's",
  async ({ gateway, differs }) => {
    await gateway.seed("one", ["MARK_a", "noted"], { title: "Plan" });
    const fork = await gateway.api("POST", "/api/sessions/one/fork", { id: "two" });
    expect(fork).toMatchObject({
      status: 201,
      body: { session: { title: "Plan #2", parent_session_id: "one" } },
    });
    expect((await gateway.api("POST", "/api/sessions/one/fork", { id: "two" })).status).toBe(409);
    expect((await ask(gateway, "two", "MARK_b")).text).toBe("I know of: a, b.");
    expect((await read(gateway, "/one")).session.end_reason).toBe("branched");
    expect((await read(gateway, "/one/messages")).session_id).toBe(differs({ real: "two", standIn: "one" }));
  },
);
