import { existsSync } from "node:fs";
import { expect } from "vitest";

export const MAIN = "nvim-app-main";
export const HEADER = "X-Hermes-Session-Id";
export const PIXEL = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

/** An editor in `app`, with CodeCompanion set up for a gateway: by default the real Hermes. */
export async function chat(
  w,
  { gateway, adapter, adapters, options, overrides, edit, open = true, ...rest } = {},
) {
  if (!existsSync(w.path("app"))) w.repo();
  gateway ??= await w.hermes();
  const editor = w.editor({ cwd: "app", ...rest });
  if (options) await editor.setup(options);
  const hermes = { url: gateway.url, key: gateway.key, ...adapter };
  await editor.do("configure", { hermes, ...adapters }, ...(overrides ? [overrides] : []));
  if (edit) await editor.command(`edit ${edit}`);
  if (open) await editor.do("open_chat");
  return { editor, gateway };
}

/** What the model was shown in the last turn: the system text, and the last message of the user's. */
export function shown({ model }) {
  const { system, messages } = model.requests.at(-1);
  return { system, ...messages.findLast(({ role }) => role === "user") };
}

export const onScreen = (editor) => expect.poll(() => editor.do("screen"), { timeout: 30_000 });

export const posts = ({ requests }) => requests.filter(({ path }) => path.endsWith("/completions"));

export async function prompted(editor, command) {
  await editor.command(command);
  return (await editor.do("prompt")).lines;
}

export async function says(editor, command) {
  await editor.command(command);
  return editor.notice();
}

/** Sends a message on each of the branches, and comes back to main. */
export async function talkOn(w, editor, branches) {
  for (const branch of branches) {
    w.sh(`git switch -C ${branch}`, "app");
    await editor.do("send", `about ${branch}`);
  }
  w.sh("git switch main", "app");
}
