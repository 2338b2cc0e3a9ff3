import { type IncomingMessage, request, type ServerResponse } from "node:http";
import { pipeline } from "node:stream";

/** Passes a request to a port on loopback, and streams the answer back. A hang-up passes either way. */
export function relay(incoming: IncomingMessage, response: ServerResponse, port: number, path: string) {
  const { method, headers } = incoming;
  const outgoing = request({ host: "127.0.0.1", port, path, method, headers, agent: false }, (answer) => {
    response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
    pipeline(answer, response, () => {});
  });
  outgoing.on("error", () => {
    if (!response.headersSent)
      response.writeHead(502, { "Content-Type": "text/html" }).end("<h1>Bad Gateway</h1>");
  });
  response.on("close", () => outgoing.destroy());
  return outgoing;
}
