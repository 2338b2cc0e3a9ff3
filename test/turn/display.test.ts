import { expect, test } from "vitest";
import { Display } from "../../src/turn/display";

test("each piece is parted from the one before, and a tool says what its line ends as", () => {
  const drawings = [];
  const display = new Display({ draw: (batch) => drawings.push(...batch) }, "Hermes");
  display.note("First.");
  display.show({ kind: "text", text: "\n\nOne" });
  display.flush();
  display.show({ kind: "text", text: "\nline." });
  for (const id of ["a", "b"]) display.show({ kind: "tool", id, title: id, running: true });
  display.show({ kind: "thought", text: "Hm." });
  display.show({ kind: "text", text: "Two" });
  display.complete([{ role: "tool", id: "a", name: "run", input: "false", outcome: "failed" }]);
  display.show({ kind: "text", text: " words." });
  display.end();
  expect(drawings.map(({ lead, text, tool }) => [lead + text, tool?.ended ?? []].flat())).toEqual([
    ["_session-id:_ First."],
    ["\n\nOne"],
    ["\nline."],
    ["\n\n- … `a`", "- • `a`"],
    ["\n- … `b`", "- • `b`"],
    ["Hm."],
    ["Two"],
    ["- ✗ `run: false`", "- ✗ `run: false`"],
    [" words."],
  ]);
});
