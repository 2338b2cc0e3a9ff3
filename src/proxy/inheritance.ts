/** The two ways in which an empty conversation comes to go on from another by itself. */
import type { Update } from "../backends/acp/protocol";
import { madeBranch } from "../turn/made-branch";
import type { Opened, Source } from "./opening";
import type { Records } from "./records";
import { type AgentTarget, agentTargetOf, type Place } from "./target";

/** How much of each tool call is searched for a branch's name, and how many calls. */
const MAX_COMMAND = 4000;
const MAX_COMMANDS = 1000;

/** What one turn's tools were asked to do. */
export class Commands {
  /** Unix seconds. */
  readonly began = Math.floor(Date.now() / 1000);
  private readonly texts: string[] = [];

  get isEmpty(): boolean {
    return this.texts.length === 0;
  }

  readonly add = ({ title, rawInput }: Update): void => {
    if (title || rawInput) this.texts.push(JSON.stringify([title, rawInput]).slice(0, MAX_COMMAND));
    if (this.texts.length > MAX_COMMANDS) this.texts.shift();
  };

  /** A branch that they made takes the conversation along, or the agent would forget its plan. Gives that branch. */
  async lendToNewBranch(opened: Opened, place: Place, records: Records): Promise<AgentTarget | undefined> {
    if (!opened.to || this.isEmpty) return undefined;
    // A pinned chat stays where it is, and the new branch's own chat goes on from it.
    const to = await agentTargetOf(place.pin ? { query: { ...place.query, cwd: opened.to.cwd } } : place);
    if (records.bindingOf(to) || !(await madeBranch(opened.to, to, this.texts, this.began))) return undefined;
    records.lend(opened, to);
    return to;
  }
}

/** With the option `carry`, the session that had the chat's last message. */
export function carriedFrom(
  last: Opened | undefined,
  { destination, claim }: AgentTarget,
): Source | undefined {
  if (!last?.to || last.to.destination.repo_key !== destination.repo_key) return undefined;
  // The branch has lost that session to `:SessionId new` or to an adoption, and the user wants none of it here.
  if (last.to.claim.work.part === claim.work.part || claim.reason === "renewed") return undefined;
  const { sessionId, cwd } = last;
  return { sessionId, cwd, copy: "transcript", from: last.to.claim.id, pending: true };
}
