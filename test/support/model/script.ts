/**
 * What the model answers. It obeys these words in the last user message:
 *
 *   SAY<<text>>                answers with the text; `\n` starts a line
 *   THINK<<text>>              reasons first
 *   RUN<<command>>             calls the shell tool, then answers "The tool said: …"
 *   SLOW<<n>>                  answers "word1 word2 …", one word every 100 ms
 *   CHUNKS<<count,perSecond>>  the same at another pace; 0 is all at once
 *   FAIL<<status>>             fails with that HTTP status
 *
 * With SLOW or CHUNKS, the text of SAY follows the words. With RUN, it comes before the call.
 * Given no order, it lists the MARK_name words of all user messages: "I know of: a, b."
 */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Message, Prompt, Reply, ToolCall } from "./wire";

/** Each agent's shell tool, and the input that it takes. */
const SHELL_TOOLS: Record<string, (command: string) => object> = {
  terminal: (command) => ({ command }),
  Bash: (command) => ({ command }),
  exec_command: (cmd) => ({ cmd }),
  bash: (command) => ({ command, description: "scripted" }),
  run_shell_command: (command) => ({ command }),
};

/** The HTTP status to fail with, if the turn asks for one. */
export function failureFor(prompt: Prompt): number | undefined {
  const status = order(prompt, "FAIL");
  return status ? Number(status) : undefined;
}

export function replyTo(prompt: Prompt): Reply {
  const command = order(prompt, "RUN");
  const slow = order(prompt, "SLOW");
  const pace = slow ? `${slow},10` : order(prompt, "CHUNKS");
  const [count = 0, perSecond = 0] = pace?.split(",").map(Number) ?? [];
  const said = order(prompt, "SAY")?.replaceAll("\\n", "\n");
  return {
    id: randomUUID(),
    thought: order(prompt, "THINK"),
    pieces: pieces(count, perSecond, said ?? (command || pace ? "" : defaultAnswer(prompt.messages))),
    call: command ? shellCall(prompt.tools, command) : undefined,
  };
}

/** The answer to a request that the agent makes for itself, such as a title or a summary. */
export function replyToErrand(): Reply {
  const id = randomUUID();
  // Hermes refuses a title that another conversation has.
  return { id, pieces: pieces(0, 0, `Scripted summary ${id.slice(0, 8)}`) };
}

/** The last order of its kind wins, since an agent may join an unanswered message to the next. */
function order({ messages }: Prompt, word: string): string | undefined {
  const last = messages.at(-1);
  if (last?.role !== "user") return undefined;
  // The orders in a transcript were obeyed long ago.
  const text = last.text.replace(/<carried-conversation .*<\/carried-conversation>/s, "");
  return [...text.matchAll(new RegExp(`${word}<<(.*?)>>`, "gs"))].at(-1)?.[1];
}

function defaultAnswer(messages: Message[]): string {
  const last = messages.at(-1);
  if (last?.role === "tool") return `The tool said: ${last.text.slice(0, 400)}`;
  const marks = messages
    .filter(({ role }) => role === "user")
    .flatMap(({ text }) => text.match(/(?<=MARK_)\w+/g) ?? []);
  return `I know of: ${marks.join(", ") || "nothing"}.`;
}

function shellCall(tools: string[], command: string): ToolCall {
  const shell = Object.entries(SHELL_TOOLS).find(([name]) => tools.includes(name));
  if (!shell) throw new Error(`No known shell tool among: ${tools.join(", ")}`);
  const [name, input] = shell;
  return { id: `call_${randomUUID().slice(0, 8)}`, name, input: input(command) };
}

async function* pieces(count: number, perSecond: number, ending: string): AsyncIterable<string> {
  const start = performance.now();
  for (let number = 1; number <= count; number++) {
    yield `word${number} `;
    // Timers fire late, so each wait is counted from the start.
    if (perSecond > 0) await sleep(Math.max(0, start + (number * 1000) / perSecond - performance.now()));
  }
  if (ending) yield ending;
}
