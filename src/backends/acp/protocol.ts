/** The parts of ACP that we read. Every other field is passed on as it came. */

export type RequestId = string | number | null;

export interface Message<Result = unknown> {
  id?: RequestId;
  method?: string;
  params?: Params;
  result?: Result;
  error?: RpcError;
}

export interface RpcError {
  code: number;
  message: string;
  data?: { reason?: string };
}

export interface Params {
  sessionId?: string;
  cwd?: string;
  prompt?: Block[];
  update?: Update;
  toolCall?: Update;
  requestId?: RequestId;
  [other: string]: unknown;
}

export interface Block {
  type: string;
  text?: string;
  uri?: string;
  resource?: { uri?: string; text?: string };
  _meta?: Record<string, unknown>;
}

export interface Update {
  sessionUpdate: string;
  messageId?: string;
  /** A message's one block, or a tool's results. */
  content?: Block | { content?: Block }[];
  toolCallId?: string;
  name?: string;
  title?: string;
  status?: string;
  rawInput?: { command?: unknown };
  rawOutput?: unknown;
  configOptions?: ConfigOption[];
  currentModeId?: string;
  _meta?: { terminal_output_delta?: { data?: string } };
}

export interface ConfigOption {
  id: string;
  category?: string;
  currentValue: string | boolean;
}

/** What `session/new` and `session/load` answer. */
export interface SessionState {
  sessionId?: string;
  configOptions?: ConfigOption[];
  modes?: { currentModeId: string };
  models?: { currentModelId: string };
}

/** What `initialize` answers. */
export interface Introduction {
  agentInfo?: { name?: string };
  agentCapabilities?: {
    loadSession?: boolean;
    sessionCapabilities?: Partial<Record<"list" | "close" | "fork", object | null>>;
  };
  authMethods?: { id: string }[];
}

export const PARSE_ERROR = -32700;
export const AUTH_REQUIRED = -32000;
/** The code of all our own errors, because CodeCompanion shows any other as a raw table. */
export const INTERNAL_ERROR = -32603;
