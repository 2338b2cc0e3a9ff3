import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, openSync, unlinkSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import * as z from "zod/mini";
import { errno } from "../errors";

/** How CodeCompanion would reach a server. Any of it can hold a key, so none of it is stored or shown. */
export const connection = z.object({
  url: z.string(),
  headers: z.record(z.string(), z.string()),
  proxy: z.optional(z.string()),
  insecure: z.optional(z.boolean()),
  /** The adapter's own arguments for curl. */
  flags: z._default(z.array(z.string()), []),
  /** The editor's environment, which has the proxy variables and the certificates. */
  env: z.optional(z.record(z.string(), z.string())),
});
export type Connection = z.infer<typeof connection>;

export interface Request {
  method: string;
  url: string | string[];
  /** What curl writes after each of several bodies, in its `--write-out` format. */
  afterEach?: string;
  headers?: Record<string, string>;
  body?: string;
  /** How long the server may stay silent. */
  patienceMs: number;
  signal?: AbortSignal;
}

/** The request did not come to a complete reply. */
export class NoReply extends Error {
  constructor(
    message: string,
    /** curl's exit code. */
    readonly exit: number | "silent" | "missing",
    /** Whether the server may have received the body. */
    readonly sent: boolean,
  ) {
    super(message);
  }
}

const KEPT_BYTES = 64 * 1024;

/** The later flag wins. A retry would hand the agent a turn twice, and a redirect would take the key elsewhere. */
const FINAL_FLAGS = ["--retry", "0", "--no-location", "--no-fail", "--no-include", "--no-buffer"];
const REPORT = "%{stderr}\n%{http_code} %{size_upload}\n";

/** A reply's body, as it arrives. */
export interface Body extends AsyncIterable<Buffer> {
  /** Known once the body has been read. */
  status: number;
  /** The start of the body, for when it turns out to be an error. */
  start: string;
}

/** One HTTP exchange, through curl, so that it reaches whatever CodeCompanion reaches. */
export class Exchange implements Body {
  status = 0;
  start = "";

  constructor(
    private readonly to: Connection,
    private readonly request: Request,
  ) {}

  async *[Symbol.asyncIterator](): AsyncGenerator<Buffer> {
    const { signal, patienceMs } = this.request;
    signal?.throwIfAborted();
    const { curl, output, report } = this.spawn();
    const ended = new Promise<number | Error>((resolve) =>
      curl.on("error", resolve).on("close", (code) => resolve(code ?? -1)),
    );
    let silent = false;
    const timer = setTimeout(() => {
      silent = curl.kill();
    }, patienceMs);

    try {
      for await (const chunk of output) {
        timer.refresh();
        if (this.start.length < KEPT_BYTES) this.start += chunk.toString();
        yield chunk;
      }
      const exit = await ended;
      signal?.throwIfAborted();
      if (exit instanceof Error) throw new NoReply(`curl cannot be run (${errno(exit)})`, "missing", false);
      if (silent) throw new NoReply(`${patienceMs / 1000} s`, "silent", true);

      const said = await report;
      const [, status = 0, uploaded = 0] = /(\d{3}) (\d+)\n$/.exec(said)?.map(Number) ?? [];
      const cause = /^curl: (?:\(\d+\) )?(.*)/m.exec(said)?.[1] ?? "curl was ended";
      if (exit !== 0) throw new NoReply(cause, exit, uploaded > 0 || exit === -1);
      this.status = status;
    } finally {
      clearTimeout(timer);
      curl.kill();
    }
  }

  /** The address and headers go through a pipe and the body through a file with no name, so that `ps` shows neither. */
  private spawn() {
    const { body, signal, afterEach = "" } = this.request;
    const file = body === undefined ? undefined : namelessFile(body);
    const args = ["--connect-timeout", "8", "--keepalive-time", "60", ...this.to.flags, "--config", "-"];
    const output = ["--silent", "--show-error", "--fail-early", "--write-out", afterEach + REPORT];
    const curl = spawn("curl", [...args, ...FINAL_FLAGS, ...output], {
      env: this.to.env,
      signal,
      stdio: ["pipe", "pipe", "pipe", file ?? "ignore"],
    });
    if (file !== undefined) closeSync(file);
    const { stdin, stdout, stderr } = curl;
    if (!stdin || !stdout || !stderr) throw new NoReply("curl cannot be run", "missing", false);
    // If curl ends before it has read this, its exit code says why.
    stdin.on("error", () => {}).end(this.configuration());
    return { curl, output: stdout as AsyncIterable<Buffer>, report: text(stderr).catch(String) };
  }

  private configuration(): string {
    const { url, method, body } = this.request;
    const headers = Object.entries({ ...this.to.headers, ...this.request.headers });
    const lines = [url].flat().map((each) => option("url", each));
    lines.push(option("request", method), "globoff", option("header", "Expect:"));
    for (const [name, value] of headers) lines.push(option("header", `${name}: ${value.trim()}`));
    if (body !== undefined) lines.push(option("data-binary", "@/dev/fd/3"));
    if (this.to.proxy) lines.push(option("proxy", this.to.proxy));
    if (this.to.insecure) lines.push("insecure");
    return lines.join("\n");
  }
}

/** A server, or a proxy before it, may quote the request. */
export function withoutSecrets({ url, proxy, headers }: Connection, said: string): string {
  const passwords = [url, proxy].flatMap(
    (address) => /^(?:\w+:\/\/)?[^:@]*:(.+)@/.exec(address ?? "")?.[1] ?? [],
  );
  const keys = Object.entries(headers)
    .filter(([name]) => name.toLowerCase() !== "content-type")
    .map(([, value]) => value.replace(/^Bearer /, "").trim())
    .filter((key) => key.length >= 8);
  return [...keys, ...passwords].reduce((rest, secret) => rest.replaceAll(secret, "…"), said);
}

function option(name: string, value: string): string {
  return `${name} = "${value.replace(/[\\"]/g, "\\$&").replace(/\p{Cc}/gu, " ")}"`;
}

function namelessFile(content: string): number {
  const path = join(tmpdir(), `session-id-${randomUUID()}`);
  const file = openSync(path, "wx+", 0o600);
  unlinkSync(path);
  // Writing at a position leaves the offset at the start, which macOS shares with the reader.
  writeSync(file, content, 0);
  return file;
}
