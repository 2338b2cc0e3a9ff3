import { expect, test } from "vitest";
import { itemsOf, settle } from "../../src/turn/items";
import { readMemory } from "../../src/turn/memory";

/** Each word is a message's kind, with `+` if this submit added it. Keys count from 1. */
function chatOf(kinds, more = {}) {
  const messages = kinds
    .split(" ")
    .map((word, index) => ({ key: index + 1, kind: word.replace("+", ""), is_new: word.endsWith("+") }));
  return { messages, ...more };
}

const brief = ({ kind, delivered, answered }) =>
  `${delivered ? "delivered " : answered ? "answered " : ""}${kind}`;

test.for([
  ["a first turn", "", "system attachment typed+", {}, ["system", "attachment", "typed"]],
  [
    "a later turn",
    "system rules attachment image typed",
    "system rules attachment image typed answer typed+",
    {},
    ["delivered system", "delivered rules", "delivered image", "typed"],
  ],
  [
    "a turn after another adapter's",
    "typed",
    "typed answer attachment typed answer typed+",
    {},
    ["answered attachment", "answered typed", "typed"],
  ],
  ["an attachment of a refused turn", "typed", "typed answer attachment typed+", {}, ["attachment", "typed"]],
  ["gr", "typed answer typed", "typed answer typed", {}, ["delivered typed"]],
  ["a follow-up with no words", "typed", "typed answer update+", { is_follow_up: true }, ["update"]],
  [
    "a prompt from the library",
    "",
    "typed answer typed+",
    { from_library: true },
    ["typed", "answer", "typed"],
  ],
  [
    "the turn after that",
    "typed answer typed",
    "typed answer typed answer typed+",
    { from_library: true },
    ["typed"],
  ],
  ["an answer that a plugin puts last", "", "typed+ answer+", {}, ["typed"]],
])("what may have to go in %s", ([, sent, kinds, more, expected]) => {
  const memory = readMemory();
  if (sent) settle(chatOf(sent), memory);
  expect(itemsOf(chatOf(kinds, more), memory).map(brief)).toEqual(expected);
});
