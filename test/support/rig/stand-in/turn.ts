const MAX_TEXT = 65_536;
const MAX_PARTS = 1000;

interface Part {
  type: string;
  text?: string;
  image_url?: { url: string };
}

export interface ChatBody {
  stream?: boolean;
  messages?: { role: string; content: string | Part[] }[];
}

/** As much of a request as reaches the agent. */
export interface Turn {
  system: string;
  text: string;
  images: string[];
}

export function readTurn({ messages = [] }: ChatBody): Turn {
  const last = messages.findLast(({ role }) => role === "user" || role === "assistant");
  const parts = partsOf(last?.content ?? "").slice(0, MAX_PARTS);
  const system = messages.filter(({ role }) => role === "system");
  return {
    system: system.map(({ content }) => cut(textsOf(partsOf(content)).join("\n"))).join("\n"),
    text: textsOf(parts).map(cut).join("\n"),
    images: parts.flatMap(({ image_url }) => image_url?.url ?? []),
  };
}

export function hasUnsupportedPart({ messages = [] }: ChatBody): boolean {
  return messages.some(({ content }) =>
    partsOf(content).some(({ type }) => type !== "text" && type !== "image_url"),
  );
}

function partsOf(content: string | Part[] | undefined): Part[] {
  return Array.isArray(content) ? content : [{ type: "text", text: content }];
}

function textsOf(parts: Part[]): string[] {
  return parts.flatMap(({ text }) => text || []);
}

function cut(text: string): string {
  return text.length <= MAX_TEXT ? text : [...text].slice(0, MAX_TEXT).join("");
}
