---CodeCompanion attaches a file's raw bytes, whatever their encoding.
local M = {}

---Puts the file in `text` as `:edit` would show it.
---@param text string A message that was made from the file.
---@param path? string
---@return string
function M.decode(text, path)
  if not path or not text:find("[%z\128-\255]") then
    return text
  end
  local bufnr = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_call(bufnr, function()
    vim.cmd("silent! noautocmd keepalt 0read ++edit " .. vim.fn.fnameescape(path))
  end)
  local lines, encoding = vim.api.nvim_buf_get_lines(bufnr, 0, -2, false), vim.bo[bufnr].fileencoding
  vim.api.nvim_buf_delete(bufnr, { force = true })
  if encoding == "" or encoding == "utf-8" then
    return text
  end
  local raw = vim.fn.readblob(path)
  local first, last = text:find(raw, 1, true)
  -- Such a file is usually Windows-1252, which has punctuation where Latin-1 has control codes.
  local decoded = encoding == "latin1" and vim.iconv(raw, "cp1252", "utf-8") or table.concat(lines, "\n")
  return first and text:sub(1, first - 1) .. decoded .. text:sub(last + 1) or text
end

return M
