import type { Prompt } from "../backends/backend";
import { withAttachments } from "../conversations/attachments";
import type { Destination } from "../conversations/destination";
import type { Item } from "./items";

/** CodeCompanion's own prompt names the directory that the chat began in, which may be another repository. */
const STARTING_DIRECTORY = /[^.\n]*current working directory is [^\n]*\n?/g;

export interface Parts {
  items: (Item & { text: string })[];
  rules: string[];
  /** Another conversation's transcript. */
  carried?: string;
}

/** The user's own words. A prompt from the library can have example answers between its questions. */
export function wordsOf({ items }: Parts): string {
  return items
    .filter(({ kind, text }) => (kind === "typed" || kind === "answer") && text.trim() !== "")
    .map(({ kind, text }) => (kind === "answer" ? `Assistant: ${text}` : text))
    .join("\n\n");
}

/** `checkedOut` is the branch of the destination's checkout, or null if that is on none. */
export function toPrompt(parts: Parts, destination: Destination, checkedOut?: string | null): Prompt {
  const ofKind = (...kinds: Item["kind"][]) => parts.items.filter(({ kind }) => kinds.includes(kind));
  const attachments = ofKind("attachment", "update").map(({ text }) => text);
  return {
    system: [
      ...ofKind("system").map(({ text }) => text.replace(STARTING_DIRECTORY, "")),
      ...parts.rules,
      ...ofKind("rules").map(({ text }) => text),
      describeLocation(destination, checkedOut),
    ],
    text: withAttachments(parts.carried ? [parts.carried, ...attachments] : attachments, wordsOf(parts)),
    images: ofKind("image").map(({ mimetype, text }) => `data:${mimetype};base64,${text}`),
  };
}

function describeLocation({ repo, root, branch }: Destination, checkedOut?: string | null): string {
  const lines = [
    "The user is writing from Neovim, which renders Markdown. Use it, with code fences for code.",
  ];
  if (repo) lines.push(`Repository: ${repo}`);
  if (root) lines.push(`Root: ${root}`);
  if (branch) lines.push(`Branch: ${branch}`);
  if (branch && checkedOut !== undefined && checkedOut !== branch) {
    lines.push(
      `This conversation is about that branch, but the root now has ${checkedOut ?? "a detached HEAD"} checked out.`,
    );
  }
  if (root) {
    lines.push(
      "Your shell does not start in this repository, whatever directory is named above. Work in the root: give it as the working directory of each command, and use absolute paths for files.",
    );
  }
  return lines.join("\n");
}
