import type { Message, Reply, Wire } from "./wire";

type Content = string | null | { text?: string; image_url?: { url: string } }[];

interface Body {
  stream?: boolean;
  tools?: { function: { name: string } }[];
  messages: { role: string; content?: Content }[];
}

const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };

/** OpenAI's chat completions. */
export const chatCompletions: Wire<Body> = {
  accepts: (path) => path.endsWith("/chat/completions"),

  read({ messages, tools = [], stream = false }) {
    const all = messages.map(({ role, content }) => ({ role, ...flatten(content) }));
    const isSystem = ({ role }: { role: string }) => role === "system" || role === "developer";
    return {
      system: all
        .filter(isSystem)
        .map(({ text }) => text)
        .join("\n"),
      messages: all.filter((message) => !isSystem(message)) as Message[],
      tools: tools.map((tool) => tool.function.name),
      streamed: stream,
    };
  },

  whole(reply, content) {
    const message = { role: "assistant", content, reasoning_content: reply.thought, ...toolCalls(reply) };
    return { ...envelope(reply, "chat.completion", { message, finish_reason: finishReason(reply) }), usage };
  },

  async *stream(reply) {
    const chunk = (delta: object, finish_reason: string | null = null) =>
      envelope(reply, "chat.completion.chunk", { delta, finish_reason });
    yield { data: chunk({ role: "assistant", reasoning_content: reply.thought }) };
    for await (const content of reply.pieces) yield { data: chunk({ content }) };
    if (reply.call) yield { data: chunk(toolCalls(reply)) };
    yield { data: { ...chunk({}, finishReason(reply)), usage } };
    yield { data: "[DONE]" };
  },
};

function flatten(content: Content = null): Omit<Message, "role"> {
  if (!Array.isArray(content)) return { text: content ?? "", images: [] };
  return {
    text: content.flatMap(({ text }) => text ?? []).join("\n"),
    images: content.flatMap(({ image_url }) => image_url?.url ?? []),
  };
}

function envelope({ id }: Reply, object: string, choice: object): object {
  return { id, object, created: 1, model: "scripted", choices: [{ index: 0, ...choice }] };
}

function toolCalls({ call }: Reply): object {
  if (!call) return {};
  const invocation = { name: call.name, arguments: JSON.stringify(call.input) };
  return { tool_calls: [{ index: 0, id: call.id, type: "function", function: invocation }] };
}

function finishReason({ call }: Reply): string {
  return call ? "tool_calls" : "stop";
}
