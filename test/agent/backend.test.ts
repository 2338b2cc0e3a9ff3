import { once } from "node:events";
import { describe, expect } from "vitest";
import { Program } from "../../src/backends/acp/program";
import { Reader } from "../../src/backends/acp/reader";
import { agentWorld, REAL, show, testFor } from "./support/world";

const test = testFor("scripted");

/** Calls the companion as the editor would for a user with this agent's adapter. */
function ask(w, method, params = {}, env = {}) {
  const { command, authMethod, adapter: name } = w.setup;
  const adapter = {
    kind: "agent",
    name: name === "hermes" ? "hermes_acp" : name,
    command,
    env: { ...w.env, ...w.setup.env, ...env },
    directory: w.path("app"),
    ...(authMethod && { auth_method: authMethod }),
  };
  const code = `local method, params = ...
    local outcome, seen = nil, { lines = {} }
    require("session-id.companion").call(method, params, function(result, problem)
      outcome = vim.tbl_extend("force", seen, { result = result, problem = problem })
    end, {
      adapter_names = function() return { params.adapter.name } end,
      adapter = function() return params.adapter end,
      lines = function(batch) table.insert(seen.lines, batch.text) end,
      select = function(question)
        seen.options = seen.options or question.options
        return 1
      end,
    })
    vim.wait(30000, function() return outcome ~= nil end, 5)
    return outcome`;
  return w.main.lua(code, method, { adapter, query: { cwd: w.path("app") }, ...params });
}

async function read(w) {
  const { lines, problem } = await ask(w, "log.read", {
    name: `session-id://${w.setup.adapter}/nvim-app-main`,
  });
  return problem ?? lines.join("\n");
}

describe.each(["scripted codex", ...REAL])("%s", { timeout: 120_000 }, (name) => {
  testFor(name)("reading gives every step, and harms no chat that has it open", async () => {
    const w = await agentWorld(name);
    const client = await w.client();
    await client.say("MARK_one RUN<<echo out>>");
    const { command, env, authMethod } = w.setup;
    const reader = new Reader(new Program(command, { ...w.env, ...env }, w.root), w.root, authMethod);
    w.cleanups.push(() => reader.close());
    // Gemini replays neither a command nor its output.
    const details = name !== "gemini" && {
      input: expect.stringContaining("echo out"),
      output: expect.stringContaining("out"),
    };
    expect(await reader.read(w.bindings()[0].conversation, w.path("app"), {})).toMatchObject([
      { role: "user", text: "MARK_one RUN<<echo out>>" },
      { role: "tool", outcome: "completed", ...details },
      { role: "agent", text: expect.stringContaining("The tool said") },
    ]);
    expect(await client.say("MARK_two")).toMatch(/I know of: one, two\.$/);
    await client.quit();
    expect(await w.once("MARK_three")).toMatch(/I know of: one, two, three\.$/);
  });
});

test("a glance at the last words takes no session from a chat", async () => {
  const w = await agentWorld("scripted codex");
  await w.once("SAY<<the end of main>>");
  w.git("switch -qc topic");
  const client = await w.client();
  const { pid } = await show(client);
  const { options: rows } = await ask(w, "command.list");
  expect(Object.fromEntries(rows.map((row) => [row.id, row.last_words]))).toEqual({
    "nvim-app-main": "the end of main",
    "nvim-app-topic": undefined,
  });
  expect((await show(client)).pid).toBe(pid);
});

test("a session that is in a turn is read only where that is safe, and a lost one is said so", async () => {
  for (const [name, expected] of [
    ["scripted claude", "word1"],
    ["scripted codex", "is in a turn"],
  ]) {
    const w = await agentWorld(name);
    const client = await w.client();
    void client.prompt("SLOW<<600>>");
    await once(client, "word");
    expect(await read(w)).toContain(expected);
    await client.quit();
    w.sh("rm homes/scripted/*.json");
    expect(await read(w)).toContain("no longer has the session");
  }
});

test("a conversation in an earlier home is found, read and adopted there", async () => {
  const w = await agentWorld();
  const home = w.path("homes/old");
  await w.once("SAY<<in the old home>>", { env: { CLAUDE_CONFIG_DIR: home } });
  w.git("switch -qc topic");
  const { options: rows } = await ask(w, "command.list");
  expect(rows).toMatchObject([
    { id: "nvim-app-main", last_words: "in the old home", home: { address: home } },
  ]);

  await ask(w, "command.adopt", { argument: "nvim-app-main" });
  expect(w.bindings()).toEqual([]);
  expect(await w.once("hello")).toBe("I know of: nothing.");
  expect(await w.once("SAY<<.>>", { env: { CLAUDE_CONFIG_DIR: home } })).toContain(
    "nvim-app-topic, which goes on",
  );
});

test("a chat notices that its session was adopted by another branch", async () => {
  const w = await agentWorld("scripted codex");
  const client = await w.client();
  await client.say("MARK_main");
  w.git("worktree add -q ../tree");
  await ask(w, "command.adopt", { argument: "nvim-app-main", query: { cwd: w.path("tree") } });
  expect(await client.say("MARK_anew")).toMatch(/I know of: anew\.$/);
  expect(await w.once("MARK_tree", { cwd: "tree" })).toMatch(/I know of: main, tree\.$/);
});

test("prune hides the conversation of a deleted branch", async () => {
  const w = await agentWorld();
  w.git("switch -qc topic");
  await w.once("hello");
  w.git("switch -q main; git branch -qD topic");
  expect((await ask(w, "command.prune")).result.message).toContain("Hidden: 1.");
  expect((await ask(w, "command.list", { argument: "all" })).options).toBeUndefined();
});

test("a check says what is wrong with an agent", async () => {
  const w = await agentWorld("scripted unknown", { without: ["load"] });
  const lastLine = async () => (await ask(w, "health.check")).result.at(-1);
  expect(await lastLine()).toEqual(["error", expect.stringContaining("cannot load sessions")]);
  w.setup.command = ["no-such-agent"];
  expect(await lastLine()).toEqual(["error", expect.stringContaining("could not be started")]);
});

test("a search reads every branch through one process, and info says how to resume", async () => {
  const w = await agentWorld("scripted codex");
  for (const branch of ["one", "two", "three"]) {
    w.git(`switch -qc ${branch}`);
    await w.once(`RUN<<echo nee''dle>>`);
  }
  const starts = () => w.log().filter((method) => method === "initialize").length;
  const before = starts();
  const { items } = (await ask(w, "command.search", { argument: "needle" })).result.quickfix;
  expect(new Set(items.map(({ module }) => module))).toEqual(
    new Set(["one (Codex)", "two (Codex)", "three (Codex)"]),
  );
  expect(starts() - before).toBe(1);

  const { message } = (
    await ask(w, "command.info", { chat: { bufnr: 1, adapter: "codex", kind: "agent", used: [] } })
  ).result;
  const resume = `CODEX_HOME=${w.path("homes/scripted")} codex resume ${w.bindings("nvim-app-three")[0].conversation}`;
  expect(message).toContain(`cd ${w.path("app")} && ${resume}`);
});
