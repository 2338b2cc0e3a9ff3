import type { Readable } from "node:stream";
import {
  AbstractMessageReader,
  type DataCallback,
  Disposable,
  ErrorCodes,
  Message,
} from "vscode-jsonrpc/node";

const MAX_MESSAGE = 1024 * 1024;
const MAX_HEADER = 8 * 1024;

/**
 * Reads `Content-Length` frames. The library's own reader buffers a message of any size,
 * and after one bad header it misreads all that follows.
 */
export class FrameReader extends AbstractMessageReader {
  private buffer = Buffer.alloc(0);
  /** Bytes of a refused message that have yet to pass. */
  private skip = 0;

  constructor(
    private readonly input: Readable,
    private readonly refuse: (code: number, message: string) => void,
  ) {
    super();
  }

  listen(deliver: DataCallback): Disposable {
    const onData = (chunk: Buffer) => {
      this.buffer = Buffer.concat([this.buffer, chunk]);
      while (this.step(deliver));
    };
    this.input.on("data", onData);
    return Disposable.create(() => this.input.off("data", onData));
  }

  /** Deals with one frame. Returns false when it needs more input. */
  private step(deliver: DataCallback): boolean {
    this.skip -= this.take(this.skip).length;
    const headerEnd = this.buffer.indexOf("\r\n\r\n");
    if (headerEnd < 0) {
      // Keep the end, where the next header may have begun.
      if (this.buffer.length > MAX_HEADER) this.take(this.buffer.length - MAX_HEADER);
      return false;
    }
    const bodyStart = headerEnd + 4;
    const length = Number(
      /content-length: *(\d+) *\r/i.exec(this.buffer.toString("latin1", 0, bodyStart))?.[1],
    );

    if (Number.isNaN(length)) {
      this.refuse(ErrorCodes.ParseError, "A message needs a Content-Length header.");
      this.skip = bodyStart;
    } else if (length > MAX_MESSAGE) {
      this.refuse(ErrorCodes.InvalidRequest, `A message of ${length} bytes is over the limit of 1 MiB.`);
      this.skip = bodyStart + length;
    } else if (this.buffer.length >= bodyStart + length) {
      this.decode(this.take(bodyStart + length).toString("utf8", bodyStart), deliver);
    } else {
      return false;
    }
    return true;
  }

  private take(bytes: number): Buffer {
    const taken = this.buffer.subarray(0, bytes);
    this.buffer = this.buffer.subarray(bytes);
    return taken;
  }

  private decode(body: string, deliver: DataCallback): void {
    try {
      const message: Message = JSON.parse(body);
      if (Message.isRequest(message) || Message.isNotification(message)) deliver(message);
      else this.refuse(ErrorCodes.InvalidRequest, "The message is neither a request nor a notification.");
    } catch {
      this.refuse(ErrorCodes.ParseError, "The message is not valid JSON-RPC.");
    }
  }
}
