import { describe, expect, vi } from "vitest";
import { inProcess } from "../support/in-process";
import { MAIN, posts } from "../support/steps";
import { described, TableChat } from "../support/table-chat";
import { suffixed, hermesTest as test, U } from "../support/world";

const RIVAL = "https://example.org/rival/app.git";
const named = (url) => url.replace("127.0.0.1", "hermes.test");

/** Later calls use a registry of their own, as another machine would. */
const changeMachine = (w, name) => vi.stubEnv("XDG_STATE_HOME", w.path(`state-${name}`));

const ROUTES = {
  "an http proxy": async (w, gateway) => [
    { ...gateway, url: named(gateway.url) },
    { proxy: (await w.proxy("http")).url },
  ],
  "a SOCKS proxy": async (w, gateway) => [
    { ...gateway, url: named(gateway.url) },
    { proxy: (await w.proxy("socks")).url },
  ],
  http_proxy: async (w, gateway) => [
    { ...gateway, url: named(gateway.url) },
    { env: { PATH: w.env.PATH, http_proxy: (await w.proxy("http")).url } },
  ],
  allow_insecure: async (w, gateway) => [await w.front(gateway, { tls: true }), { insecure: true }],
  SSL_CERT_FILE: async (w, gateway) => {
    const front = await w.front(gateway, { tls: true });
    return [front, { env: { PATH: w.env.PATH, SSL_CERT_FILE: front.ca } }];
  },
  "raw flags": async (w, gateway) => {
    const front = await w.front(gateway, { tls: true });
    return [front, { flags: ["--cacert", front.ca] }];
  },
  "a gateway that takes 1.5 s": async (w, gateway) => [await w.front(gateway, { delayMs: 1500 }), {}],
  "a URL that ends in /v1/": async (_, gateway) => [{ ...gateway, url: `${gateway.url}/v1/` }, {}],
};

test.for(Object.keys(ROUTES))(
  "another machine's repository of the same name gets a suffix through %s",
  async (route) => {
    const w = inProcess();
    const gateway = await w.hermes();
    await gateway.seed(MAIN, ["their secret", "yes"], { title: `${MAIN} [sid:00000000]` });
    const chat = new TableChat(w, ...(await ROUTES[route](w, gateway)));
    expect((await chat.send("MARK_mine")).screen).toBe("I know of: mine.");

    const { destination, history } = await chat.open();
    expect([destination.id, await gateway.said(MAIN)]).toEqual([suffixed(MAIN), ["their secret"]]);
    expect(history).toMatch(/MARK_mine.*I know of: mine/s);
    expect(w.cli().stdout.trim()).toBe(destination.id);
  },
);

test("two machines never mix two repositories of one name, and share one", async () => {
  const w = inProcess();
  const gateway = await w.hermes();
  for (const [name, origin] of Object.entries({ a: U, b: RIVAL, c: U })) {
    changeMachine(w, name);
    await new TableChat(w, gateway, { cwd: w.repo(name, origin) }).send(name);
  }
  expect([await gateway.said(MAIN), (await gateway.sessions()).length]).toEqual([["a", "c"], 2]);
});

test.for(["app", "draft"])(
  "a clone finds the conversation that %s began before it had its remote",
  async (folder) => {
    const w = inProcess();
    const gateway = await w.hermes();
    const chat = new TableChat(w, gateway, { cwd: folder });
    await chat.send("MARK_before");
    w.sh(`git remote add origin ${U}`, folder);
    await chat.send("MARK_after");
    changeMachine(w, "laptop");
    const clone = new TableChat(w, gateway, { cwd: w.repo("laptop/app", U) });
    expect((await clone.send("And?")).screen).toBe("I know of: before, after.");
  },
);

