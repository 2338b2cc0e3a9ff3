import { expect, test } from "vitest";
import { inProcess } from "../support/in-process";
import { MAIN } from "../support/steps";
import { TableChat } from "../support/table-chat";
import { suffixed } from "../support/world";

async function usedChat() {
  const w = inProcess();
  const chat = new TableChat(w, await w.standIn());
  await chat.send("one");
  return { w, chat };
}

test("chat shows the branch's own chat alone, hides one that is showing, and else opens one", async () => {
  const { w, chat } = await usedChat();
  const own = { ...chat.described, bufnr: 1 };
  const foreign = { ...own, bufnr: 2, kind: undefined, visible: true };
  const toggle = (...chats) => chat.command("chat", undefined, { chats });
  expect(await toggle(own, foreign)).toMatchObject({ chat: 1, show: true, hide: [2], pin: { id: MAIN } });
  expect(await toggle({ ...own, visible: true }, { ...own, bufnr: 3 })).toMatchObject({
    show: false,
    hide: [1],
  });
  expect((await toggle()).open).toEqual({ adapters: ["hermes"], or_any: true });
  w.sh("git switch -c topic", "app");
  expect(await toggle({ ...own, visible: true })).toMatchObject({
    hide: [1],
    open: { adapters: [] },
    pin: { id: "nvim-app-topic" },
  });
});

test("carry outside a chat opens the branch's, and only if there is something to carry", async () => {
  const { w, chat } = await usedChat();
  w.sh("git switch -c topic", "app");
  const outside = { chat: undefined };
  expect(await chat.command("carry", undefined, outside)).toMatchObject({
    open: { or_any: true },
    pin: { id: "nvim-app-topic" },
    attach: { text: expect.stringContaining("User: one") },
  });
  w.sh("git switch main", "app");
  expect(await chat.command("carry", undefined, outside)).toEqual({});
  await expect(chat.command("carry", MAIN, outside)).rejects.toThrow("own conversation");
});

test("a pinned chat keeps its id until it is unpinned or starts afresh", async () => {
  const { w, chat } = await usedChat();
  chat.pin = (await chat.command("pin")).pin;
  w.sh("git switch -c topic", "app");
  expect([(await chat.command("id")).message, (await chat.command("pin")).pin.id]).toEqual([MAIN, MAIN]);
  expect(await chat.command("unpin")).toEqual({
    pin: false,
    message: "Unpinned. Now following nvim-app-topic",
  });
  expect((await chat.command("new")).pin.id).toEqual(suffixed("nvim-app-topic"));
});

test.for([
  ["has turns", {}, 1],
  ["shows stored history", { unused: true, outlook: { has_history: true } }, 1],
  ["is empty", { unused: true }, 0],
  ["is another gateway's", { kind: "other" }, 0],
])("clearing a chat that %s asks about a new conversation, if one is remembered", async ([, more, asked]) => {
  const { chat } = await usedChat();
  expect(await chat.command("cleared", undefined, { chat: { ...chat.described, ...more } })).toEqual({});
  expect(chat.prompts).toHaveLength(asked);
});
