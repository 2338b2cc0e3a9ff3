import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer, type Server, type Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { relay } from "./relay";
import { Listener } from "./server";

const SOCKS_NO_LOGIN = Buffer.from([5, 0]);
const SOCKS_CONNECTED = Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]);
const SOCKS_HOST_NAME = 3;

/** A forward proxy for which every host is 127.0.0.1, so a name like hermes.test works only through it. */
export class ForwardProxy {
  /** Each `host:port` that a client asked for. */
  readonly connections: string[] = [];
  private readonly listener: Listener;

  constructor(private readonly kind: "http" | "socks") {
    this.listener = new Listener(kind === "http" ? this.httpServer() : this.socksServer());
  }

  get url(): string {
    // With socks5h, the proxy resolves the name.
    return `${this.kind === "http" ? "http" : "socks5h"}://127.0.0.1:${this.listener.port}`;
  }

  async start(): Promise<this> {
    await this.listener.start();
    return this;
  }

  stop(): Promise<void> {
    return this.listener.stop();
  }

  private httpServer(): Server {
    const server = createHttpServer((request, response) => {
      const { host, port, pathname, search } = new URL(request.url ?? "", this.url);
      this.connections.push(host);
      request.pipe(relay(request, response, Number(port), pathname + search));
    });
    return server.on("connect", ({ url = "" }, client) => {
      this.tunnel(client, url, "HTTP/1.1 200 Connection established\r\n\r\n");
    });
  }

  private socksServer(): Server {
    return createServer((client) => {
      this.serveSocks(client).catch(() => client.destroy());
    });
  }

  /** A client waits for each reply, so each of its two short messages comes in one piece. */
  private async serveSocks(client: Socket): Promise<void> {
    await once(client, "data");
    client.write(SOCKS_NO_LOGIN);
    const [request] = (await once(client, "data")) as [Buffer];
    const address = request.subarray(4, -2);
    const host = request[3] === SOCKS_HOST_NAME ? address.subarray(1).toString() : address.join(".");
    this.tunnel(client, `${host}:${request.readUInt16BE(request.length - 2)}`, SOCKS_CONNECTED);
  }

  private tunnel(client: Duplex, target: string, greeting: string | Buffer): void {
    this.connections.push(target);
    const upstream = connect(Number(target.split(":").at(-1)), "127.0.0.1", () => client.write(greeting));
    pipeline(client, upstream, client, () => {});
  }
}
