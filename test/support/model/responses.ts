import type { Message, Reply, Wire } from "./wire";

type Content = string | { text?: string }[];

interface Body {
  stream?: boolean;
  instructions?: string;
  tools?: { name?: string; type: string }[];
  input: { type?: string; role?: string; content?: Content; output?: Content }[];
}

const usage = { input_tokens: 100, output_tokens: 10, total_tokens: 110 };

/** OpenAI's Responses. */
export const responses: Wire<Body> = {
  accepts: (path) => path.endsWith("/responses"),

  read({ instructions = "", input, tools = [], stream = false }) {
    const all = input.map(({ type, role, content, output }) => ({
      role: type === "function_call_output" ? "tool" : role,
      text: textOf(output ?? content),
      images: [] as string[],
    }));
    return {
      system: [instructions, ...all.filter(({ role }) => role === "developer").map(({ text }) => text)].join(
        "\n",
      ),
      messages: all.filter(({ role }) => role && role !== "developer") as Message[],
      tools: tools.map(({ name, type }) => name ?? type),
      streamed: stream,
    };
  },

  whole: (reply, text) => ({ id: reply.id, output: [messageOf(reply, text)], usage }),

  async *stream(reply) {
    const frame = (type: string, more: object) => ({ event: type, data: { type, ...more } });
    const { id, call } = reply;
    let text = "";
    yield frame("response.created", { response: { id } });
    for await (const delta of reply.pieces) {
      if (text === "") yield frame("response.output_item.added", { item: messageOf(reply, "") });
      text += delta;
      yield frame("response.output_text.delta", { item_id: `msg_${id}`, delta });
    }
    if (text !== "") yield frame("response.output_item.done", { item: messageOf(reply, text) });
    if (call) {
      const item = { type: "function_call", call_id: call.id, name: call.name };
      yield frame("response.output_item.done", { item: { ...item, arguments: JSON.stringify(call.input) } });
    }
    yield frame("response.completed", { response: { id, usage } });
  },
};

function messageOf({ id }: Reply, text: string): object {
  const content = text === "" ? [] : [{ type: "output_text", text }];
  return { type: "message", role: "assistant", id: `msg_${id}`, content };
}

function textOf(content: Content = ""): string {
  return Array.isArray(content) ? content.map(({ text }) => text).join("\n") : content;
}
