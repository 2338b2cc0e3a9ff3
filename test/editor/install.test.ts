import { execFileSync } from "node:child_process";
import { existsSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { examples } from "../support/examples";
import { PLUGINS } from "../support/rig/editor";
import { pluginTest, world } from "../support/world";

const SLOW = { timeout: 240_000 };
const LAZY = join(PLUGINS ?? "", "lazy.nvim");

/** A world whose npm has the user's own registry and cache, and a repository `source` of the working tree. */
function withSource() {
  const w = world();
  w.env = {
    ...Object.fromEntries(
      Object.entries(process.env).filter(([name]) => /proxy|_CA_|^npm_config_reg/i.test(name)),
    ),
    ...w.env,
    npm_config_userconfig: process.env.npm_config_userconfig ?? join(homedir(), ".npmrc"),
    npm_config_cache: process.env.npm_config_cache ?? join(homedir(), ".npm"),
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
  };
  const files = execFileSync("git", ["ls-files", "--cached", "--others", "--exclude-standard"]);
  const archive = execFileSync("tar", ["-cf", "-", "-T", "-"], { input: files, maxBuffer: 1 << 26 });
  execFileSync("tar", ["-xf", "-", "-C", w.folder("source")], { input: archive });
  w.sh("git init -q; git add -A; git commit -qm source", "source");
  w.repo();
  return w;
}

async function expectHeader(_, editor) {
  expect(await editor.lua(`return require("session-id").header()`)).toBe("nvim-app-main");
}

/** These tests can reach the network, so the gateway is the stand-in. */
async function expectTurn(w, editor) {
  const gateway = await w.standIn();
  await editor.do("configure", { hermes: { url: gateway.url, key: gateway.key } });
  await editor.do("open_chat");
  await editor.do("send", "hello");
  expect(await gateway.said("nvim-app-main")).toEqual(["hello"]);
}

/** Tests one way of installing twice: by itself, and with CodeCompanion. */
function route(name, install) {
  test(`${name}: it gives the header`, SLOW, ({ skip }) => install(expectHeader, skip));
  pluginTest(`${name}: a chat reaches the gateway`, SLOW, ({ skip }) => install(expectTurn, skip));
}

route("a clone runs after :SessionId build", async (expectItWorks) => {
  const w = withSource();
  const editor = w.editor({ cwd: "app", plugin: w.path("source") });
  await editor.command("SessionId build");
  await editor.lua("vim.wait(200000, function() return #user.notices > 1 end)");
  expect(await editor.notice()).toContain("The companion is built.");
  await expectItWorks(w, editor);
  expect(w.sh("git status --porcelain", "source")).toBe("");
});

route("lazy.nvim builds it unasked", async (expectItWorks, skip) => {
  if (!PLUGINS || !existsSync(LAZY)) skip("needs lazy.nvim in SESSION_ID_PLUGINS");
  const w = withSource();
  const editor = w.editor({ cwd: "app", plugin: LAZY });
  await editor.lua(
    `require("lazy").setup({ { url = ..., name = "session-id.nvim" } }, {
      performance = { reset_packpath = false, rtp = { reset = false } },
      rocks = { enabled = false },
      headless = { process = false, log = false, task = false },
    })`,
    `file://${w.path("source")}`,
  );
  await expectItWorks(w, editor);
});

route("vim.pack builds it with the documented hook", async (expectItWorks, skip) => {
  const w = withSource();
  const editor = w.editor({ cwd: "app", plugin: false });
  if (!(await editor.lua("return vim.pack ~= nil"))) skip("needs Neovim 0.12");
  const example = examples("docs/install.md").find((code) => code.includes("vim.pack.add"));
  await editor.lua("vim.fn.confirm = function() return 1 end");
  await editor.lua(example.replace(/https:[^"]+/, `file://${w.path("source")}`));
  await editor.lua("vim.wait(200000, function() return #user.notices > 1 end)");
  expect(await editor.notice()).toContain("The companion is built.");
  await expectItWorks(w, editor);
});

route("npm installs it from a git URL", async (expectItWorks) => {
  const w = withSource();
  w.write("site/package.json", "{}");
  w.sh(`npm install git+file://${w.path("source")}`, "site");
  await expectItWorks(w, w.editor({ cwd: "app", plugin: w.path("site/node_modules/session-id.nvim") }));
  expect(w.sh("../site/node_modules/.bin/nvim-session-id", "app")).toBe("nvim-app-main");
});

route("the tarball runs read-only, with no node_modules and no Node on PATH", async (expectItWorks) => {
  const w = withSource();
  symlinkSync(join(process.cwd(), "node_modules"), w.path("source/node_modules"));
  w.sh("npm pack; tar -xf *.tgz -C ..; chmod -R a-w ../package", "source");
  w.cleanups.push(() => w.sh("chmod -R u+w package"));
  w.sh(`mkdir bin; for name in git curl sh; do ln -s "$(command -v $name)" bin; done`);
  const before = w.files(w.path("package"));

  const editor = w.editor({ cwd: "app", plugin: w.path("package"), env: { PATH: w.path("bin") } });
  await editor.setup({ node: process.execPath });
  await expectItWorks(w, editor);
  expect(w.files(w.path("package"))).toEqual(before);
  expect(existsSync(w.path("package/doc/session-id.txt"))).toBe(true);
});
