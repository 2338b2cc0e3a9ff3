local config = require("session-id.config")

local M = {}

---@class SessionId.Where
---@field cwd? string
---@field win? integer A window's id, or 0 for the current one.
---@field tab? integer A tab page's handle, or 0 for the current one.

---A window's `:lcd`, else its tab's `:tcd`, else the global directory. Empty if that has been deleted.
---@param win integer
---@return string
function M.of_window(win)
  return vim.fn.getcwd(win, vim.api.nvim_tabpage_get_number(vim.api.nvim_win_get_tabpage(win)))
end

---@return string
function M.current()
  return vim.fn.getcwd(0)
end

---@param where SessionId.Where
---@return string
local function find(where)
  config.validate(where, { cwd = "string", win = "number", tab = "number" })
  if where.cwd then
    local path = vim.fs.normalize(where.cwd, { expand_env = false })
    if vim.startswith(path, "/") then
      return path
    end
    return M.current() == "" and "" or vim.fs.joinpath(M.current(), path)
  elseif where.win then
    return M.of_window(where.win)
  elseif where.tab then
    return vim.fn.getcwd(-1, vim.api.nvim_tabpage_get_number(where.tab))
  end
  return M.current()
end

---@param where? SessionId.Where
---@return string? cwd
---@return string? problem
function M.of(where)
  if where == nil then
    return M.current()
  end
  local ok, found = pcall(find, where)
  if not ok then
    return nil, (found:gsub("^.-%.lua:%d+: ", ""))
  end
  return found
end

return M
