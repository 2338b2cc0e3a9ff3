import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { test as base, expect, inject } from "vitest";
import { ScriptedModel } from "../../support/model";
import { PLUGINS } from "../../support/rig/editor";
import { descendantsOf } from "../../support/rig/processes";
import { world } from "../../support/world";
import { realAgent, scriptedAgent } from "./agents";
import { AcpClient } from "./client";

export const REAL = ["hermes", "claude", "codex", "opencode", "gemini"];

/** `npm run test:agents` names the packaged agents that it has installed. */
export function testFor(name, { needsPlugins = false } = {}) {
  const chosen = process.env.SESSION_ID_AGENTS?.split(",");
  const byDefault = !REAL.includes(name) || (name === "hermes" && inject("hermes"));
  return base.runIf((chosen ? chosen.includes(name) : byDefault) && (PLUGINS || !needsPlugins));
}

/** A world with the repository `app`, and a real agent or one such as "scripted codex". */
export async function agentWorld(name = "scripted claude", habits = {}) {
  const w = world();
  w.repo();
  if (REAL.includes(name)) {
    w.model = await new ScriptedModel().start();
    w.cleanups.push(() => w.model.stop());
    w.setup = realAgent(name, w, w.model.origin);
  } else w.setup = scriptedAgent(name.split(" ")[1], w, habits);

  return Object.assign(w, {
    git: (args) => w.sh(`git ${args}`, "app"),

    connect(options) {
      const client = new AcpClient(w, w.setup, options);
      w.cleanups.push(() => client.quit());
      return client;
    },

    /** A client with an open session. */
    async client(options) {
      const client = w.connect(options);
      await client.greet();
      client.state = await client.open();
      return client;
    },

    /** One message, from a client that then ends. */
    async once(text, options) {
      const client = await w.client(options);
      const answer = await client.say(text);
      await client.quit();
      return answer;
    },

    /** An editor in `app` whose adapter `agent` is wrapped, and whose `stock` is not. */
    async chat({ open = true, options, adapterEnv = {}, ...rest } = {}) {
      const { env, ...setup } = w.setup;
      const editor = w.editor({ cwd: "app", ...rest, env: { ...env, ...rest.env } });
      await editor.setup({ node: process.execPath, ...options });
      await editor.lua(
        "loadfile((...))(select(2, ...))",
        resolve("test/agent/support/configure.lua"),
        setup,
        adapterEnv,
      );
      if (open) await editor.do("open_chat");
      return Object.assign(editor, {
        /** Sends a message, and gives what the chat drew for it. */
        async say(...text) {
          await editor.do("converse", ...text);
          // A wait inside the editor would hold up CodeCompanion 19.0, which connects without yielding.
          await expect.poll(() => editor.lua("return user.drawn"), { timeout: 45_000 }).not.toBeNull();
          return editor.lua("return user.drawn");
        },
        connected: () => expect.poll(() => editor.do("has_session")).toBe(true),
        family: () => descendantsOf(editor.process.pid),
      });
    },

    bindings(id = "nvim-app-main") {
      const claims = Object.values(w.files(`${w.registry}/ids`)).map((text) => JSON.parse(text));
      return claims.find((claim) => claim.id === id)?.bindings ?? [];
    },

    /** The methods that the scripted agent has been sent. */
    log: () => readFileSync(w.path("homes/scripted/log"), "utf8").trim().split("\n"),

    /** The process id that a command wrote to a file in `app`. */
    async pidIn(file) {
      const read = () =>
        existsSync(w.path(`app/${file}`)) ? Number(readFileSync(w.path(`app/${file}`))) : 0;
      await expect.poll(read, { timeout: 30_000 }).toBeGreaterThan(0);
      return read();
    },
  });
}

/** The scripted agent's state, as the next prompt finds it. */
export async function show(client, ...blocks) {
  const answer = await client.say(...blocks, "SHOW<<>>");
  return JSON.parse(answer.slice(answer.indexOf("{")));
}

export function setOption(client, configId, value) {
  return client.request("session/set_config_option", { configId, value });
}
