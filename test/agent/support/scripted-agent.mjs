// A small ACP agent that keeps its sessions in files. SCRIPTED_AGENT gives its name, home and habits.
// It obeys SAY, RUN and SLOW as the scripted model does, and these:
//   DIE<<>> exits    FLOOD<<count,bytes>> sends that many chunks    MODE<<name>> changes its own mode
//   SHOW<<>> answers with its state    STUBBORN<<>> ignores a cancel    UNASKED<<>> runs without asking
//   HOLD<<>> starts a child that shares its output
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const {
  name,
  variable,
  without = [],
  moves,
  locks,
  forgets,
  lastWords,
  loadsIn = "default",
  loadMs = 0,
} = JSON.parse(process.env.SCRIPTED_AGENT);
const home = process.env[variable] ?? process.env.HOME;
const file = (id, kind = "json") => `${home}/${id}.${kind}`;
const sessions = new Map();
const questions = new Map();
fs.mkdirSync(home, { recursive: true });

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const update = ({ id }, change) =>
  send({ method: "session/update", params: { sessionId: id, update: change } });
const chunk = (role, text, messageId) => ({
  sessionUpdate: `${role}_message_chunk`,
  content: { type: "text", text },
  messageId,
});
const save = ({ id, cwd, history }) => fs.writeFileSync(file(id), JSON.stringify({ id, cwd, history }));
const read = (id) => JSON.parse(fs.readFileSync(file(id), "utf8"));
const options = ({ mode, model }) => ({
  configOptions: Object.entries({ mode: ["default", "plan", "bypass"], model: ["small", "large"] }).map(
    ([id, values]) => ({
      id,
      category: id,
      type: "select",
      currentValue: { mode, model }[id],
      options: values.map((value) => ({ value, name: value })),
    }),
  ),
});

function open(stored) {
  const session = { ...stored, mode: "default", model: "small" };
  sessions.set(session.id, session);
  update(session, { sessionUpdate: "available_commands_update", availableCommands: [{ name: "review" }] });
  return session;
}

function lock(id) {
  const holder = fs.existsSync(file(id, "lock")) ? Number(fs.readFileSync(file(id, "lock"))) : process.pid;
  if (holder !== process.pid && fs.existsSync(`/proc/${holder}`))
    throw { code: -32600, message: "in use", data: { reason: "thread_active_writer" } };
  fs.writeFileSync(file(id, "lock"), String(process.pid));
}

async function run(session, command, say, asks) {
  const toolCall = { toolCallId: randomUUID(), title: command, rawInput: { command } };
  say({ sessionUpdate: "tool_call", ...toolCall });
  const params = {
    sessionId: session.id,
    toolCall,
    options: [{ optionId: "yes", name: "Yes", kind: "allow_once" }],
  };
  if (asks) {
    const id = questions.size;
    send({ id, method: "session/request_permission", params });
    const { outcome } = await new Promise((resolve) => questions.set(id, resolve));
    if (outcome.outcome !== "selected") return "";
  }
  // As Hermes does, it gives a command a process group of its own.
  const shell = spawn("sh", ["-c", command], { cwd: session.cwd, detached: true });
  session.command = shell.pid;
  const rawOutput = await text(shell.stdout);
  session.command = undefined;
  say({ sessionUpdate: "tool_call_update", toolCallId: toolCall.toolCallId, status: "completed", rawOutput });
  return `The tool said: ${rawOutput}`;
}

