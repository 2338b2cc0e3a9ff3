import { Editor, PLUGINS } from "../test/support/rig/editor";
import { Sandbox } from "../test/support/rig/sandbox";
import { StandIn as Gateway } from "../test/support/rig/stand-in";
import { tool } from "../test/support/rig/tools";

/** Posts a turn as a user's own code would, with the id that `header()` gives. */
async function post(editor: Editor, gateway: Gateway, text: string): Promise<void> {
  const id = await editor.lua<string | null>(`return require("session-id").header()`);
  if (!id) throw new Error(await editor.lua<string>(`return select(2, require("session-id").get())`));
  const response = await fetch(`${gateway.url}/v1/chat/completions`, {
    method: "POST",
    headers: { Authorization: `Bearer ${gateway.key}`, "X-Hermes-Session-Id": id },
    body: JSON.stringify({ messages: [{ role: "user", content: text }] }),
  });
  await response.text();
}

async function demo(nvim: string, sandbox: Sandbox, gateway: Gateway): Promise<void> {
  async function inNeovim(steps: [command: string, text: string][]): Promise<void> {
    const editor = new Editor(nvim, sandbox, { cwd: "shop" });
    try {
      if (PLUGINS) {
        await editor.do("configure", { hermes: { url: gateway.url, key: gateway.key } });
        await editor.do("open_chat");
      }
      for (const [command, text] of steps) {
        sandbox.sh(command, "shop");
        const before = gateway.turns.length;
        await (PLUGINS ? editor.do("send", text) : post(editor, gateway, text));
        const turn = gateway.turns[before];
        if (!turn) throw new Error(`Nothing arrived: ${await editor.do("read_notices")}`);
        console.log(`\n$ ${command}\n  you      ${text}`);
        console.log(
          `  header   X-Hermes-Session-Id: ${turn.headers["x-hermes-session-id"]}\n  gateway  ${turn.run.answer}`,
        );
      }
    } finally {
      await editor.quit();
    }
  }

  sandbox.repo("shop");
  console.log("A real Neovim, a scratch repository `shop`, and a stand-in for the Hermes gateway.");
  console.log(
    PLUGINS
      ? "The messages go through CodeCompanion."
      : "CodeCompanion is not at hand (see SESSION_ID_PLUGINS), so the demo posts with header() itself.",
  );
  await inNeovim([
    ["git switch main", "Plan the release"],
    ["git switch -c fix/login", "Why does the login fail?"],
  ]);
  console.log("\nNeovim restarts.");
  await inNeovim([
    ["git switch main", "Where were we?"],
    ["git switch fix/login", "And here?"],
  ]);
}

async function main(): Promise<void> {
  const nvim = tool("nvim");
  const sandbox = new Sandbox();
  const gateway = await new Gateway().start();
  try {
    await demo(nvim, sandbox, gateway);
  } finally {
    await gateway.stop();
    sandbox.remove();
  }
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
