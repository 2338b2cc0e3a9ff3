import { expect, test } from "vitest";
import { world } from "../support/world";

test.for([
  ["UTF-8", "", Buffer.from("naïve\r\n"), "naïve\r\n"],
  ["Windows-1252", "", Buffer.from("don\x92t", "latin1"), "don’t"],
  ["UTF-16", "", Buffer.from("\uFEFFnaïve 語\r\nend", "utf16le"), "naïve 語\nend"],
  ["GBK", "set fileencodings=utf-8,cp936", Buffer.from("d6d0cec4", "hex"), "中文"],
])("a file in %s is decoded inside its message", async ([, setting, bytes, text]) => {
  const w = world();
  const editor = w.editor();
  await editor.command(setting);
  const decoded = await editor.lua(
    `return require("session-id.chat.encoding").decode("é <" .. vim.fn.readblob(...) .. ">", ...)`,
    w.write("a file.txt", bytes),
  );
  expect(decoded).toBe(`é <${text}>`);
});

test.for([
  ["````lua\n```\nx", "\n````"],
  ["~~~\nx\n~~~~\n``` a ``` b", ""],
  ["- ```lua\n  local", ""],
  ["<script>\nx", "\n</script>"],
  ["<!-- x", "\n-->"],
])("after %j a heading needs %j before it", async ([text, closer]) => {
  const code = `return require("session-id.chat.markdown").closer(...)`;
  expect(await world().editor().lua(code, text.split("\n"))).toBe(closer);
});
