import { existsSync } from "node:fs";
import { dispatch } from "../../src/rpc/methods";

/** A gateway as the shim would describe it. */
export function described({ url, key }, more = {}) {
  const headers = { Authorization: `Bearer ${key}` };
  return {
    kind: "gateway",
    name: "hermes",
    label: "Hermes",
    url: `${url}/v1/chat/completions`,
    headers,
    ...more,
  };
}

/** A chat with no editor. It calls the method table in this process, so its world must be `inProcess()`. */
export class TableChat {
  screen = "";
  /** What the user answers to the coming prompts: part of an option's text, or nothing to dismiss it. */
  answers = [];
  prompts = [];
  warnings = [];
  messages = [];
  listed = [];
  used = [];
  rules = [];
  others = [];
  lastKey = 0;

  constructor(w, gateway, { cwd = "app", ...settings } = {}) {
    if (!existsSync(w.path(cwd))) w.repo(cwd);
    this.adapter = described(gateway, settings);
    this.cwd = w.path(cwd);
  }

  get query() {
    return { cwd: this.cwd };
  }

  get described() {
    return { bufnr: 1, adapter: this.adapter.name, kind: "hermes", pin: this.pin, used: this.used };
  }

  add(kind, text, more = {}) {
    this.messages.push({ key: ++this.lastKey, kind, text, bytes: text.length, ...more });
    if (more.label) this.listed.push(more.label);
    return this.lastKey;
  }

  /** Gives the outcome, with what was drawn. */
  async send(text, more = {}) {
    const key = text === undefined ? undefined : this.add("typed", text);
    const { query, pin, adapter: gateway, memory, listed } = this;
    const messages = this.messages.map((each) => ({ ...each, is_new: each.key === key }));
    this.screen = "";
    const outcome = await this.call("turn.send", { query, pin, gateway, memory, messages, listed, ...more });
    this.remember(outcome);
    const gone = outcome.status === "refused" ? [key, ...(outcome.returned ?? [])] : [];
    this.messages = this.messages.filter((each) => each.kind !== "typed" || !gone.includes(each.key));
    return { ...outcome, screen: this.screen };
  }

  stop() {
    this.controller.abort();
  }

  /** Gives the last that the chat was told of where it leads, with any history. */
  async open(more = {}) {
    this.opened = {};
    const params = { ...this.described, query: this.query, wants_history: true, carry: false };
    await this.call("chat.prepare", { ...params, ...more });
    return this.opened;
  }

  async command(name, argument, more = {}) {
    const chat = this.described;
    const effects = await this.call(`command.${name}`, { query: this.query, argument, chat, ...more });
    if (effects.attach) this.add("attachment", effects.attach.text, { label: effects.attach.label });
    return effects;
  }

  async log(id) {
    this.lines = [];
    await this.call("log.read", { name: (await this.command("log", id)).edit });
    return this.lines.join("\n");
  }

  call(method, params) {
    this.controller = new AbortController();
    const hear = (event, data) => this.listeners[event]?.(data);
    return dispatch(method, params, {
      signal: this.controller.signal,
      notify: hear,
      ask: async (...args) => hear(...args),
    });
  }

  remember({ memory }) {
    this.memory = memory;
  }

  listeners = {
    read: ({ keys, reload_from }) => {
      this.reloadedFrom = reload_from;
      return {
        texts: keys.map((key) => this.messages.find((each) => each.key === key).text),
        rules: this.rules,
      };
    },
    sending: (news) => {
      this.remember(news);
      this.listed = this.listed.filter((label) => !news.unlisted.includes(label));
      this.used.unshift({ ...news.destination, adapter: this.adapter.name });
      this.stopNote = news.stop_note;
      return true;
    },
    remember: (progress) => this.remember(progress),
    draw: (drawings) => {
      this.draws = (this.draws ?? 0) + 1;
      this.screen += drawings
        .map(({ kind, text }) => (kind === "text" ? text : `\n${kind}: ${text}\n`))
        .join("");
    },
    select: async ({ prompt, options }) => {
      this.prompts.push({ prompt, lines: options.map(({ text }) => text) });
      const next = this.answers.shift();
      const wanted = typeof next === "function" ? await next() : next;
      return wanted === undefined ? undefined : options.findIndex(({ text }) => text.includes(wanted)) + 1;
    },
    adapter_names: () => [this.adapter, ...this.others].map(({ name }) => name),
    adapter: ({ position }) => [this.adapter, ...this.others][position - 1],
    warn: ({ text }) => this.warnings.push(text),
    leads_to: (news) => Object.assign(this.opened, news),
    history: ({ blocks }) => Object.assign(this.opened, { history: blocks.join("\n") }),
    lines: ({ text }) => this.lines.push(text),
  };
}
