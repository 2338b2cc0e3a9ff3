import { failureFor, replyTo } from "../../model/script";
import type { Message } from "../../model/wire";
import type { Run } from "./run";

/** Answers as the scripted model does behind a real Hermes, except that no command is run. */
export async function answerAsModel(run: Run): Promise<void> {
  const messages = (run.rows ?? [])
    .filter(({ role }) => role !== "session_meta")
    .map(({ role, content }) => ({ role, text: String(content), images: [] }) as Message);
  const prompt = { system: "", messages, tools: ["terminal"], streamed: true };
  if (failureFor(prompt)) return run.finish("The scripted model failed");

  const { thought, pieces, call } = replyTo(prompt);
  if (call) return run.finish("The stand-in runs no commands. Script the turn with run.tool().");
  if (thought) run.think(thought);
  for await (const piece of pieces) {
    if (run.outcome) return;
    run.say(piece);
  }
}
