import * as z from "zod/mini";
import type { Binding } from "../registry/records";
import { agentAdapters, agentSettings, reachAgent } from "./acp";
import type { Backend } from "./backend";
import { Hermes, hermesSettings } from "./hermes";

/** One of the user's adapters, as plain data. A record grants nothing: only this reaches a backend. */
export const adapter = z.discriminatedUnion("kind", [hermesSettings, agentSettings]);
export type Adapter = z.infer<typeof adapter>;

/** The backends that an adapter reaches. Its next turn would go to the first. */
export function reach(settings: Adapter): [Backend, ...Backend[]] {
  return settings.kind === "agent" ? reachAgent(settings) : [new Hermes(settings)];
}

/** The names of the adapters that may reach a binding's backend. */
export function adapterNames(binding: Binding): string[] {
  return binding.kind === "agent" ? agentAdapters(binding) : [binding.name];
}
