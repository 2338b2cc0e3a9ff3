import { findSession, latestMessages, type Message } from "./api";
import type { Home } from "./http";

/** Rows to ask for. Many are tool calls, which are not shown. */
const FETCHED = 30;
const SHOWN = 6;
const MAX_CHARACTERS = 4000;

/** The tags that the shim's folding puts around a turn's attachments. */
export const ATTACHMENTS = { open: "<attached-context>", close: "</attached-context>" };

export interface Said {
  role: string;
  text: string;
  attachments: boolean;
}

/** The end of a conversation, and how many stored messages come before it. */
export async function history(home: Home, id: string): Promise<{ messages: Said[]; earlier: number }> {
  const [row, { data }] = await Promise.all([findSession(home, id), latestMessages(home, id, FETCHED)]);
  const shown = data.filter(isSpoken).slice(-SHOWN);
  const covered = shown[0] ? data.length - data.indexOf(shown[0]) : 0;
  return { messages: shown.map(toSaid), earlier: Math.max(row?.message_count ?? 0, data.length) - covered };
}

export async function lastWords(home: Home, id: string): Promise<string | undefined> {
  return (await latestMessages(home, id, 1)).data.filter(isSpoken).map(toSaid)[0]?.text;
}

function isSpoken(message: Message): boolean {
  const { role, display_kind } = message;
  return (
    (role === "user" || role === "assistant") && display_kind !== "hidden" && textOf(message).trim() !== ""
  );
}

function toSaid(message: Message): Said {
  const whole = textOf(message);
  const end =
    message.role === "user" && whole.startsWith(ATTACHMENTS.open) ? whole.lastIndexOf(ATTACHMENTS.close) : -1;
  const text = whole.slice(end < 0 ? 0 : end + ATTACHMENTS.close.length).trim();
  const rest = text.length - MAX_CHARACTERS;
  return {
    role: message.role ?? "",
    text:
      rest > 0
        ? `${text.slice(0, MAX_CHARACTERS).replace(/\p{Cs}$/u, "")}\n… and ${rest} more characters`
        : text,
    attachments: end >= 0,
  };
}

function textOf({ content }: Message): string {
  return Array.isArray(content) ? content.map(({ text }) => text ?? "[image]").join("\n") : (content ?? "");
}
