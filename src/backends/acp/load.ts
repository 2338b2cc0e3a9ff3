import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../../errors";
import type { Entry } from "../backend";
import type { Profile } from "./agents";
import { AgentError, type AgentProcess } from "./process";
import { AUTH_REQUIRED, type Message, type Params, type SessionState, type Update } from "./protocol";
import { Replay } from "./replay";

/** Codex keeps its lock for a moment after its process has ended. */
const LOCK_ATTEMPTS = 10;
const MAX_PAGES = 50;

export interface Loaded {
  state: SessionState;
  entries: Entry[];
}

/**
 * Loads a session, and gives nothing if the agent has lost it. No error code means that, and Hermes even
 * answers with success, so the sign is an empty replay. It fails if the session exists and cannot be had.
 */
export async function load(
  agent: AgentProcess,
  { label, can }: Pick<Profile, "label" | "can">,
  params: Params,
  onUpdate?: (update: Update) => void,
): Promise<Loaded | undefined> {
  const replay = new Replay();
  const listen = ({ params: { sessionId, update } = {} }: Message) => {
    if (!update || sessionId !== params.sessionId) return;
    replay.add(update);
    onUpdate?.(update);
  };
  agent.on("message", listen);
  const reply = await loadWhenUnlocked(agent, params);
  agent.off("message", listen);

  const { result, error } = reply;
  if (!error) return replay.entries.length > 0 ? { state: result ?? {}, entries: replay.entries } : undefined;
  if (agent.ended || error.code === AUTH_REQUIRED) throw new AgentError(error);
  const session = `${label}'s session ${params.sessionId}`;
  if (isLocked(reply)) throw new Failure("agent", `Another program has ${session} open. Close it there.`);
  if (replay.entries.length === 0 && !(can.list && (await isListed(agent, params)))) return undefined;
  const cure = "Close any other program that has it open, or use `:SessionId new`.";
  throw new Failure("agent", `${session} would not open (${error.message}). ${cure}`);
}

async function loadWhenUnlocked(agent: AgentProcess, params: Params): Promise<Message<SessionState>> {
  for (let attempt = 1; ; attempt++) {
    const reply = await agent.request<SessionState>({ method: "session/load", params });
    if (!isLocked(reply) || attempt === LOCK_ATTEMPTS) return reply;
    await sleep(100);
  }
}

function isLocked({ error }: Message): boolean {
  return error?.data?.reason === "thread_active_writer";
}

/** It asks for every folder's sessions, because a session can be listed under one that it has left. */
async function isListed(agent: AgentProcess, { sessionId }: Params): Promise<boolean> {
  let cursor: string | undefined;
  for (let page = 0; page < MAX_PAGES; page++) {
    const { sessions = [], nextCursor } = await agent.call<{ sessions?: Params[]; nextCursor?: string }>(
      "session/list",
      { cursor },
    );
    if (sessions.some((session) => session.sessionId === sessionId)) return true;
    if (!nextCursor) break;
    cursor = nextCursor;
  }
  return false;
}
