---An agent's command line, with the proxy in front of it and without.
local process = require("session-id.companion.process")

local M = {}

local PROXY = require("session-id.root") .. "/bin/nvim-session-id.cjs"

---The variable that tells a proxy how to reach its chat.
M.LINK = "NVIM_SESSION_EDITOR"

---@param command string[]
---@return string[]
function M.wrap(command)
  -- CodeCompanion 19.0 sends SIGKILL. The shell takes that, and the proxy lives to end the agent's commands.
  local shell = { "/bin/sh", "-c", '"$@"; exit', "sh" }
  return vim.iter({ shell, process.command(PROXY, "acp", "--"), command }):flatten():totable()
end

---The agent's own command, if the adapter runs it behind the proxy. CodeCompanion's `extend` can replace ours.
---@param adapter table
---@return string[]?
function M.unwrap(adapter)
  local command = adapter.commands and (adapter.commands.selected or adapter.commands.default) or {}
  local index = vim.fn.index(command, PROXY)
  return index >= 0 and vim.list_slice(command, index + 4) or nil
end

return M
