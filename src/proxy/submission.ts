import { fileURLToPath } from "node:url";
import * as z from "zod/mini";
import type { Block } from "../backends/acp/protocol";
import { Failure } from "../errors";
import { contents, type Item, itemsOf } from "../turn/items";
import type { Memory } from "../turn/memory";
import { type Rule, reloadFrom } from "../turn/rules";
import type { Editor } from "./editor";
import { type AgentTarget, chatPlace, parse } from "./target";

/** The editor's prompt is one empty block, with all of this under `session-id` in its `_meta`. */
const fromEditor = z.extend(chatPlace, { ...contents.shape, turn: z.number() });
export type EditorChat = z.infer<typeof fromEditor>;

/** An item, with the block that the stock adapter would send for it, if any. */
export type Part = Item & { block?: Block };

export interface Submission {
  parts: Part[];
  rules: Rule[];
  /** Absent for any other client, whose blocks go exactly as they came. */
  chat?: EditorChat;
}

export function chatIn(prompt: Block[]): EditorChat | undefined {
  const ours = prompt[0]?._meta?.["session-id"];
  return ours ? parse(fromEditor, ours) : undefined;
}

/** Asks for what may have to go, and for the destination's own rules. */
export async function readChat(
  chat: EditorChat,
  memory: Memory,
  to: AgentTarget,
  editor: Editor,
): Promise<Submission> {
  // An agent has a system text of its own, and keeps an image.
  const items = itemsOf(chat, memory).filter(
    ({ kind, delivered }) => kind !== "system" && !(kind === "image" && delivered),
  );
  const wanted = {
    turn: chat.turn,
    keys: items.map(({ key }) => key),
    reload_from: chat.rules && reloadFrom(chat.rules, to, to.here),
  };
  const read = await editor
    .ask<{ texts: (Block | false)[]; rules: Rule[] }>("read", wanted)
    .catch((error) => {
      throw new Failure("editor", `The chat could not be read: ${error.message.split("\n")[0]}`);
    });
  const parts = items.map((item, index) => ({ ...item, block: read?.texts[index] || undefined }));
  return { parts, rules: read?.rules ?? [], chat };
}

export function readPrompt(prompt: Block[]): Submission {
  const parts = prompt.map((block, key): Part => {
    const link = block.uri ?? block.resource?.uri;
    const origins = link?.startsWith("file:///") ? [fileURLToPath(link)] : [];
    return { key, kind: link ? "attachment" : "typed", bytes: 0, origins, block };
  });
  return { parts, rules: [] };
}
