import type { Gateway, Prompt, Reservation } from "../backends/backend";
import type { Destination, Target } from "../conversations/destination";
import { inline } from "../conversations/markdown";
import { CARRIED_LABEL, hasTranscript, type Transcript, transcript } from "../conversations/transcript";
import { Failure } from "../errors";
import { bindingOn } from "../registry/bindings";
import { describe } from "../registry/describe";
import { choose } from "./choose";
import { type Item, repeatedQuestion, settle } from "./items";
import { excerptOf, hasHeard, type Memory } from "./memory";
import { otherRepository } from "./ownership";
import { toPrompt, wordsOf } from "./prompt";
import { checkoutOf, notesOnRules, reloadFrom } from "./rules";
import { hasSaid } from "./stored";
import type { Editor, Submission } from "./submission";

/** In the first releases of CodeCompanion 19, `/compact` types its summary into the chat. */
const TYPED_SUMMARY = "Below is a summary of a conversation";

export interface Plan {
  prompt: Prompt;
  destination: Destination;
  excerpt: string;
  unlisted: string[];
  notes: string[];
}

export interface Context {
  submission: Submission;
  editor: Editor;
  gateway: Gateway;
  target: Target;
  reservation: Reservation;
}

/** Works out what a turn sends and what the chat says of it. `memory` becomes what it will be after delivery. */
export async function plan(context: Context, items: Item[], memory: Memory): Promise<Plan> {
  const { submission, editor, gateway, target, reservation } = context;
  const destination = { ...target.destination, id: reservation.id };
  const key = `${gateway.address} ${destination.id}`;
  if (reservation.vanished) forgetConversation(memory, key);
  if (repeatedQuestion(submission) && memory.last && memory.last.repo_key !== destination.repo_key) {
    throw new Failure("refused", "There is no question to ask again in this repository.");
  }

  const [here, foreign, hasScreen] = await Promise.all([
    checkoutOf(target, submission.query),
    foreignItems(items, destination, submission.query.prefix),
    hasAnsweredTurns(context, items),
  ]);
  for (const { label, answered } of items) {
    if (answered && label !== undefined) memory.holders[label] ??= hasScreen ? [key] : [];
  }
  const { going, unlisted, notes } = choose(
    items,
    { id: destination.id, key, listed: submission.listed, foreign },
    memory,
  );
  gateway.checkSize(going.reduce((sum, { bytes }) => sum + bytes, 0));

  const keys = going.map((each) => each.key);
  const { texts, rules } = await editor.read(
    keys,
    submission.rules && reloadFrom(submission.rules, target, here),
  );
  const carried = await carriedAlong(context, items, memory);
  const parts = {
    items: going.map((each, index) => ({ ...each, text: texts[index] ?? "" })),
    rules: rules.map(({ text }) => text),
    carried: carried?.text,
  };
  const words = wordsOf(parts);
  const checkedOut = here && (describe(here).branch ?? null);
  const prompt = toPrompt(parts, destination, checkedOut);
  if (prompt.text.trim() === "" && prompt.images.length === 0)
    throw new Failure("refused", "The message is empty.");
  requireIntendedDestination(words, destination, memory);

  const isCarrying = carried !== undefined || hasTranscript(prompt.text);
  const change = isCarrying ? carried?.note : describeChange(context, memory, key, hasScreen);
  const allNotes = [
    change ?? [],
    notes,
    notesOnRules(submission.rules, rules),
    remarks(context, words, memory),
  ].flat();
  memory.last = { ...destination, key, address: gateway.address };
  memory.visited = [...new Set([...memory.visited, key])];
  memory.returned = undefined;
  settle(submission, memory);
  return { prompt, destination, excerpt: excerptOf(words || prompt.text), unlisted, notes: allNotes };
}

function forgetConversation(memory: Memory, key: string): void {
  for (const [label, keys] of Object.entries(memory.holders))
    memory.holders[label] = keys.filter((each) => each !== key);
}

export async function foreignItems(
  items: Item[],
  destination: Destination,
  prefix: string,
): Promise<Map<Item, string>> {
  const foreign = new Map<Item, string>();
  await Promise.all(
    items.map(async (each) => {
      const name = await otherRepository(each.origins, destination, prefix);
      if (name !== undefined) foreign.set(each, name);
    }),
  );
  return foreign;
}

/** Whether the conversation has the turns that the chat got elsewhere. It is undefined if there are none. */
async function hasAnsweredTurns(
  { editor, gateway, reservation }: Context,
  items: Item[],
): Promise<boolean | undefined> {
  const question = items.findLast(({ kind, answered, bytes }) => kind === "typed" && answered && bytes > 0);
  if (!question) return undefined;
  const [text = ""] = (await editor.read([question.key])).texts;
  return hasSaid(gateway, reservation.id, excerptOf(text)).catch(() => false);
}

/** An empty conversation takes along the one whose turn made its branch, or with `carry` the chat's previous one. */
async function carriedAlong(
  context: Context,
  items: Item[],
  { last }: Memory,
): Promise<Transcript | undefined> {
  const { submission, gateway, target, reservation } = context;
  if (items.some(({ label }) => label?.startsWith(CARRIED_LABEL))) return undefined;
  if (reservation.stored?.messages !== 0 || target.claim?.reason === "renewed") return undefined;
  const isSameRepository = last?.address === gateway.address && last.repo_key === target.destination.repo_key;
  const source =
    bindingOn(target.claim, gateway)?.borrows ?? (submission.carry && isSameRepository ? last.id : undefined);
  return source ? transcript(gateway.read(source), source) : undefined;
}

export function requireIntendedDestination(words: string, { id, claim }: Destination, memory: Memory): void {
  const { returned } = memory;
  if (
    !returned?.excerpt ||
    returned.id === id ||
    (claim && returned.claim === claim) ||
    !words.includes(returned.excerpt)
  )
    return;
  if (hasHeard(memory, `${id} ${returned.excerpt}`)) return;
  throw new Failure(
    "refused",
    `This has text that was typed for ${inline(returned.id)}, and the chat now leads to ${inline(id)}. Go back there, or send again to use it here.`,
  );
}

/** Says so if the agent lacks turns that are on the screen. */
function describeChange(
  { gateway, reservation }: Context,
  memory: Memory,
  key: string,
  hasScreen?: boolean,
): string | undefined {
  const id = inline(reservation.id);
  if (reservation.vanished)
    return `${gateway.label} no longer has this branch's conversation, so ${id} begins anew.`;
  if (hasScreen !== false && (!memory.last || memory.last.key === key)) return undefined;
  return memory.visited.includes(key)
    ? `This goes back to ${id}, which has only its own turns of those above.`
    : `This goes to ${id}, which has not seen the turns above.`;
}

function remarks({ submission, gateway, reservation }: Context, words: string, memory: Memory): string[] {
  const once = [...reservation.warnings];
  if (submission.tools.length > 0) {
    once.push(
      `${gateway.label} runs only its own tools, so it cannot use ${submission.tools.map(inline).join(", ")}.`,
    );
  }
  const notes = once.filter((note) => !hasHeard(memory, note));
  if (repeatedQuestion(submission))
    notes.push("Hermes cannot take an answer back, so it gets the question a second time.");
  if (words.startsWith(TYPED_SUMMARY))
    notes.push("Hermes compresses its own history. This summary is only added to it.");
  return notes;
}
