import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { describeRequest, type Fault, type Received } from "./received";
import { relay } from "./relay";
import { Listener } from "./server";

export interface FrontOptions {
  /** Serves https, with a certificate that nothing trusts. */
  tls?: boolean;
  /** How long each request is held. */
  delayMs?: number;
  fault?: Fault;
}

/** A reverse proxy before a gateway, to see, delay or break what is sent to it. */
export class Front {
  readonly requests: Received[] = [];
  readonly key: string;
  /** With `tls`, the file that a client must trust. It covers 127.0.0.1, localhost and hermes.test. */
  readonly ca?: string;
  delayMs: number;
  fault?: Fault;
  private readonly listener: Listener;

  constructor(
    private readonly gateway: { url: string; key: string },
    folder: string,
    { tls, delayMs = 0, fault }: FrontOptions = {},
  ) {
    this.key = gateway.key;
    this.delayMs = delayMs;
    this.fault = fault;
    const files = tls ? makeCertificate(folder) : undefined;
    this.ca = files?.cert;
    const server = files
      ? createTlsServer({ key: readFileSync(files.key), cert: readFileSync(files.cert) })
      : createServer();
    server.on("request", (request: IncomingMessage, response: ServerResponse) => {
      this.serve(request, response).catch(() => response.destroy());
    });
    this.listener = new Listener(server);
  }

  get url(): string {
    return `${this.ca ? "https" : "http"}://127.0.0.1:${this.listener.port}`;
  }

  async start(): Promise<this> {
    await this.listener.start();
    return this;
  }

  stop(): Promise<void> {
    return this.listener.stop();
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const raw = await buffer(request);
    const received = describeRequest(request, raw);
    this.requests.push(received);
    if (this.delayMs > 0) await sleep(this.delayMs, undefined, { ref: false });
    if (response.closed || this.fault?.(received, response)) return;
    relay(request, response, Number(new URL(this.gateway.url).port), received.path).end(raw);
  }
}

function makeCertificate(folder: string): { key: string; cert: string } {
  const key = join(folder, "key.pem");
  const cert = join(folder, "certificate.pem");
  const request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=hermes.test".split(" ");
  const names = "subjectAltName=IP:127.0.0.1,DNS:localhost,DNS:hermes.test";
  execFileSync("openssl", [...request, "-addext", names, "-keyout", key, "-out", cert], { stdio: "pipe" });
  return { key, cert };
}
