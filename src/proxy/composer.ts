import type { Block } from "../backends/acp/protocol";
import { withAttachments } from "../conversations/attachments";
import { hasTranscript } from "../conversations/transcript";
import { Failure } from "../errors";
import { choose } from "../turn/choose";
import { settle } from "../turn/items";
import { type Memory, returnedFrom } from "../turn/memory";
import { foreignItems, requireIntendedDestination } from "../turn/plan";
import { notesOnRules, type Rule } from "../turn/rules";
import type { Opened } from "./opening";
import type { Part, Submission } from "./submission";
import type { AgentTarget } from "./target";

/** An agent takes `/name` for a command only at the very start. */
const COMMAND = /^\/[\w:-]+(\s|$)/;

export interface Selection {
  going: Part[];
  /** The entries to take off the Context block. */
  unlisted: string[];
  notes: string[];
  /** Whether the chat has turns that this conversation lacks. */
  hasMoved: boolean;
  /** Whether the user attached a transcript. */
  carries: boolean;
}

/** Decides what goes, by the same rules as on a gateway, and notes that in `memory`. It throws if nothing should. */
export async function select(
  { parts, rules, chat }: Submission,
  to: AgentTarget,
  address: string,
  memory: Memory,
): Promise<Selection> {
  const { destination, here } = to;
  const key = `${address} ${destination.id}`;
  // Unlike a gateway, an agent is the one to say whether it takes a document.
  const items = parts.map(
    (part): Part => (part.kind === "document" ? { ...part, kind: "attachment" } : part),
  );
  for (const { label, answered } of items) if (answered && label !== undefined) memory.holders[label] ??= [];

  const foreign = await foreignItems(items, destination, here.work.prefix);
  const choice = choose(items, { id: destination.id, key, listed: chat?.listed ?? [], foreign }, memory);
  const going = (choice.going as Part[]).filter(({ block }) => block);
  if (going.length === 0) throw new Failure("refused", "The message is empty.");
  requireIntendedDestination(wordsOf(going), destination, memory);

  const hasMoved = memory.last ? memory.last.key !== key : items.some(({ answered }) => answered);
  const carries = going.some(({ block }) => hasTranscript(block?.text ?? ""));
  memory.last = { ...destination, key, address };
  memory.returned = undefined;
  if (chat) settle(chat, memory);
  const notes = [...choice.notes, ...notesOnRules(chat?.rules, rules)];
  return { ...choice, notes, going, hasMoved, carries };
}

/** Notes that `to` has all that the chat's last conversation has, because it is a copy of it. */
export function noteCopied(to: AgentTarget, memory: Memory): Memory {
  if (!memory.last) return memory;
  const { address, key: original } = memory.last;
  const key = `${address} ${to.destination.id}`;
  for (const keys of Object.values(memory.holders)) if (keys.includes(original)) keys.push(key);
  return { ...memory, last: { ...to.destination, key, address } };
}

/** Notes that a message goes back to the user, who typed it for `to`. */
export function noteReturned({ parts }: Submission, { claim }: AgentTarget, memory: Memory): void {
  const words = wordsOf(parts.filter(({ answered }) => !answered));
  memory.returned = returnedFrom({ id: claim.id, claim: claim.id }, words);
}

/** A pinned chat's agent works in a checkout that may be on another branch, and must know. */
export function noteOtherBranch(opened: Opened, { destination, here }: AgentTarget): void {
  const checkedOut = here.checkout.branch?.name ?? "a detached HEAD";
  const other =
    here.checkout.location && destination.branch && destination.branch !== checkedOut
      ? checkedOut
      : undefined;
  if (other === opened.otherBranch) return;
  opened.otherBranch = other;
  opened.news.push(
    `This conversation is about the branch ${destination.branch}. The checkout is now on ${checkedOut}.`,
  );
}

/** The prompt for a session: what it still lacks and what was attached, and then the user's words. */
export function assemble(
  going: Part[],
  rules: Rule[],
  opened: Opened,
  verbatim = false,
): { blocks: Block[]; isCommand: boolean } {
  const isText = ({ block }: Part) => !verbatim && block?.text !== undefined;
  const others = going.filter((part) => !isText(part)).map(({ block }) => block as Block);
  const texts = going.filter(isText);
  const attached = textsOf(texts.filter(({ kind }) => kind !== "typed" && kind !== "rules"));
  const words = [...toBlocks([wordsOf(texts)]), ...others];
  if (COMMAND.test(words[0]?.text ?? ""))
    return { blocks: [...words, ...toBlocks(attached)], isCommand: true };

  const allRules = [
    ...rules.map(({ text }) => text),
    ...textsOf(texts.filter(({ kind }) => kind === "rules")),
  ];
  const lacking = allRules.filter((rule) => !opened.heard.some((text) => text.includes(rule.trim())));
  opened.heard.push(...lacking);
  const context = withAttachments(
    [opened.transcript ?? [], opened.news.splice(0), lacking, attached].flat(),
    "",
  );
  return { blocks: [...toBlocks([context]), ...words], isCommand: false };
}

/** Makes up for a stopped message that the agent has dropped. `before` is the session as it was until then. */
export function remindOf(going: Part[], opened: Opened, before: Pick<Opened, "heard" | "news">): void {
  const message = textsOf(going.filter(({ kind }) => kind !== "rules")).join("\n\n");
  opened.heard = before.heard;
  opened.news = [...before.news, `The user sent this earlier, and stopped your answer to it:\n${message}`];
}

function wordsOf(parts: Part[]): string {
  return textsOf(parts.filter(({ kind }) => kind === "typed")).join("\n\n");
}

function textsOf(parts: Part[]): string[] {
  return parts.flatMap(({ block }) => block?.text ?? []);
}

function toBlocks(texts: string[]): Block[] {
  return texts.filter((text) => text !== "").map((text) => ({ type: "text", text }));
}
