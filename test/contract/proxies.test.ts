import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { world } from "../support/world";

async function curl(w, ...args) {
  return (await promisify(execFile)("curl", ["-sS", ...args], { env: w.env })).stdout;
}

test("a front passes requests on, records them, and fails on demand", async () => {
  const w = world();
  const gateway = await w.standIn();
  const front = await w.front(gateway);
  const create = [
    "-H",
    `Authorization: Bearer ${front.key}`,
    "-d",
    '{"id":"one"}',
    `${front.url}/api/sessions`,
  ];
  await curl(w, ...create);
  expect(await gateway.sessions()).toMatchObject([{ id: "one" }]);
  expect(front.requests).toMatchObject([{ method: "POST", path: "/api/sessions", body: { id: "one" } }]);

  front.fault = (_, response) => response.end("broken");
  expect(await curl(w, ...create)).toBe("broken");
  front.fault = undefined;
  await gateway.stop();
  expect(await curl(w, ...create)).toContain("Bad Gateway");
});

test("a front holds each request for its delay", async () => {
  const w = world();
  const front = await w.front(await w.standIn(), { delayMs: 5000 });
  await expect(curl(w, "--max-time", "0.3", `${front.url}/health`)).rejects.toMatchObject({ code: 28 });
});

test("a front's certificate is trusted only through its file", async () => {
  const w = world();
  const front = await w.front(await w.standIn(), { tls: true });
  await expect(curl(w, `${front.url}/health`)).rejects.toMatchObject({ code: 60 });
  expect(await curl(w, "--cacert", front.ca, `${front.url}/health`)).toContain("hermes-agent");
});

test.for(["http", "socks"])(
  "the %s proxy reaches loopback under any name, with or without TLS",
  async (kind) => {
    const w = world();
    const gateway = await w.standIn();
    const front = await w.front(gateway, { tls: true });
    const proxy = await w.proxy(kind);
    const urls = [gateway, front].map(({ url }) => url.replace("127.0.0.1", "hermes.test"));
    for (const url of urls)
      expect(await curl(w, "-x", proxy.url, "--cacert", front.ca, `${url}/health`)).toContain("hermes-agent");
    expect(proxy.connections).toEqual(urls.map((url) => new URL(url).host));
  },
);
