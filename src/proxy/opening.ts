import { existsSync } from "node:fs";
import type { Profile } from "../backends/acp/agents";
import type { Details } from "../backends/acp/details";
import { load } from "../backends/acp/load";
import type { AgentProcess } from "../backends/acp/process";
import type { Params, SessionState, Update } from "../backends/acp/protocol";
import type { Entry } from "../backends/backend";
import { transcript } from "../conversations/transcript";
import type { AgentTarget } from "./target";

/** An earlier session that a conversation goes on from. */
export interface Source extends Details {
  sessionId: string;
  /** Set if the session is other work's, and must be left as it is. */
  copy?: "fork" | "transcript";
  /** The id that the user knows it by, if the chat should say that it goes along. */
  from?: string;
  /** It may never have had a turn, and so is no loss. */
  pending?: boolean;
}

/** One of the agent's sessions, ready for a prompt. */
export interface Opened {
  sessionId: string;
  cwd: string;
  /** Absent for a blank session, which only shows the agent's options. */
  to?: AgentTarget;
  /** The session that the registry named for `to`, when it was last read or written. */
  recorded?: string;
  /** Whether the agent is known to have stored it. */
  stored: boolean;
  /** When its last turn ended, in Unix seconds. Whole minutes spare the registry a write for each turn. */
  usedAt?: number;
  /** That of the session that it replaces, until a message has taken it along. */
  transcript?: string;
  /** What the agent must hear of its surroundings with the next message. */
  news: string[];
  /** The other branch that the agent knows to be checked out, in a pinned chat. */
  otherBranch?: string;
  /** What the user's side has said in it, which shows the rules that it has had. */
  heard: string[];
}

export interface Opening {
  agent: AgentProcess;
  profile: Profile;
  /** Those of the client's `session/new`, such as its MCP servers. */
  params: Params;
  /** Called before a session is loaded. `exclusive` asks for its lease. */
  reserve(sessionId: string, exclusive: boolean): Promise<void>;
  notice(level: "info" | "warn", text: string): void;
  onReplay?(update: Update): void;
}

interface Result {
  opened: Opened;
  state: SessionState;
  entries: Entry[];
}

/** Opens `source` if it can work in `to`; else a new session with its transcript; else just a new one. */
export async function openSession(opening: Opening, to: AgentTarget, source?: Source): Promise<Result> {
  if (!source) return create(opening, to.cwd);
  const { agent, profile, params, reserve, notice, onReplay } = opening;
  const oldCwd = source.cwd !== undefined && existsSync(source.cwd) ? source.cwd : undefined;
  const cwd = (source.root === to.root && oldCwd) || to.cwd;
  const comes = cwd === source.cwd || profile.moves === true;

  let { sessionId } = source;
  let own = comes && !source.copy;
  await reserve(sessionId, own || !profile.readsSafely);
  if (source.copy === "fork" && comes && profile.can.fork) {
    const fork = { method: "session/fork", params: { ...params, sessionId, cwd } };
    const child = (await agent.request<SessionState>(fork)).result?.sessionId;
    if (child) {
      [sessionId, own] = [child, true];
      await reserve(child, true);
    }
  }

  const loaded = await load(
    agent,
    profile,
    { ...params, sessionId, cwd: own ? cwd : (oldCwd ?? cwd) },
    onReplay,
  );
  if (!loaded) {
    const lost = `${profile.label} no longer has the session of ${to.claim.id} (${sessionId})`;
    if (!source.pending) notice("warn", `${lost}, so this is a new one.`);
    return create(opening, to.cwd);
  }
  const { entries, state } = loaded;
  if (!own) {
    if (!comes && !source.from)
      notice("info", `${profile.label} cannot move a session, so a new one gets its transcript.`);
    const carried = await transcript(entries, source.from ?? sessionId);
    if (carried && source.from) notice("info", carried.note);
    const { opened, state } = await create(opening, cwd);
    return { opened: { ...opened, transcript: carried?.text }, state, entries };
  }
  const moved = source.cwd !== undefined && source.cwd !== cwd;
  const news = moved ? [`The working directory is now ${cwd}. It was ${source.cwd} until now.`] : [];
  const heard = entries.flatMap((entry) => (entry.role === "user" ? entry.text : []));
  return { opened: { sessionId, cwd, stored: true, news, heard }, state, entries };
}

export async function create(
  { agent, params }: Pick<Opening, "agent" | "params">,
  cwd: string,
): Promise<Result> {
  const { sessionId = "", ...state } = await agent.call<SessionState>("session/new", { ...params, cwd });
  return { opened: { sessionId, cwd, stored: false, news: [], heard: [] }, state, entries: [] };
}
