import { execFile } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { examples } from "../support/examples";
import { PLUGINS } from "../support/rig/editor";
import { HEADER } from "../support/steps";
import { CLI, chatTest, hermesTest, world } from "../support/world";

const HELP = "doc/session-id.txt";
const cases = ["README.md", HELP].flatMap((file) =>
  examples(file).map((code, index) => ({ file, index, code })),
);

test.for(cases)("Lua example $index of $file runs", async ({ code }, { skip }) => {
  if (!PLUGINS && /codecompanion|lualine|adapter\(/.test(code)) skip("needs SESSION_ID_PLUGINS");
  const w = world();
  const editor = w.editor({ cwd: w.repo() });
  await editor.lua(code);
  await editor.get();
  await editor.lua("vim.wait(20) vim.api.nvim_eval_statusline(vim.o.statusline, {})");
  expect([await editor.lua("return vim.v.errmsg"), await editor.do("read_notices", "WARN")]).toEqual([
    "",
    [],
  ]);
});

chatTest.for(["README.md", HELP])("the header example of %s files a turn under the branch", async (file) => {
  const w = world();
  const gateway = await w.hermes();
  const editor = w.editor({ cwd: w.repo() });
  const example = examples(file).find((code) => code.includes(HEADER));
  await editor.lua(
    `local url, key = ...
    local own = { env = { url = url, api_key = key }, schema = { model = { default = "a", choices = { "a" } } } }
    local function adapter() return vim.tbl_deep_extend("force", ${example.trim()}, own) end
    user.configure({}, { adapters = { http = { hermes = adapter } } })`,
    gateway.url,
    gateway.key,
  );
  await editor.do("open_chat");
  await editor.do("send", "one");
  expect(await gateway.said("nvim-app-main")).toEqual(["one"]);
});

test("the help has a tag for each option, subcommand and function, and the true defaults", async () => {
  const w = world();
  const editor = w.editor();
  w.write(HELP, readFileSync(HELP));
  await editor.command("helptags doc");
  const tags = readFileSync(w.path("doc/tags"), "utf8").match(/^\S+/gm);
  const keys = (table) => editor.lua(`return vim.tbl_keys(${table})`);
  const defaults = await editor.lua(`return require("session-id.config").options`);
  expect(tags).toEqual(
    expect.arrayContaining([
      ...Object.keys(defaults).map((name) => `session-id.${name}`),
      ...(await keys(`require("session-id.command").subcommands`)).map((name) => `:SessionId-${name}`),
      ...(await keys(`require("session-id")`)).map((name) => `session-id.${name}()`),
    ]),
  );

  const example = examples(HELP).find((code) => code.includes("timeout_ms"));
  expect(await editor.lua(example.replace(`require("session-id").setup`, "return "))).toEqual(defaults);
});

hermesTest("the curl example reaches the branch's conversation", async () => {
  const w = world();
  const gateway = await w.hermes();
  symlinkSync(CLI, `${w.folder("bin")}/nvim-session-id`);
  const script = examples("docs/shell.md", "sh")[0].replace(/http:\/\/[\d.:]+/, gateway.url);
  expect(script).toContain(gateway.url);
  const env = { ...w.env, PATH: `${w.path("bin")}:${w.env.PATH}`, API_SERVER_KEY: gateway.key };
  await promisify(execFile)("sh", ["-c", script], { cwd: w.repo(), env });
  expect(await gateway.said("nvim-app-main")).toEqual(["Where were we?"]);
});
