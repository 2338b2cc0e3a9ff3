import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { fakeChat } from "../support/fake-chat";
import { MAIN, says } from "../support/steps";
import { hermesTest as test, world } from "../support/world";

const text = (editor) =>
  editor.lua(`return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, false), "\\n")`);

test("log shows a whole conversation with its tools folded, reloads, and runs no modeline", async () => {
  const w = world();
  const { editor } = await fakeChat(w);
  await editor.do("send", "RUN<<echo hidden-result>>");
  await editor.do("send", "SAY<<vim: set tabstop=3:>>");
  await editor.command("set modeline");
  await editor.command("SessionId log");
  await expect
    .poll(() => text(editor))
    .toMatch(/^# nvim-app-main\n\n## You, \d{4}-\d\d-\d\d \d\d:\d\d\n.*tabstop=3:$/s);
  const row = await editor.lua(`return vim.fn.search("^hidden-result$", "n")`);
  expect(await editor.lua("return vim.fn.foldtextresult(vim.fn.foldclosed(...))", row)).toBe(
    "▸ ✓ terminal: `echo hidden-result`",
  );

  const before = await text(editor);
  await editor.command(`write ${w.path("copy.md")}`);
  expect(readFileSync(w.path("copy.md"), "utf8")).toBe(`${before}\n`);
  await editor.do("send", "SAY<<later vim: set tabstop=3:>>");
  await editor.command("call cursor(5, 1) | edit");
  await expect.poll(() => text(editor)).toMatch(/later vim: set tabstop=3:$/);
  // This applies modelines, as many plugins do.
  await editor.command("doautocmd BufRead");
  expect(
    await editor.lua(`return { vim.bo.tabstop ~= 3, vim.bo.modifiable, vim.bo.modified, vim.fn.line(".") }`),
  ).toEqual([true, false, false, 5]);
  expect(JSON.stringify(w.files(w.path("state")))).not.toContain("hidden-result");
});

test("search fills the quickfix list, and an entry opens the log at its line", async () => {
  const w = world();
  const { editor, gateway } = await fakeChat(w);
  const filler = Array.from({ length: 3000 }, (_, index) => `message ${index}`);
  await gateway.seed("nvim-app-topic", [...filler, "où est a.*Needle?", "there"]);
  await gateway.seed("nvim-elsewhere-main", ["a.*Needle of another repository"]);
  await editor.command("set ignorecase smartcase");
  expect(await says(editor, "SessionId search a.*NEEDLE")).toContain("No conversation");

  await editor.command("SessionId search a.*needle");
  await expect.poll(() => editor.lua("return #vim.fn.getqflist()")).toBe(1);
  await editor.command("cfirst");
  await expect.poll(() => editor.lua(`return vim.fn.getline("."):sub(vim.fn.col("."))`)).toBe("a.*Needle?");
});

test("an empty or unknown conversation gives one message, and no window", async () => {
  const { editor } = await fakeChat(world());
  const windows = await editor.lua("return #vim.api.nvim_list_wins()");
  expect(await says(editor, "SessionId log")).toBe(`session-id: Nothing has been said in ${MAIN} yet.`);
  expect(await says(editor, "SessionId log nothing")).toMatch(
    /^session-id: There is no conversation nothing\.[^\n]*$/,
  );
  expect(await editor.lua("return #vim.api.nvim_list_wins()")).toBe(windows);
});
