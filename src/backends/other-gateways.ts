import { Failure } from "../errors";
import { headerId } from "../registry/bindings";
import type { Conversation } from "../registry/describe";
import { scan } from "../registry/files";

/** What a turn needs, besides the id, on a gateway that CodeCompanion talks to by itself. */
export interface Extras {
  headers: Record<string, string>;
  /** The gateway keeps the history, and would repeat whatever earlier messages the body has. */
  only_new: boolean;
}

/** `headers` are the names of the adapter's own. */
export function extrasFor(headers: string[], { id, repo }: Conversation): Extras {
  const has = (wanted: string) => headers.some((name) => name.toLowerCase() === wanted.toLowerCase());
  const helicone = {
    "Helicone-Session-Path": `/${id}`,
    "Helicone-Session-Name": encodeURIComponent(repo ?? id),
  };
  const missing = has("Helicone-Session-Id") ? Object.entries(helicone).filter(([name]) => !has(name)) : [];
  const isOpenClaw = has("x-openclaw-session-key");
  if (isOpenClaw) requireDistinctInAnyCase(id);
  return { headers: Object.fromEntries(missing), only_new: isOpenClaw };
}

function requireDistinctInAnyCase(id: string): void {
  const twin = scan("ids")
    .filter(({ owners }) => owners.length > 0)
    .map(headerId)
    .find((other) => other !== id && other.toLowerCase() === id.toLowerCase());
  if (!twin) return;
  const cure = "Run `:SessionId new` on the newer of the two branches.";
  throw new Failure(
    "refused",
    `OpenClaw ignores letter case, so ${id} would share a conversation with ${twin}. ${cure}`,
  );
}
