import { Editor, PLUGINS } from "../test/support/rig/editor";
import { Front } from "../test/support/rig/front";
import type { Gateway } from "../test/support/rig/gateway";
import { Hermes } from "../test/support/rig/hermes";
import { HERMES_VERSION, hermesProgram, NO_PYTHON } from "../test/support/rig/hermes/install";
import { Sandbox } from "../test/support/rig/sandbox";
import { StandIn } from "../test/support/rig/stand-in";
import { tool } from "../test/support/rig/tools";

type Step = [command: string, text: string];

interface Stage {
  sandbox: Sandbox;
  gateway: Gateway;
  /** Neovim talks to this, which shows the header that it really sent. */
  front: Front;
}

async function main(): Promise<void> {
  const program = hermesProgram();
  console.log("A real Neovim, and a scratch repository `shop`.");
  console.log(
    program
      ? `The gateway is a real Hermes ${HERMES_VERSION}, with a scripted model.`
      : `The gateway is a stand-in, not Hermes. ${NO_PYTHON}`,
  );
  console.log("Each answer lists the MARK_ words of the conversation so far.");
  console.log(
    PLUGINS
      ? "The messages go through CodeCompanion."
      : "CodeCompanion is not at hand (see SESSION_ID_PLUGINS), so the demo posts with header() itself.",
  );

  const gateway = await (program ? new Hermes(program) : new StandIn()).start();
  const sandbox = new Sandbox();
  const front = await new Front(gateway, sandbox.root).start();
  try {
    await play({ sandbox, gateway, front });
  } finally {
    await front.stop();
    await gateway.stop();
    sandbox.remove();
  }
}

async function play(stage: Stage): Promise<void> {
  stage.sandbox.repo("shop");
  await inNeovim(stage, [
    ["git switch main", "Plan the MARK_release"],
    ["git switch -c fix/login", "Why does the MARK_login fail?"],
  ]);
  console.log("\nNeovim restarts.");
  await inNeovim(stage, [
    ["git switch main", "Where were we?"],
    ["git switch fix/login", "And here?"],
  ]);
  console.log("\nThe gateway now holds:");
  for (const { id } of await stage.gateway.sessions())
    console.log(`  ${id}: ${(await stage.gateway.said(id)).length} questions`);
}

async function inNeovim({ sandbox, gateway, front }: Stage, steps: Step[]): Promise<void> {
  const editor = new Editor(tool("nvim"), sandbox, { cwd: "shop" });
  try {
    if (PLUGINS) {
      await editor.do("configure", { hermes: { url: front.url, key: front.key } });
      await editor.do("open_chat");
    }
    for (const [command, text] of steps) {
      sandbox.sh(command, "shop");
      front.requests.length = 0;
      await (PLUGINS ? editor.do("send", text) : post(editor, front, text));
      const turn = front.requests.find(({ path }) => path === "/v1/chat/completions");
      if (!turn) throw new Error(`Nothing arrived: ${await editor.do("read_notices")}`);
      const id = String(turn.headers["x-hermes-session-id"]);
      const answer = (await gateway.messages(id)).findLast(({ role }) => role === "assistant");
      console.log(`\n$ ${command}\n  you      ${text}`);
      console.log(`  header   X-Hermes-Session-Id: ${id}\n  gateway  ${answer?.content}`);
    }
  } finally {
    await editor.quit();
  }
}

/** Posts a turn as a user's own code would, with the id that `header()` gives. */
async function post(editor: Editor, { url, key }: Front, text: string): Promise<void> {
  const id = await editor.lua<string | null>(`return require("session-id").header()`);
  if (!id) throw new Error(await editor.lua<string>(`return select(2, require("session-id").get())`));
  const response = await fetch(`${url}/v1/chat/completions`, {
    method: "POST",
    headers: { Authorization: `Bearer ${key}`, "X-Hermes-Session-Id": id },
    body: JSON.stringify({ messages: [{ role: "user", content: text }] }),
  });
  const body = await response.text();
  if (!response.ok) throw new Error(`The gateway answered ${response.status}: ${body}`);
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
