---Keeps a chat's Markdown fit for the next message.
local shared = require("session-id.config").shared

local M = {}

---What must follow `lines` for a heading after them to be a heading. The chat's own parser is asked.
---@param lines string[]
---@return string
function M.closer(lines)
  local text = table.concat(lines, "\n")
  if not (text:find("```", 1, true) or text:find("~~~", 1, true) or text:find("<", 1, true)) then
    return ""
  end
  ---@param closer string
  ---@return string? block The block that would swallow the heading.
  local function open_block(closer)
    local source, row = text .. closer .. "\n\n## x\n", #lines + (closer == "" and 1 or 2)
    local node = vim.treesitter.get_string_parser(source, "markdown"):parse()[1]:root()
    node = node:named_descendant_for_range(row, 0, row, 1) or node
    while node:parent() and node:type() ~= "fenced_code_block" and node:type() ~= "html_block" do
      node = assert(node:parent())
    end
    return node:parent() and vim.treesitter.get_node_text(node, source)
  end

  local block = open_block("")
  if not block then
    return ""
  end
  local fence = block:match("^%s*(```+)") or block:match("^%s*(~~~+)")
  local end_tag = ("</%s>"):format(block:match("^%s*<(%a+)") or "pre")
  for _, closer in ipairs({ fence or end_tag, ">", "?>", "-->", "]]>" }) do
    if not open_block("\n" .. closer) then
      return "\n" .. closer
    end
  end
  return ""
end

---What ends an answer, so that it cannot swallow the next message.
---@param lines string[] The turn so far.
---@param note? string What the plugin has to say of it.
---@return string
function M.ending(lines, note)
  return M.closer(lines) .. (note and "\n\n" .. shared.note_prefix .. note:gsub("%s+", " ") or "")
end

---Lays blocks out one below the other, each closed so that it cannot swallow the next.
---@param blocks string[]
---@return string[]
function M.stack(blocks)
  local lines = {}
  for _, block in ipairs(blocks) do
    local own = vim.split(block, "\r?\n")
    vim.list_extend(lines, own)
    vim.list_extend(lines, vim.split(M.closer(own) .. "\n", "\n"), 2)
  end
  return lines
end

---Writes in a buffer that may be locked.
---@param bufnr integer
---@param first integer
---@param last integer
---@param lines string[]
function M.set_lines(bufnr, first, last, lines)
  local was_modifiable = vim.bo[bufnr].modifiable
  vim.bo[bufnr].modifiable = true
  vim.api.nvim_buf_set_lines(bufnr, first, last, false, lines)
  vim.bo[bufnr].modifiable = was_modifiable
end

return M
