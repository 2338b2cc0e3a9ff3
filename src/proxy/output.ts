import { EventEmitter } from "node:events";
import shared from "../../lua/session-id/shared.json";
import type { AgentProcess } from "../backends/acp/process";
import type { Message, Update } from "../backends/acp/protocol";
import type { Entry } from "../backends/backend";
import { history } from "../conversations/history";
import type { Client } from "./client";
import type { Editor } from "./editor";
import type { Opened } from "./opening";

/** Updates that describe a session, and are no part of its history. */
const DESCRIBES = /^(available_commands|session_info|usage)_update$/;
const SETS = /^(config_option|current_mode)_update$/;

/** All that the client and the editor are told of one session. It emits `tool` for each word of a tool call. */
export class Output extends EventEmitter<{ tool: [Update] }> {
  /** The id that the client knows. */
  sessionId = "";
  /** Set while a stopped turn ends and the client already shows the next. */
  muted = false;
  /** Whether the agent has said anything in this turn. */
  spoke = false;

  private readonly held = new Map<string, Message>();
  private readonly notices: string[] = [];
  private answering = false;
  private approvals = 0;
  private announced?: string;

  constructor(
    private readonly client: Client,
    private readonly label: string,
    private readonly editor?: Editor,
  ) {
    super();
  }

  forward(agent: AgentProcess, message: Message): void {
    const { update, toolCall = update } = message.params ?? {};
    if (toolCall?.toolCallId) this.emit("tool", toolCall);
    if (this.muted && update && !SETS.test(update.sessionUpdate)) return;
    this.spoke ||= update?.sessionUpdate === "agent_message_chunk";
    const asks = message.method === "session/request_permission";
    if (asks) this.countApprovals(1);
    const renamed = { ...message, params: { ...message.params, sessionId: this.sessionId } };
    this.client.forward(agent, renamed, asks ? () => this.countApprovals(-1) : undefined);
  }

  /** While a session opens, its replay must not reach a turn, and the client may not know our id yet. */
  hold(message: Message): void {
    const { sessionId, update } = message.params ?? {};
    if (update && DESCRIBES.test(update.sessionUpdate))
      this.held.set(`${sessionId} ${Object.keys(update)} ${update.sessionUpdate}`, message);
  }

  /** For a client that asked for the history. */
  replay(update: Update): void {
    if (!DESCRIBES.test(update.sessionUpdate) && !SETS.test(update.sessionUpdate)) this.update(update);
  }

  /** Says which conversation is behind the session now. `entries` are given if the client has not seen them. */
  announce(opened: Opened | undefined, entries: Entry[] | undefined, settings: Update[]): void {
    for (const { params } of this.held.values())
      if (params?.update && params.sessionId === opened?.sessionId) this.update(params.update);
    this.held.clear();
    for (const update of settings) this.update(update);

    const id = opened?.to?.claim.id;
    if (this.editor) void this.showHistory(id, entries);
    else if (id && entries && id !== this.announced && (this.announced || entries.length > 0))
      this.notice("info", `Now in ${id}, ${entries.length > 0 ? "which goes on" : "a new conversation"}.`);
    this.announced = id;
  }

  /** A notice goes in the answer. Between turns it goes to the editor, or else waits for the next answer. */
  notice(level: "info" | "warn", text: string): void {
    if (!this.answering && this.editor) void this.editor.tell("notice", { level, text });
    else if (!this.answering) this.notices.push(text);
    else {
      const content = { type: "text", text: `${shared.note_prefix}${text}\n\n` };
      this.update({ sessionUpdate: "agent_message_chunk", content });
    }
  }

  beginTurn(): void {
    this.answering = true;
    this.spoke = false;
    this.approvals = 0;
    for (const text of this.notices.splice(0)) this.notice("info", text);
  }

  endTurn(): void {
    this.answering = false;
    this.muted = false;
  }

  private countApprovals(change: number): void {
    this.approvals = Math.max(0, this.approvals + change);
    if (this.answering) void this.editor?.tell("waiting", { waiting: this.approvals > 0 });
  }

  private async showHistory(claim?: string, entries: Entry[] = []): Promise<void> {
    await this.editor?.tell("history", { claim, blocks: await history(entries, claim ?? "", this.label) });
  }

  private update(update: Update): void {
    this.client.send({ method: "session/update", params: { sessionId: this.sessionId, update } });
  }
}
