import { hash } from "./hash";
import { keyOf, type Work } from "./work";

const MAX_LENGTH = 128;
const SUFFIX_DIGITS = 8;

export function sanitise(text: string): string {
  return text.replace(/[^A-Za-z0-9._-]/gu, "-").replace(/\.{2,}/g, (dots) => "-".repeat(dots.length));
}

export function plainId(work: Work): string {
  return sanitise(spelledOut(work));
}

/** Why the plain id cannot stand for this work, whoever else wants it. */
export function flawOf(work: Work): "non_ascii" | "too_long" | undefined {
  const name = spelledOut(work);
  if (/\P{ASCII}/u.test(name)) return "non_ascii";
  return name.length > MAX_LENGTH ? "too_long" : undefined;
}

/** The ids that work may have, in an order that every machine computes alike. */
export function* candidates(work: Work, suffixedOnly: boolean): Generator<string, never> {
  const plain = plainId(work);
  if (!suffixedOnly && !flawOf(work)) yield plain;
  const readable = plain.slice(0, MAX_LENGTH - SUFFIX_DIGITS - 1);
  for (let round = 0; ; round++) yield `${readable}-${hash(`${keyOf(work)}${round}`, SUFFIX_DIGITS)}`;
}

function spelledOut({ prefix, repoName, partName }: Work): string {
  return [prefix, repoName || "root", partName].filter((name) => name !== undefined).join("-");
}
