import type { Entry, ToolCall } from "../backend";
import type { Block, Update } from "./protocol";

const ROLES: Record<string, "user" | "agent"> = { user_message_chunk: "user", agent_message_chunk: "agent" };

/** Agents replay these notes of their own as the user's words. */
const NOTE = /^(<session_context>|\[Function Response: |<turn_aborted>)/;
const INTERRUPTED = /^\[Request interrupted by user[^\]]*\]$/;

/** Gathers `session/update` notifications into the steps of a conversation. */
export class Replay {
  readonly entries: Entry[] = [];
  private readonly calls = new Map<string, ToolCall>();
  private messageId?: string;

  add(update: Update): void {
    const role = ROLES[update.sessionUpdate];
    if (role) this.speak(role, textOf(update.content as Block), update.messageId);
    else if (update.toolCallId) this.useTool(update.toolCallId, update);
  }

  private speak(role: "user" | "agent", text: string, messageId?: string): void {
    const last = this.entries.at(-1);
    if (text === "" || (role === "user" && NOTE.test(text))) return;
    if (role === "user" && INTERRUPTED.test(text)) {
      if (last && last.role !== "tool") last.cutOff = true;
      return;
    }
    // An agent that names no messages replays each of the user's in one piece.
    const continues = messageId === this.messageId && (messageId !== undefined || role === "agent");
    if (last?.role === role && continues) last.text += text;
    else this.entries.push({ role, text });
    this.messageId = messageId;
  }

  private useTool(id: string, { name, title, status, rawInput, rawOutput, content, _meta }: Update): void {
    let call = this.calls.get(id);
    if (!call) {
      call = { role: "tool", id, name: name ?? title ?? "tool", input: title ?? "", output: "" };
      this.calls.set(id, call);
      this.entries.push(call);
    }
    if (typeof rawInput?.command === "string") call.input = rawInput.command;
    else if (rawInput) call.input = JSON.stringify(rawInput);
    else if (title) call.input = title;

    call.output += _meta?.terminal_output_delta?.data ?? "";
    // Until a call ends, its content describes it.
    if (status !== "completed" && status !== "failed") return;
    call.outcome = status;
    const results = Array.isArray(content) ? content.map((item) => textOf(item.content)) : [];
    call.output ||= typeof rawOutput === "string" ? rawOutput : results.filter(Boolean).join("\n");
  }
}

function textOf(block?: Block): string {
  if (!block) return "";
  return block.text ?? `[${block.uri ?? block.resource?.uri ?? block.type}]`;
}
