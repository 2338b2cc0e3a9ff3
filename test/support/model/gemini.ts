import type { Message, Wire } from "./wire";

interface Content {
  role?: string;
  parts: { text?: string; functionResponse?: { response: object } }[];
}

interface Body {
  systemInstruction?: Content;
  tools?: { functionDeclarations?: { name: string }[] }[];
  contents: Content[];
}

const usageMetadata = { promptTokenCount: 100, candidatesTokenCount: 10, totalTokenCount: 110 };

/** Google's generateContent. */
export const gemini: Wire<Body> = {
  accepts: (path) => /:(streamG|g)enerateContent$/.test(path),

  read: ({ systemInstruction, contents, tools = [] }, path) => ({
    system: textOf(systemInstruction),
    messages: contents.map(toMessage),
    tools: tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations.map(({ name }) => name)),
    streamed: path.includes(":stream"),
  }),

  whole: (_, text) => chunk({ text }, "STOP"),

  async *stream({ pieces, call }) {
    for await (const text of pieces) yield { data: chunk({ text }) };
    yield {
      data: chunk(call ? { functionCall: { name: call.name, args: call.input } } : { text: "" }, "STOP"),
    };
  },
};

function toMessage(content: Content): Message {
  const result = content.parts.at(-1)?.functionResponse;
  if (result) return { role: "tool", text: JSON.stringify(result.response), images: [] };
  return { role: content.role === "model" ? "assistant" : "user", text: textOf(content), images: [] };
}

function textOf(content?: Content): string {
  return content?.parts.flatMap(({ text }) => text ?? []).join("\n") ?? "";
}

function chunk(part: object, finishReason?: string): object {
  return {
    candidates: [{ index: 0, content: { role: "model", parts: [part] }, finishReason }],
    usageMetadata,
  };
}
