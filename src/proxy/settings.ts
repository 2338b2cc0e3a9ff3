import { setTimeout as sleep } from "node:timers/promises";
import type { AgentProcess } from "../backends/acp/process";
import type { ConfigOption, Message, SessionState, Update } from "../backends/acp/protocol";
import { Failure } from "../errors";

type Value = ConfigOption["currentValue"];
/** By name: `mode`, `model`, `thought_level`, or `option <id>`. */
type Values = Record<string, Value>;

/** The values that hold an agent back. */
const CAUTIOUS = /^(plan|read-?only|ask)$/i;
/** The settings that grant nothing, whatever their value. */
const HARMLESS = ["model", "thought_level"];
/** CodeCompanion sets its default model and mode one after the other, and a prompt must not come between. */
const QUIET_MS = 100;

/** A session's mode, model and other options, which stay as the chat shows them whichever session is behind it. */
export class Settings {
  state: SessionState = {};
  private chosen: Values = {};
  private begun = false;
  private changing = 0;
  private changedAt = Number.NEGATIVE_INFINITY;

  /** What a new chat may get back. Nothing in it widens what an agent may do. */
  get storable(): Values {
    return pick(this.chosen, (name, value) => isCautious(value) || HARMLESS.includes(name));
  }

  /** Gives a session the chat's settings, and any cautious one that it had. Returns those that it refused. */
  async restore(agent: AgentProcess, sessionId: string, state: SessionState, stored: Values = {}) {
    const preferred = this.begun ? {} : pick(stored, (name) => HARMLESS.includes(name));
    const wanted = { ...preferred, ...this.chosen, ...cautious(valuesOf(state)), ...cautious(stored) };
    const refused: string[] = [];
    // The model goes first, because it decides what else there is.
    for (const name of Object.keys(wanted).sort((a, b) => Number(b === "model") - Number(a === "model"))) {
      const value = wanted[name] as Value;
      if (await set(agent, sessionId, state, name, value)) continue;
      if (isCautious(value) || name === "mode")
        throw new Failure(
          "agent",
          `The agent would not take the mode ${value}. Choose another, or open a new chat.`,
        );
      refused.push(name);
      delete wanted[name];
    }
    this.state = state;
    this.chosen = wanted;
    return refused;
  }

  /** The chat has its first real session. A mode that the agent kept from another day spreads to no other. */
  begin(isNew: boolean): void {
    const { mode } = valuesOf(this.state);
    if (!this.begun && mode !== undefined && (isNew || mode === "default")) this.chosen.mode ??= mode;
    this.begun = true;
  }

  /** Follows a client's request, if it is one that sets something. */
  async track(message: Message, send: () => Promise<Message<SessionState>>): Promise<Message> {
    if (!/^session\/set_(config_option|mode|model)$/.test(message.method ?? "")) return send();
    this.changing++;
    try {
      const reply = await send();
      if (reply.error) return reply;
      const { configId, value, modeId, modelId } = message.params ?? {};
      const option = this.state.configOptions?.find(({ id }) => id === configId);
      const name = configId ? nameOf(option ?? { id: String(configId) }) : modeId ? "mode" : "model";
      this.chosen[name] = (value ?? modeId ?? modelId) as Value;
      note(this.state, name, this.chosen[name], reply.result);
      return reply;
    } finally {
      this.changing--;
      this.changedAt = performance.now();
    }
  }

  /** Follows the agent, which leaves plan mode by itself once its plan is approved. Returns whether it changed any. */
  observe({ configOptions, currentModeId }: Update): boolean {
    if (!configOptions && !currentModeId) return false;
    const before = valuesOf(this.state);
    if (configOptions) this.state.configOptions = structuredClone(configOptions);
    if (currentModeId) note(this.state, "mode", currentModeId);
    const changed = pick(valuesOf(this.state), (name, value) => value !== before[name]);
    Object.assign(this.chosen, changed);
    return Object.keys(changed).length > 0;
  }

  /** The updates that make a client show the present state. */
  updates(): Update[] {
    const { configOptions, modes } = this.state;
    return [
      configOptions ? { sessionUpdate: "config_option_update", configOptions } : [],
      modes ? { sessionUpdate: "current_mode_update", currentModeId: modes.currentModeId } : [],
    ].flat();
  }

  async quiet(): Promise<void> {
    while (this.changing > 0 || performance.now() - this.changedAt < QUIET_MS) await sleep(10);
  }
}

async function set(agent: AgentProcess, sessionId: string, state: SessionState, name: string, value: Value) {
  if (valuesOf(state)[name] === value) return true;
  const option = state.configOptions?.find((one) => nameOf(one) === name);
  if (!option && name !== "mode" && name !== "model") return false;
  const type = typeof value === "boolean" ? "boolean" : undefined;
  const { result, error } = await agent.request<SessionState>(
    option
      ? { method: "session/set_config_option", params: { sessionId, configId: option.id, value, type } }
      : { method: `session/set_${name}`, params: { sessionId, [`${name}Id`]: value } },
  );
  if (!error) note(state, name, value, result);
  return valuesOf(state)[name] === value;
}

/** Gemini and Hermes offer a mode and a model only in the older way, outside `configOptions`. */
function valuesOf({ configOptions, modes, models }: SessionState): Values {
  return {
    ...(modes && { mode: modes.currentModeId }),
    ...(models && { model: models.currentModelId }),
    ...Object.fromEntries((configOptions ?? []).map((option) => [nameOf(option), option.currentValue])),
  };
}

/** The agent's `reply` has the last word. */
function note(state: SessionState, name: string, value: Value, reply?: SessionState): void {
  for (const option of state.configOptions ?? []) if (nameOf(option) === name) option.currentValue = value;
  if (name === "mode" && state.modes) state.modes.currentModeId = String(value);
  if (name === "model" && state.models) state.models.currentModelId = String(value);
  state.configOptions = reply?.configOptions ?? state.configOptions;
}

function nameOf({ id, category = "" }: Pick<ConfigOption, "id" | "category">): string {
  return category === "mode" || HARMLESS.includes(category) ? category : `option ${id}`;
}

function isCautious(value: Value): boolean {
  return CAUTIOUS.test(String(value));
}

function cautious(values: Values): Values {
  return pick(values, (_, value) => isCautious(value));
}

function pick(values: Values, keep: (name: string, value: Value) => boolean): Values {
  return Object.fromEntries(Object.entries(values).filter(([name, value]) => keep(name, value)));
}
