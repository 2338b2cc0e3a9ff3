import * as z from "zod/mini";
import { adapter } from "../backends";
import type { User } from "../commands/context";
import type { ChatView } from "../commands/opening";
import { Failure } from "../errors";
import { rule } from "../turn/rules";
import type { Editor } from "../turn/submission";
import type { Caller } from "./method";

const PROGRESS_MS = 100;

// The three sides of the editor that methods talk to, each made of a call's events and questions.

export function editorOf(caller: Caller): Editor {
  const texts = z.object({ texts: z.array(z.string()), rules: z.array(rule) });
  return {
    draw: (drawings) => caller.notify("draw", drawings),
    progress: (progress) => caller.notify("remember", progress),
    read: (keys, reload_from) => ask(caller, "read", { keys, reload_from }, texts),
    sending: (news) => ask(caller, "sending", news, z.boolean()),
    choose: (prompt, choices) => {
      const options = choices.map((text) => ({ text }));
      return select(caller, prompt, options, "session-id.approval").catch(
        () => caller.signal?.throwIfAborted() ?? undefined,
      );
    },
  };
}

export function userOf(caller: Caller): User {
  let [progressAt, isShown] = [Date.now(), false];
  return {
    adapterNames: () => ask(caller, "adapter_names", {}, z.array(z.string())),
    adapter: (index) => ask(caller, "adapter", { position: index + 1 }, adapter),
    select: async (prompt, options, kind) => options[(await select(caller, prompt, options, kind)) ?? -1],
    warn: (text) => caller.notify("warn", { text }),
    progress(text) {
      const isDue = text === "" ? isShown : Date.now() - progressAt >= PROGRESS_MS;
      if (!isDue) return;
      [progressAt, isShown] = [Date.now(), text !== ""];
      caller.notify("progress", { text: text && `session-id: ${text}` });
    },
  };
}

export function viewOf(caller: Caller): ChatView {
  return {
    leadsTo: (outlook) => caller.notify("leads_to", outlook),
    history: (history) => caller.notify("history", history),
  };
}

/** Gives the index of the user's choice. */
async function select(
  caller: Caller,
  prompt: string,
  options: object[],
  kind: string,
): Promise<number | undefined> {
  const position = await ask(caller, "select", { prompt, options, kind }, z.nullish(z.number()));
  return position ? position - 1 : undefined;
}

async function ask<Schema extends z.ZodMiniType>(
  caller: Caller,
  question: string,
  data: object,
  schema: Schema,
): Promise<z.infer<Schema>> {
  const answer = schema.safeParse(await caller.ask?.(question, data));
  if (answer.success) return answer.data;
  throw new Failure(
    "bad_params",
    `The editor's answer to ${question} is not valid: ${z.prettifyError(answer.error)}`,
  );
}
