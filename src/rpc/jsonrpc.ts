import {
  createMessageConnection,
  ErrorCodes,
  ResponseError,
  type ResponseMessage,
  StreamMessageWriter,
} from "vscode-jsonrpc/node";
import { toProblem } from "../errors";
import { FrameReader } from "./frames";
import type { Caller } from "./method";
import { methods } from "./methods";

const REQUEST_FAILED = -32000;

/** Serves until standard input ends. `defaults` are the options from the command line. */
export function serve(defaults: object): void {
  const writer = new StreamMessageWriter(process.stdout);
  const reader = new FrameReader(process.stdin, (code, message) => {
    const response: ResponseMessage = { jsonrpc: "2.0", id: null, error: { code, message } };
    void writer.write(response);
  });
  const connection = createMessageConnection(reader, writer);
  const caller: Caller = {
    notify: (event, data) => void connection.sendNotification(`sessionId/${event}`, data),
  };

  for (const name of ["get", "info", "subscribe", "unsubscribe"] as const) {
    connection.onRequest(`sessionId/${name}`, async (params: object): Promise<unknown> => {
      try {
        return await methods[name]({ ...defaults, ...params }, caller);
      } catch (error) {
        const { code, message } = toProblem(error);
        throw new ResponseError(code === "bad_params" ? ErrorCodes.InvalidParams : REQUEST_FAILED, message, {
          code,
        });
      }
    });
  }
  connection.listen();
}
