const OPEN = "<attached-context>";
const CLOSE = "</attached-context>";
const LEADING_TRANSCRIPT = /^<carried-conversation .*\n[\s\S]*?\n<\/carried-conversation>/;

/** One message with everything in it, marked so that the user's words can be told apart later. */
export function withAttachments(attachments: string[], words: string): string {
  return attachments.length === 0 ? words : `${OPEN}\n${attachments.join("\n\n")}\n${CLOSE}\n\n${words}`;
}

/** Separates a stored message into what the user typed and what was attached. */
export function splitAttachments(text: string): { words: string; attached?: string } {
  const end = text.startsWith(OPEN) ? text.lastIndexOf(CLOSE) : -1;
  if (end >= 0)
    return { words: text.slice(end + CLOSE.length).trim(), attached: text.slice(OPEN.length, end).trim() };
  const attached = LEADING_TRANSCRIPT.exec(text)?.[0];
  return { words: text.slice(attached?.length).trim(), attached };
}
