import { type Body, type Connection, Exchange, NoReply } from "./http";

/** No JSON has this byte. curl writes it after each body, followed by the three digits of the status. */
const SEPARATOR = "\x1e";
const ENDING_BYTES = 4;

/** Many GETs of JSON through one curl, which takes longer to start than a gateway takes to answer. */
export class Batch {
  private readonly chunks: AsyncIterator<Buffer>;
  private rest: Buffer = Buffer.alloc(0);

  constructor(to: Connection, urls: string[], patienceMs: number) {
    const request = { method: "GET", url: urls, afterEach: `${SEPARATOR}%{http_code}`, patienceMs };
    this.chunks = new Exchange(to, request)[Symbol.asyncIterator]();
  }

  /** The next reply. It must be iterated before the one after it is asked for. */
  next(): Body {
    const body: Body = { status: 0, start: "", [Symbol.asyncIterator]: () => this.read(body) };
    return body;
  }

  async close(): Promise<void> {
    await this.chunks.return?.();
  }

  private async *read(body: Body): AsyncGenerator<Buffer> {
    try {
      while (body.status === 0) {
        const piece = await this.take(body);
        body.start ||= piece.toString();
        yield piece;
      }
    } finally {
      // A reader that stops early must not leave the rest of its body to the next.
      while (body.status === 0 && (await this.take(body).catch(() => false)));
    }
  }

  /** As much of the current body as has arrived. At its end, this sets the status. */
  private async take(body: Body): Promise<Buffer> {
    while (this.rest.length === 0 || this.isEndingCut()) {
      const { done, value } = await this.chunks.next();
      if (done) throw new NoReply("curl has ended", -1, true);
      this.rest = Buffer.concat([this.rest, value]);
    }
    const end = this.rest.indexOf(SEPARATOR);
    const piece = end < 0 ? this.rest : this.rest.subarray(0, end);
    if (end >= 0) body.status = Number(this.rest.subarray(end + 1, end + ENDING_BYTES)) || -1;
    this.rest = this.rest.subarray(end < 0 ? piece.length : end + ENDING_BYTES);
    return piece;
  }

  private isEndingCut(): boolean {
    const end = this.rest.indexOf(SEPARATOR);
    return end >= 0 && this.rest.length < end + ENDING_BYTES;
  }
}
