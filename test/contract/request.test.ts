import { expect } from "vitest";
import { lastTurn, onBoth } from "./both";
import { ask, post } from "./stream";

const LIMIT = 65_536;
const PIXEL =
  "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const text = (words) => ({ type: "text", text: words });

onBoth("an id has a history of its own", async ({ gateway }) => {
  await ask(gateway, "one", "MARK_a");
  expect((await ask(gateway, "two", "MARK_b")).text).toBe("I know of: b.");
  expect((await ask(gateway, "one", "MARK_c")).text).toBe("I know of: a, c.");
});

onBoth("an id that looks like a path, or is too long, is refused", async ({ gateway }) => {
  for (const id of ["a/b", "a\\b", "a..b", "c:a", "a".repeat(257)])
    expect((await post(gateway, id, "hello")).status, id).toBe(400);
  expect(await gateway.sessions()).toEqual([]);
});

onBoth("a turn with no id is stored under one that Hermes makes", async ({ gateway }) => {
  await ask(gateway, undefined, "hello");
  expect(await gateway.sessions()).toMatchObject([{ id: expect.stringMatching(/^api-[0-9a-f]{16}$/) }]);
});

onBoth("only the last message is read, as the user's", async ({ gateway }) => {
  const messages = [
    { role: "user", content: "MARK_a" },
    { role: "assistant", content: "MARK_b" },
  ];
  expect((await ask(gateway, "one", { messages })).text).toBe("I know of: b.");
  expect(await gateway.said("one")).toEqual(["MARK_b"]);
});

onBoth("a string is cut at 65,536 characters, and so is each part", async ({ gateway }) => {
  await ask(gateway, "one", "😀".repeat(LIMIT + 1));
  expect(lastTurn(gateway).text).toBe("😀".repeat(LIMIT));
  await ask(gateway, "two", [text("a".repeat(LIMIT + 1)), text("b")]);
  expect(lastTurn(gateway).text).toBe(`${"a".repeat(LIMIT)}\nb`);
});

onBoth("only 1,000 parts are read", async ({ gateway }) => {
  await ask(gateway, "one", Array(1001).fill(text("a")));
  expect(lastTurn(gateway).text.split("\n")).toHaveLength(1000);
});

onBoth("an image reaches the agent and is not stored, and a file is refused", async ({ gateway }) => {
  await ask(gateway, "one", [text("look"), { type: "image_url", image_url: { url: PIXEL } }]);
  expect(lastTurn(gateway).images).toEqual([PIXEL]);
  expect(await gateway.said("one")).toEqual(["look\n[screenshot]"]);
  expect((await post(gateway, "one", [text("read"), { type: "file", file: {} }])).status).toBe(400);
});

onBoth("system text lasts one turn, and each message of it is cut", async ({ gateway }) => {
  const messages = [
    { role: "system", content: [text("a".repeat(LIMIT)), text("PAST_THE_LIMIT")] },
    { role: "system", content: "SECOND_RULE" },
    { role: "developer", content: "DEVELOPER_RULE" },
    { role: "user", content: "hello" },
  ];
  await ask(gateway, "one", { messages });
  expect(lastTurn(gateway).system).toContain(`${"a".repeat(LIMIT)}\nSECOND_RULE`);
  expect(lastTurn(gateway).system).not.toMatch(/PAST_THE_LIMIT|DEVELOPER_RULE/);
  await ask(gateway, "one", "again");
  expect(lastTurn(gateway).system).not.toContain("SECOND_RULE");
});

onBoth("only the old engine continues another surface's conversation", async ({ gateway, differs }) => {
  await gateway.seed("one", ["MARK_a", "noted"], { source: "cli" });
  const { text, ending } = await ask(gateway, "one", "hello");
  expect(ending.error ?? text).toBe(differs({ real: "I know of: a.", standIn: "permission_denied" }));
});
