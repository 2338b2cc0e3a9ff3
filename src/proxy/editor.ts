import { connect } from "node:net";
import { attachSilently, withoutUndefined } from "../rpc/nvim-client";
import { chatPlace, type Place, parse } from "./target";

/** What the editor puts in `NVIM_SESSION_EDITOR`. */
export interface Link {
  /** Neovim's socket. */
  address: string;
  /** Absent if it is no chat that started the proxy. */
  token?: number;
  /** The name of the chat's adapter. */
  adapter: string;
  /** The editor's own, so that the proxy gives the editor's ids whatever the adapter sets for the agent. */
  env?: NodeJS.ProcessEnv;
  launch?: { directory: string; gitTimeoutMs: number };
  /** Set if the chat is attached to a conversation in another home than the adapter's. */
  home?: { name: string; address: string };
}

type Event = "history" | "notice" | "failed" | "read" | "sending" | "waiting" | "finished";

/** The chat in Neovim that started this proxy. */
export interface Editor {
  adapter: string;
  /** Where the chat last said that it is. */
  place: Place;
  /** Called when an unused chat comes to lead elsewhere. */
  onFollow?(): void;
  /** Gives nothing if the chat is gone, and throws what the editor raises. */
  ask<Answer>(event: Event, data: object): Promise<Answer | undefined>;
  /** Never throws. */
  tell(event: Event, data: object): Promise<unknown>;
}

/** The editor ends the proxy by closing this connection. */
export async function connectEditor({ address, token, adapter }: Link, quit: () => unknown): Promise<Editor> {
  const [, host, port] = /^([^/]+):(\d+)$/.exec(address) ?? [];
  const socket = (port ? connect(Number(port), host) : connect(address)).on("error", quit).on("close", quit);
  const nvim = attachSilently(socket, socket);
  async function ask<Answer>(event: string, data: object): Promise<Answer | undefined> {
    const call = [
      'return require("session-id.agent.link").receive(...)',
      [token, event, withoutUndefined(data)],
    ];
    return ((await nvim.request("nvim_exec_lua", call)) as Answer | null) ?? undefined;
  }
  const tell = (event: string, data: object) => ask(event, data).catch(() => {});

  const place = parse(chatPlace, await tell("hello", { channel: await nvim.channelId }));
  const editor: Editor = { adapter, place, ask, tell };
  nvim.on("notification", (name: string, [data]: unknown[]) => {
    if (name !== "follow") return;
    editor.place = parse(chatPlace, data);
    editor.onFollow?.();
  });
  return editor;
}
