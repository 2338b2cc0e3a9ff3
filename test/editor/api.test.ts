import { expect, test } from "vitest";
import { says } from "../support/steps";
import { pluginTest, world } from "../support/world";

test("nothing is loaded or started with Neovim, and setup starts nothing", async () => {
  const editor = world().editor();
  expect(
    await editor.lua(`return { vim.fn.exists(":SessionId"), package.loaded["session-id"] ~= nil }`),
  ).toEqual([2, false]);
  await editor.setup({ prefix: "work" });
  await editor.lua("vim.wait(50)");
  expect(await editor.companionPid()).toBeNull();
});

test("window-local and tab-local directories are right with the cursor elsewhere", async () => {
  const w = world();
  for (const name of ["app", "tabbed", "local"]) w.repo(name);
  const editor = w.editor({ cwd: "app" });
  await editor.command("tabnew | tcd ../tabbed | split | lcd ../local");
  const [win, tab] = await editor.lua(
    "return { vim.api.nvim_get_current_win(), vim.api.nvim_get_current_tabpage() }",
  );
  expect(await editor.get()).toBe("nvim-local-main");
  await editor.command("tabfirst");
  expect([
    await editor.get(),
    await editor.get({ tab }),
    await editor.get({ win }),
    await editor.get({ cwd: "../local/" }),
  ]).toEqual(["nvim-app-main", "nvim-tabbed-main", "nvim-local-main", "nvim-local-main"]);
  expect(await editor.ask({ win: 9999 })).toEqual({ problem: expect.stringContaining("9999") });
  expect(await editor.ask({ dir: "." })).toEqual({ problem: expect.stringContaining("`dir`") });
});

test("header gives the id by hand, nothing for a request that is no turn, and never throws", async () => {
  const w = world();
  const editor = w.editor({ cwd: w.repo() });
  const header = (args) => editor.lua(`return tostring(require("session-id").header(${args}))`);
  expect([await header(""), await header("{}"), await header("7")]).toEqual(["nvim-app-main", "nil", "nil"]);
  w.sh("rm -rf app");
  expect(await header("")).toBe("nil");
  expect(await editor.ask()).toEqual({ problem: expect.stringContaining("does not exist") });
});

test.for([
  [{ prefx: "a" }, "unknown option `prefx`"],
  [{ scope: "tree" }, "option `scope`"],
  [{ pin: "yes" }, "option `pin`"],
  [{ timeout_ms: 0 }, "option `timeout_ms`"],
  [{ node: [] }, "option `node`"],
  [{ prefix: "x".repeat(65) }, "room for the id"],
])("the options %j are refused by name", async ([options, cause]) => {
  await expect(world().editor().setup(options)).rejects.toThrow(cause);
});

test("status and SessionIdChanged follow an outside switch and :cd, and claim nothing", async () => {
  const w = world();
  w.repo("other");
  const editor = w.editor({ cwd: w.repo() });
  await editor.lua(`events = {}
    vim.api.nvim_create_autocmd("User", { pattern = "SessionIdChanged", callback = function(event)
      table.insert(events, event.data)
    end })`);
  await expect.poll(() => editor.status()).toBe("nvim-app-main");
  w.sh("git switch -c topic", "app");
  await expect.poll(() => editor.lua("return #events")).toBe(2);
  await editor.command("cd ../other");
  await expect
    .poll(() => editor.lua("return events"))
    .toEqual([
      { id: "nvim-app-main", cwd: w.path("app") },
      { id: "nvim-app-topic", previous: "nvim-app-main", cwd: w.path("app") },
      { id: "nvim-other-main", previous: "nvim-app-topic", cwd: w.path("other") },
    ]);
  await editor.setup({ prefix: "work" });
  await expect.poll(() => editor.status()).toBe("work-other-main");
  expect(w.files()).toEqual({});
});

test("the statusline stays live after a hundred other folders", async () => {
  const w = world();
  const editor = w.editor({ cwd: w.repo() });
  await editor.get();
  for (let index = 0; index < 100; index++) await editor.get({ cwd: w.folder(`f${index}`) });
  await editor.command("cd ../f0");
  await expect.poll(() => editor.status()).toBe("nvim-f0");
  w.sh("git init", "f0");
  await expect.poll(() => editor.status()).toBe("nvim-f0-main");
});

