import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";

/** A request, as a test inspects it. */
export interface Received {
  method: string;
  path: string;
  headers: IncomingHttpHeaders;
  /** Empty unless the body is JSON. */
  body: Record<string, unknown>;
}

/** Answers a request in the gateway's place, if it returns something. It may also leave it unanswered. */
export type Fault = (request: Received, response: ServerResponse) => unknown;

export function describeRequest({ method = "", url = "", headers }: IncomingMessage, raw: Buffer): Received {
  try {
    return { method, path: url, headers, body: JSON.parse(raw.toString()) };
  } catch {
    return { method, path: url, headers, body: {} };
  }
}
