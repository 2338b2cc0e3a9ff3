import fc from "fast-check";
import { expect, test } from "vitest";
import { readTurn } from "../support/rig/stand-in/turn";
import { world } from "../support/world";

const fold = (editor, content) =>
  editor.lua(
    `local messages, problem = require("session-id.fold").fold(...) return { messages = messages, problem = problem }`,
    {
      system: [],
      attachments: [],
      images: [],
      question: "Why?",
      ...content,
    },
  );

test("any text whose lines fit reaches the agent whole", async () => {
  const editor = world().editor();
  const line = fc
    .tuple(fc.constantFrom("a", "é", "語", "😀", " "), fc.constantFrom(0, 0, 1, 30_000, 65_535))
    .map(([character, count]) => character.repeat(count));
  await fc.assert(
    fc.asyncProperty(fc.array(line, { maxLength: 6 }), async (lines) => {
      const text = `<\n${lines.join("\n")}\n>`;
      const turn = readTurn(await fold(editor, { system: [text], question: text }));
      expect([turn.system === text, turn.text === text]).toEqual([true, true]);
    }),
    { seed: 59, numRuns: 40 },
  );
});

test("a line that is too long is split between characters, and loses none", async () => {
  const question = "😀".repeat(70_000);
  const { text } = readTurn(await fold(world().editor(), { question }));
  expect(text.split("\n").map((piece) => [...piece].length)).toEqual([65_536, 4464]);
  expect(text.replace("\n", "")).toBe(question);
});

test("attachments come first, and images stay images", async () => {
  const turn = readTurn(
    await fold(world().editor(), { attachments: ["a", "b"], images: ["data:image/png;base64,AA"] }),
  );
  expect(turn).toMatchObject({
    text: "<attached-context>\na\n\nb\n</attached-context>\n\nWhy?",
    images: ["data:image/png;base64,AA"],
  });
});

test("a turn past a limit is refused with its size and the limit", async () => {
  const editor = world().editor();
  expect((await fold(editor, { question: '"'.repeat(5_100_000) })).problem).toMatch(
    /is 102\d{5} bytes.*10000000/,
  );
  expect((await fold(editor, { images: Array(1000).fill("x") })).problem).toMatch(/1001 parts.*1000/);
});

test.for([
  ["fenced", ["`````\n## Me", "sh"], "``````sh\n`````\n## Me\n``````"],
  ["inline", ["a`\n## Me"], "`` a` ## Me ``"],
  ["open_fence", ["````lua\n```\nx"], "````"],
  ["open_fence", ["~~~\nx\n~~~~\n``` a ``` b"], null],
])("markdown.%s%j", async ([name, args, wanted]) => {
  expect(
    await world()
      .editor()
      .lua(`return require("session-id.markdown").${name}(...)`, ...args),
  ).toBe(wanted);
});

test("a stream's frames are read with any line ending, and named events are kept apart", async () => {
  const lines = [
    ": keepalive",
    "event: hermes.status\r",
    'data: {"a":1}\r',
    "",
    'data:{"b":2}',
    "data: [DONE]",
  ];
  const frames = await world()
    .editor()
    .lua(
      `local read, frames = require("session-id.reply").reader(), {}
    for _, line in ipairs(...) do
      local data, event = read(line)
      table.insert(frames, data and { data = data, event = event })
    end
    return frames`,
      lines,
    );
  expect(frames).toEqual([{ data: { a: 1 }, event: "hermes.status" }, { data: { b: 2 } }]);
});