test("a fork, which copies its source's stamps, is not taken for the conversation", async () => {
  const w = inProcess();
  const gateway = await w.hermes();
  const chat = new TableChat(w, gateway, { cwd: "draft" });
  await chat.send("one");
  w.sh(`git remote add origin ${U}`, "draft");
  await chat.send("two");
  await gateway.api("POST", "/api/sessions/nvim-draft-main/fork", { id: "a-fork" });
  await gateway.api("DELETE", "/api/sessions/nvim-draft-main");
  changeMachine(w, "laptop");
  expect((await new TableChat(w, gateway, { cwd: w.repo("laptop/app", U) }).open()).destination.id).toBe(
    MAIN,
  );
});

test("an adapter can neither name another conversation nor have a turn retried", async () => {
  const w = inProcess();
  const front = await w.front(await w.hermes());
  front.fault = ({ path }, response) => path.endsWith("/completions") && response.writeHead(503).end();
  const chat = new TableChat(w, front, { flags: ["--retry", "1"] });
  chat.adapter.headers["x-hermes-session-id"] = "another";
  await chat.send("one");
  expect(posts(front).map(({ headers }) => headers["x-hermes-session-id"])).toEqual([MAIN]);
});

test("OpenClaw gets only what is new, and no id that differs from another only by letter case", async () => {
  const w = inProcess();
  const chat = new TableChat(w, {});
  const header = () => chat.call("chat.header", { query: chat.query, headers: ["X-OpenClaw-Session-Key"] });
  expect(await header()).toMatchObject({ only_new: true });
  w.sh("git switch -c Main", "app");
  await expect(header()).rejects.toThrow("ignores letter case");
});

test("a turn does not go while its id cannot be reserved", async () => {
  const w = inProcess();
  const front = await w.front(await w.hermes());
  front.fault = ({ path }, response) => path.startsWith("/api") && response.writeHead(500).end();
  const chat = new TableChat(w, front);
  expect([(await chat.send("one")).status, (await chat.send("one")).status, posts(front)]).toEqual([
    "refused",
    "refused",
    [],
  ]);
  front.fault = undefined;
  expect((await chat.send("one")).status).toBe("done");
});

test("only a gateway with no /api/sessions goes unchecked, and the chat says so once", async () => {
  const w = inProcess();
  const gateway = await w.hermes();
  const front = await w.front(gateway, {
    fault: ({ path }, response) => path.startsWith("/api") && response.writeHead(404).end(),
  });
  const chat = new TableChat(w, front);
  const screens = [(await chat.send("one")).screen, (await chat.send("two")).screen];
  expect([screens.map((screen) => screen.includes("no /api/sessions")), await gateway.said(MAIN)]).toEqual([
    [true, false],
    ["one", "two"],
  ]);
});

describe("a URL that names a profile", () => {
  test("is refused where the gateway would ignore the name", async () => {
    const w = inProcess();
    const gateway = await w.hermes();
    const chat = new TableChat(w, { ...gateway, url: `${gateway.url}/p/work` });
    expect((await chat.send("one")).note).toContain("gateway.multiplex_profiles");
    await expect(chat.open()).rejects.toThrow("would ignore the profile work");
    expect(await gateway.sessions()).toEqual([]);
  });

  test("reaches that profile alone where names count", async () => {
    const w = inProcess();
    const gateway = await w.hermes({ profiles: ["work"] });
    const chat = new TableChat(w, { ...gateway, url: `${gateway.url}/p/work` });
    await chat.send("MARK_one");
    expect([(await chat.open()).history, await gateway.sessions()]).toEqual([
      expect.stringContaining("MARK_one"),
      [],
    ]);
    expect((await new TableChat(w, { ...gateway, url: `${gateway.url}/p/typo` }).send("one")).note).toMatch(
      /^Not sent.*profile/,
    );
  });
});

