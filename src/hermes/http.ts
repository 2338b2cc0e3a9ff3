import type { IncomingMessage } from "node:http";
import * as z from "zod/mini";
import { errno, Failure } from "../errors";

const TIMEOUT_MS = 10_000;
const MAX_REPLY = 32 * 1024 * 1024;

/** A gateway, as one of the user's adapters reaches it. `headers` hold the key, and are never stored or shown. */
export const home = z.strictObject({
  name: z.string(),
  url: z.string(),
  headers: z.record(z.string(), z.string()),
});
export type Home = z.infer<typeof home>;

export interface Reply {
  status: number;
  body: unknown;
  /** The gateway's word for what went wrong. */
  code?: string;
}

const errorBody = z.object({
  error: z.union([z.string(), z.object({ message: z.string(), code: z.nullish(z.string()) })]),
});

/** The gateway's root, with its profile if any, and without credentials. */
export function addressOf({ name, url }: Home): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (!parsed || !/^https?:$/.test(parsed.protocol)) {
    throw new Failure(
      "gateway",
      `The adapter ${name} has no valid URL. It must begin with http:// or https://.`,
    );
  }
  return (
    parsed.origin + parsed.pathname.replace(/\/+/g, "/").replace(/(\/v1)*(\/chat\/completions)?\/?$/, "")
  );
}

/** One JSON exchange. It uses `node:http`, which follows no redirect; `fetch` would add 8 MB to the companion. */
export async function exchange(to: Home, method: string, path: string, payload?: object): Promise<Reply> {
  const url = addressOf(to) + path;
  const { request } = url.startsWith("https:") ? await import("node:https") : await import("node:http");
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const headers = { ...to.headers, "Content-Type": "application/json" };
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(url, { method, headers, signal, agent: false }, resolve)
        .on("error", reject)
        .end(payload && JSON.stringify(payload));
    });
    return toReply(response.statusCode ?? 0, await readBody(to, response));
  } catch (error) {
    if (error instanceof Failure) throw error;
    if (signal.aborted) throw trouble(to, `did not answer within ${TIMEOUT_MS / 1000} s. Check its logs.`);
    throw trouble(
      to,
      `cannot be reached (${errno(error)}). Start Hermes with API_SERVER_ENABLED=true and a key.`,
    );
  }
}

/** The body of a successful reply, or a failure that says what came instead. */
export function expect<Schema extends z.ZodMiniType>(
  from: Home,
  reply: Reply,
  schema: Schema,
): z.infer<Schema> {
  const { status, body } = reply;
  const parsed = status < 300 ? schema.safeParse(body) : undefined;
  if (parsed?.success) return parsed.data;

  if (status === 401 || status === 403)
    throw trouble(from, "refused the key. Check API_SERVER_KEY or api_key.");
  if (status >= 300 && status < 400)
    throw trouble(from, "redirects, which a key never follows. Use the final URL.");
  const error = errorBody.safeParse(body).data?.error;
  const said = typeof error === "string" ? error : error?.message;
  if (status === 404 && !reply.code && typeof error !== "string") {
    throw trouble(
      from,
      "has no /api/sessions, so stored conversations are out of reach. Check the URL, or update Hermes.",
    );
  }
  if (said) throw trouble(from, `answered ${status}: ${withoutKeys(from, said).slice(0, 200)}`);
  throw trouble(from, `answered ${status} with something other than Hermes's JSON. Check the adapter's URL.`);
}

async function readBody(from: Home, response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > MAX_REPLY)
      throw trouble(from, `sent a reply over the limit of ${MAX_REPLY / 1024 / 1024} MiB.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

function toReply(status: number, text: string): Reply {
  try {
    const body = JSON.parse(text);
    return { status, body, code: body?.error?.code ?? undefined };
  } catch {
    return { status, body: undefined };
  }
}

/** A gateway, or a proxy before it, may quote the request. */
function withoutKeys({ headers }: Home, text: string): string {
  const keys = Object.values(headers).map((value) => value.replace(/^Bearer /, ""));
  return keys.filter(Boolean).reduce((rest, key) => rest.replaceAll(key, "…"), text);
}

function trouble(at: Home, what: string): Failure {
  return new Failure("gateway", `The gateway at ${addressOf(at)} ${what}`);
}
