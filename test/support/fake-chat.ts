import { existsSync } from "node:fs";
import { resolve } from "node:path";

/** An editor in `app` whose chats come from `fake-bridge.lua`, so that it needs no CodeCompanion. */
export async function fakeChat(w, { gateway, options, open = true, adapter, ...rest } = {}) {
  if (!existsSync(w.path("app"))) w.repo();
  gateway ??= await w.hermes();
  const editor = w.editor({ cwd: "app", ...rest, env: { RIG_PLUGINS: process.cwd(), ...rest.env } });
  const settings = { url: gateway.url, key: gateway.key, ...adapter };
  await editor.lua("loadfile((...))(select(2, ...))", resolve("test/support/fake-bridge.lua"), settings);
  if (options) await editor.setup(options);
  if (open) await editor.do("open_chat");
  return { editor, gateway };
}
