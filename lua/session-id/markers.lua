---Keeps NVIM_SESSION_ID and NVIM_SESSION_WORKTREE true for the current window, or else unset.
local companion = require("session-id.companion")
local config = require("session-id.config")
local directory = require("session-id.directory")
local watch = require("session-id.watch")

local M = {}

---@param markers table<string, string>
local function export(markers)
  vim.env.NVIM_SESSION_ID = markers.NVIM_SESSION_ID
  vim.env.NVIM_SESSION_WORKTREE = markers.NVIM_SESSION_WORKTREE
end

---It waits for git, so that `:cd … | terminal` is right, but never for Node to start.
local function refresh()
  local cwd = directory.current()
  watch.peek(cwd)
  export(companion.is_ready() and companion.request("env", config.query(cwd)) or {})
end

---@param on boolean
function M.enable(on)
  local group = vim.api.nvim_create_augroup("session-id.markers", {})
  if not on then
    return export({})
  end
  vim.api.nvim_create_autocmd({ "DirChanged", "ShellCmdPost" }, { group = group, callback = refresh })
  vim.api.nvim_create_autocmd("User", { group = group, pattern = "SessionIdChanged", callback = refresh })
  refresh()
  if not companion.is_ready() then
    vim.schedule(function()
      companion.call("ping", nil, function()
        if config.options.export_env then
          refresh()
        end
      end)
    end)
  end
end

return M