async function prompt({ sessionId, prompt }) {
  const session = sessions.get(sessionId);
  const said = prompt.map((block) => block.text ?? `[${block.type}]`).join("");
  const typed = said.split("</attached-context>").at(-1);
  const order = (word) => [...typed.matchAll(new RegExp(`${word}<<(.*?)>>`, "gs"))].at(-1)?.[1];
  const keep = (change) => {
    session.history.push(change);
    save(session);
  };
  const say = (change) => {
    update(session, change);
    keep(change);
  };
  if (locks) lock(sessionId);
  session.cancelled = false;
  const before = session.history.length;
  keep(chunk("user", said, randomUUID()));

  if (order("HOLD") !== undefined) spawn("sleep", ["60"], { stdio: ["ignore", 1, 2] });
  if (order("DIE") !== undefined) process.exit(7);
  if (order("STUBBORN") !== undefined) await new Promise(() => say(chunk("agent", "word1 ")));
  const [count = 0, bytes] = order("FLOOD")?.split(",").map(Number) ?? [];
  for (let sent = 0; sent < count; sent++)
    if (!update(session, chunk("agent", "x".repeat(bytes)))) await once(process.stdout, "drain");
  for (let word = 1; word <= Number(order("SLOW") ?? 0) && !session.cancelled; word++) {
    say(chunk("agent", `word${word} `));
    await sleep(100);
  }
  if (order("MODE")) {
    session.mode = order("MODE");
    update(session, { sessionUpdate: "config_option_update", ...options(session) });
  }
  const heard = session.history.filter(({ sessionUpdate }) => sessionUpdate === "user_message_chunk");
  const marks = heard.flatMap(({ content }) => content.text.match(/(?<=MARK_)\w+/g) ?? []);
  let answer = order("SAY") ?? `I know of: ${marks.join(", ") || "nothing"}.`;
  if (order("RUN")) answer = await run(session, order("RUN"), say, order("UNASKED") === undefined);
  if (session.cancelled && lastWords) say(chunk("agent", lastWords));
  if (session.cancelled && forgets) session.history.length = before;
  if (session.cancelled) return { stopReason: "cancelled" };
  if (answer === "") return { stopReason: "end_turn" };
  if (order("SHOW") === undefined) say(chunk("agent", answer));
  else {
    const state = { ...session, history: undefined, prompt, pid: process.pid, started: process.cwd() };
    update(session, chunk("agent", JSON.stringify({ ...state, env: process.env })));
  }
  return { stopReason: "end_turn" };
}

const methods = {
  initialize() {
    const offered = ["list", "close", "fork"].filter((one) => !without.includes(one));
    const sessionCapabilities = Object.fromEntries(offered.map((one) => [one, {}]));
    const agentCapabilities = {
      loadSession: !without.includes("load"),
      sessionCapabilities,
      promptCapabilities: {},
    };
    return { protocolVersion: 1, agentInfo: { name }, agentCapabilities };
  },
  "session/new"({ cwd }) {
    const session = open({ id: randomUUID(), cwd, history: [] });
    return { sessionId: session.id, ...options(session) };
  },
  async "session/load"({ sessionId, cwd }) {
    await sleep(loadMs);
    if (!fs.existsSync(file(sessionId))) throw { code: -32603, message: "unknown session" };
    if (fs.existsSync(file(sessionId, "broken"))) throw { code: -32603, message: "service failure" };
    if (locks) lock(sessionId);
    const session = open({ ...read(sessionId), ...(moves && { cwd }) });
    session.mode = loadsIn;
    for (const change of session.history) update(session, change);
    return options(session);
  },
  "session/fork"({ sessionId, cwd }) {
    const id = randomUUID();
    save({ ...read(sessionId), id, ...(moves && { cwd }) });
    return { sessionId: id };
  },
  "session/list": () => ({
    sessions: fs
      .readdirSync(home)
      .flatMap((entry) => (entry.endsWith(".json") ? { sessionId: entry.slice(0, -5) } : [])),
  }),
  "session/close": ({ sessionId }) => sessions.delete(sessionId) && {},
  "session/set_config_option"({ sessionId, configId, value }) {
    if (fs.existsSync(`${home}/no-modes`)) throw { code: -32602, message: "no such mode" };
    return options(Object.assign(sessions.get(sessionId), { [configId]: value }));
  },
  "session/cancel"({ sessionId }) {
    const session = Object.assign(sessions.get(sessionId), { cancelled: true });
    if (session.command) process.kill(-session.command);
  },
  "session/prompt": prompt,
  _echo: (params) => ({ params }),
};

console.log("A banner, which is no message");
createInterface({ input: process.stdin })
  .on("close", () => process.exit())
  .on("line", async (line) => {
    const { id, method, params, result } = JSON.parse(line);
    if (!method) return questions.get(id)(result);
    fs.appendFileSync(`${home}/log`, `${method}\n`);
    try {
      const answer = await methods[method](params);
      if (id !== undefined) send({ id, result: answer });
    } catch ({ code, message, data }) {
      send({ id, error: { code: Number(code) || -32603, message, data } });
    }
  });