test.for([
  ["is down", async (front) => void (await front.stop()), /cannot be reached.*hermes gateway run/],
  ["hangs", (front) => Object.assign(front, { fault: () => true }), /did not answer within 10 s/],
  [
    "answers HTML",
    (front) => Object.assign(front, { fault: (_, response) => response.end("<html>") }),
    /something other than Hermes's JSON/,
  ],
  [
    "answers too much",
    (front) => Object.assign(front, { fault: (_, response) => response.end(Buffer.alloc(9 << 20)) }),
    /over the limit of 8 MiB/,
  ],
  [
    "refuses the key",
    (_, chat) => Object.assign(chat.adapter.headers, { Authorization: "Bearer wrong" }),
    /refused the key/,
  ],
  [
    "has no key",
    (_, chat) => Object.assign(chat.adapter.headers, { Authorization: "Bearer MY_KEY" }),
    /variable MY_KEY is not set/,
  ],
  ["has no scheme", (_, chat) => Object.assign(chat.adapter, { url: "hermes" }), /must begin with http/],
  ["has no curl", (_, chat) => Object.assign(chat.adapter, { env: { PATH: "/nowhere" } }), /Install curl/],
])("a gateway that %s gives the true cause, and gets nothing", async ([, arrange, cause]) => {
  const w = inProcess();
  const front = await w.front(await w.hermes());
  const chat = new TableChat(w, front);
  await arrange(front, chat);
  const outcome = await chat.send("one").catch((error) => ({ status: "refused", note: error.message }));
  expect([outcome.status, outcome.note, posts(front)]).toEqual(["refused", expect.stringMatching(cause), []]);
});

test("a private certificate is named as the cause", async () => {
  const w = inProcess();
  const chat = new TableChat(w, await w.front(await w.hermes(), { tls: true }));
  expect((await chat.send("one")).note).toMatch(/certificate.*SSL_CERT_FILE/);
});

test("a key follows no redirect, and neither it nor a URL's password is shown or stored", async () => {
  const w = inProcess();
  const gateway = await w.hermes();
  const [front, elsewhere] = [await w.front(gateway), await w.front(gateway)];
  const chat = new TableChat(w, front, { flags: ["--location-trusted"] });
  chat.adapter.url = described(front).url.replace("//", "//me:s3cret@");
  front.fault = ({ path }, response) => response.writeHead(307, { Location: elsewhere.url + path }).end();
  expect([(await chat.send("one")).note, elsewhere.requests]).toEqual([
    expect.stringContaining("redirects"),
    [],
  ]);

  front.fault = (_, response) =>
    response.writeHead(400).end(JSON.stringify({ error: `Bad ${gateway.key} s3cret` }));
  const refused = await chat.send("one");
  front.fault = undefined;
  const seen = JSON.stringify([refused, await chat.send("one"), w.files()]);
  expect(refused.note).toContain("Bad … …");
  expect(seen).not.toMatch(new RegExp(`${gateway.key}|s3cret`));
});

test("what one gateway has deleted changes nothing on another", async () => {
  const w = inProcess();
  const [gateway, newer] = [await w.hermes(), await w.standIn()];
  await newer.seed(MAIN, ["gone"]);
  await newer.api("DELETE", `/api/sessions/${MAIN}`);
  const chat = new TableChat(w, gateway);
  await chat.send("one");
  chat.adapter = described(newer, { name: "newer" });
  await chat.send("two");
  expect([newer.turns[0].id, w.cli().stdout.trim()]).toEqual([suffixed(MAIN), newer.turns[0].id]);
  chat.adapter = described(gateway);
  await chat.send("three");
  expect([await gateway.said(MAIN), w.cli().stdout.trim()]).toEqual([["one", "three"], MAIN]);
});

test("a conversation that was deleted is said to be, and is reserved again", async () => {
  const w = inProcess();
  const gateway = await w.hermes();
  const chat = new TableChat(w, gateway);
  chat.add("attachment", "a file", { label: "<file>a</file>" });
  await chat.send("one");
  await gateway.api("DELETE", `/api/sessions/${MAIN}`);
  expect([(await chat.send("two")).screen, chat.listed]).toEqual([
    expect.stringContaining("no longer has"),
    [],
  ]);
  expect(await gateway.sessions()).toMatchObject([{ id: MAIN, title: expect.stringContaining("[sid:") }]);
});
