import type { Message, Reply, Wire } from "./wire";

type Content = string | { type: string; text?: string; content?: Content }[];

interface Body {
  stream?: boolean;
  system?: Content;
  tools?: { name: string }[];
  messages: { role: string; content: Content }[];
}

const usage = { input_tokens: 100, output_tokens: 10 };

/** Anthropic's Messages. */
export const anthropic: Wire<Body> = {
  accepts: (path) => path.endsWith("/v1/messages"),

  read: ({ system, messages, tools = [], stream = false }) => ({
    system: [system, ...messages.filter(isSystem).map(({ content }) => content)].map(textOf).join("\n"),
    messages: messages.filter((message) => !isSystem(message)).map(toMessage),
    tools: tools.map(({ name }) => name),
    streamed: stream,
  }),

  whole: (reply, text) => ({
    ...envelope(reply),
    content: [{ type: "text", text }],
    stop_reason: "end_turn",
  }),

  async *stream(reply) {
    const frame = (type: string, more: object = {}) => ({ event: type, data: { type, ...more } });
    const { call } = reply;
    yield frame("message_start", { message: { ...envelope(reply), content: [] } });
    yield frame("content_block_start", { index: 0, content_block: { type: "text", text: "" } });
    for await (const text of reply.pieces)
      yield frame("content_block_delta", { index: 0, delta: { type: "text_delta", text } });
    yield frame("content_block_stop", { index: 0 });
    if (call) {
      const delta = { type: "input_json_delta", partial_json: JSON.stringify(call.input) };
      yield frame("content_block_start", {
        index: 1,
        content_block: { type: "tool_use", ...call, input: {} },
      });
      yield frame("content_block_delta", { index: 1, delta });
      yield frame("content_block_stop", { index: 1 });
    }
    yield frame("message_delta", { delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage });
    yield frame("message_stop");
  },
};

function isSystem({ role }: { role: string }): boolean {
  return role === "system";
}

function toMessage({ role, content }: Body["messages"][number]): Message {
  // A stopped command's result and the user's next words come in one message.
  const last = Array.isArray(content)
    ? content.findLast(({ text }) => !text?.startsWith("<system"))
    : undefined;
  if (last?.type === "tool_result") return { role: "tool", text: textOf(last.content), images: [] };
  return { role: role as Message["role"], text: textOf(content), images: [] };
}

function textOf(content: Content = ""): string {
  return typeof content === "string" ? content : content.flatMap(({ text }) => text ?? []).join("\n");
}

function envelope({ id }: Reply): object {
  return { id: `msg_${id}`, type: "message", role: "assistant", model: "scripted", usage };
}
