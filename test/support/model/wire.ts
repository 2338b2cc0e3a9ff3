export interface Message {
  role: "user" | "assistant" | "tool";
  text: string;
  /** The URL of each image. */
  images: string[];
}

/** What the model was shown in one request. */
export interface Shown {
  system: string;
  messages: Message[];
}

export interface Prompt extends Shown {
  /** The names of the tools on offer. */
  tools: string[];
  streamed: boolean;
}

export interface ToolCall {
  id: string;
  name: string;
  input: object;
}

export interface Reply {
  id: string;
  thought?: string;
  /** The answer's text, piece by piece, at the pace that was asked for. */
  pieces: AsyncIterable<string>;
  call?: ToolCall;
}

/** One server-sent event. Data that is not a string is sent as JSON. */
export interface Frame {
  event?: string;
  data: object | string;
}

/** One provider's request and reply format. */
export interface Wire<Body = never> {
  accepts(path: string): boolean;
  read(body: Body, path: string): Prompt;
  whole(reply: Reply, text: string): object;
  stream(reply: Reply): AsyncIterable<Frame>;
}
