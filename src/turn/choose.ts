import { basename } from "node:path";
import { inline, shownLabel } from "../conversations/markdown";
import { Failure } from "../errors";
import type { Item } from "./items";
import type { Memory } from "./memory";

const ASKED = "asked ";

export interface Situation {
  /** The conversation's id, and its key in the memory. */
  id: string;
  key: string;
  /** The entries of the Context block. */
  listed: string[];
  /** For each item from another repository, that repository's name. */
  foreign: Map<Item, string>;
}

export interface Choice {
  going: Item[];
  /** The entries to take off the Context block, because the conversation lacks them. */
  unlisted: string[];
  notes: string[];
}

/** Decides what goes in a turn, and notes that in `memory`. It throws if the turn should not go. */
export function choose(items: Item[], situation: Situation, memory: Memory): Choice {
  const { id, key, listed, foreign } = situation;
  const has = (label?: string) => label !== undefined && memory.holders[label]?.includes(key) === true;
  // Two repositories' files can have one label, so the user's consent is to the file itself.
  const asked = (each: Item) => `${ASKED}${key} ${each.origins}`;
  const allowed = (each: Item) => `allowed ${key} ${each.origins}`;
  const mayGo = (each: Item) =>
    !foreign.has(each) || memory.heard.includes(asked(each)) || memory.heard.includes(allowed(each));
  const going = items.filter((each) => {
    const wasSent = each.label !== undefined && each.label in memory.holders;
    return goes(each, {
      wasSent,
      isHeld: has(each.label),
      mayGo: mayGo(each),
      isListed: listed.includes(each.label ?? ""),
    });
  });

  if (going.some(({ kind }) => kind === "document")) {
    throw new Failure(
      "refused",
      "Hermes takes no documents, only text and images. Remove it from the context.",
    );
  }
  const surprises = going.filter((each) => !mayGo(each));
  if (surprises.length > 0) {
    memory.heard.push(...surprises.map(asked));
    const facts = new Set(
      surprises.map((each) => `${inline(nameOf(each))} belongs to ${inline(foreign.get(each) ?? "")}`),
    );
    const cure = "Remove it, or send again to include it.";
    throw new Failure("refused", `${[...facts].join(", ")}, and this message goes to ${inline(id)}. ${cure}`);
  }

  // Sending again overrules one refusal. Only a listed file that was sent stays allowed, for its later changes.
  const lasting = going.filter((each) => foreign.has(each) && each.label !== undefined).map(allowed);
  const heard = new Set([...memory.heard.filter((entry) => !entry.startsWith(ASKED)), ...lasting]);
  memory.heard.splice(0, memory.heard.length, ...heard);

  for (const { label } of going) {
    if (label !== undefined && !has(label)) memory.holders[label] = [...(memory.holders[label] ?? []), key];
  }
  const unlisted = listed.filter((label) => label in memory.holders && !has(label));
  for (const label of unlisted) delete memory.holders[label];
  const names = unlisted.map(shownLabel);
  const notes =
    unlisted.length > 0
      ? [`This conversation does not have ${names.join(", ")}, which is now off the Context list.`]
      : [];
  return { going, unlisted, notes };
}

/** What comes by itself is held back where it does not belong. What the user attached goes, or is asked about. */
function goes(each: Item, facts: Record<"wasSent" | "isHeld" | "mayGo" | "isListed", boolean>): boolean {
  const { wasSent, isHeld, mayGo, isListed } = facts;
  // Hermes keeps neither the system text nor an image past its turn.
  if (each.kind === "system" || each.kind === "rules") return mayGo || !(wasSent || each.answered);
  if (each.kind === "image" && (each.delivered || each.answered)) return isHeld && isListed && mayGo;
  if (each.answered) return false;
  if (each.kind === "update") return mayGo && (isHeld || !wasSent);
  return mayGo || !(each.synced && wasSent);
}

function nameOf({ origins, label }: Item): string {
  return origins[0] ? basename(origins[0]) : (label ?? "An attachment");
}
