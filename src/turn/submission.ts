import * as z from "zod/mini";
import { hermesSettings } from "../backends/hermes";
import { type Destination, place } from "../conversations/destination";
import type { Screen } from "./display";
import { contents } from "./items";
import type { Rule } from "./rules";

/** A chat at the moment of sending, as plain data. */
export const submission = z.extend(place, {
  ...contents.shape,
  gateway: hermesSettings,
  /** The names of CodeCompanion's own tools that the chat has. */
  tools: z._default(z.array(z.string()), []),
  /** The option `carry`. */
  carry: z.optional(z.boolean()),
});
export type Submission = z.infer<typeof submission>;

/** What the chat must keep, so that nothing is lost or repeated whenever the turn ends. */
export interface Progress {
  memory: string;
}

/** What a turn needs of the editor. */
export interface Editor extends Screen {
  /** The texts of some items, and the rules, which are loaded afresh if a directory is given. */
  read(keys: number[], reloadFrom?: string): Promise<{ texts: string[]; rules: Rule[] }>;
  /** The message is about to go. Gives false if the user has stopped the turn. */
  sending(
    news: Progress & { destination: Destination; unlisted: string[]; stop_note: string },
  ): Promise<boolean>;
  progress(progress: Progress): void;
}

export interface Outcome extends Progress {
  /** After `refused`, the agent does not have the message, and its text goes back in the buffer. */
  status: "done" | "failed" | "refused";
  note?: string;
  /** Earlier items that never arrived either. */
  returned?: number[];
  tokens?: number;
}