pluginTest("lualine shows each window's id, and a switch without a keypress", async () => {
  const w = world();
  w.repo("other");
  const editor = w.editor({ cwd: w.repo() });
  await editor.lua(`local sections = { lualine_x = { "session_id" } }
    require("lualine").setup({ options = { refresh = { statusline = 600000 } }, sections = sections, inactive_sections = sections })
    vim.cmd("split | lcd ../other")`);
  const lines = () =>
    editor.lua(`return vim.tbl_map(function(win)
      return vim.api.nvim_eval_statusline(vim.wo[win].statusline, { winid = win }).str:match("nvim%S*") or ""
    end, vim.api.nvim_list_wins())`);
  await expect.poll(lines).toEqual(["nvim-other-main", "nvim-app-main"]);
  w.sh("git switch -c topic", "app");
  await expect.poll(lines).toEqual(["nvim-other-main", "nvim-app-topic"]);
});

test("the markers are true or unset after :cd, a change of tab and a switch", async () => {
  const w = world();
  w.sh("git worktree add -b topic ../linked", w.repo());
  w.write("broken/.git", "gitdir: nowhere");
  const editor = w.editor({ cwd: "app", env: { NVIM_SESSION_ID: "stale", NVIM_SESSION_WORKTREE: "stale" } });
  const echo = `return vim.fn.system('printf %s "$NVIM_SESSION_ID|$NVIM_SESSION_WORKTREE"')`;
  const after = (command) => editor.lua(`vim.cmd(...) ${echo}`, command);

  expect(await after(`lua require("session-id").setup({ export_env = true })`)).toBe("|");
  await expect.poll(() => editor.lua(echo)).toBe("nvim-app-main|");
  expect(await after("tabnew | tcd ../linked")).toBe(`nvim-app-topic|${w.path("linked")}`);
  expect(await after("tabfirst")).toBe("nvim-app-main|");
  expect(await after("silent !git switch -c next")).toBe("nvim-app-next|");
  w.sh("git switch main", "app");
  await expect.poll(() => editor.lua(echo)).toBe("nvim-app-main|");
  expect(await after("cd ../broken")).toBe("|");
});

test(":SessionId shows, completes and names its mistakes", async () => {
  const w = world();
  const editor = w.editor({ cwd: w.repo() });
  expect(await says(editor, "SessionId")).toBe("session-id: nvim-app-main");
  expect(await says(editor, "SessionId info")).toMatch(
    /branch +main[\s\S]*why +The repository has no remote/,
  );
  expect(await says(editor, "SessionId nope")).toContain("Unknown subcommand `nope`");
  expect(await says(editor, "SessionId prune now")).toContain("takes no argument");
  expect(await says(editor, "SessionId pin")).toContain("in a chat");
  expect(w.files()).toEqual({});

  const complete = (line) => editor.lua(`return vim.fn.getcompletion(..., "cmdline")`, line);
  expect([await complete("SessionId p"), await complete("SessionId list ")]).toEqual([
    ["pin", "prune"],
    ["all"],
  ]);
});

test(":SessionId new works without a gateway", async () => {
  const w = world();
  const editor = w.editor({ cwd: w.repo(), env: { RIG_PLUGINS: process.cwd() } });
  await editor.command("SessionId new");
  expect(await editor.notice()).toContain(`New conversation: ${await editor.get()}`);
  expect(await editor.get()).toMatch(/^nvim-app-main-[0-9a-f]{8}$/);
});

test("an internal error keeps its stack in a log that health names, without its message", async () => {
  const w = world();
  const editor = w.editor({ cwd: w.repo() });
  const problem = await editor.lua(
    `return select(2, require("session-id.companion").request("turn.send", ...))`,
    {
      query: { cwd: w.path("app") },
      gateway: { kind: "gateway", name: "a", url: "http://never.invalid", headers: { a: "b" } },
      messages: [],
      memory: "s3cret",
    },
  );
  expect(problem).toContain("internal error");
  const log = w.files()[`${w.registry}/errors.log`];
  expect([log.includes("s3cret"), log]).toEqual([
    false,
    expect.stringMatching(/SyntaxError\n.*at readMemory/s),
  ]);
  await editor.command("checkhealth session-id");
  await expect
    .poll(() => editor.lua(`return table.concat(vim.fn.getline(1, "$"))`))
    .toContain(`${w.registry}/errors.log`);
});
