local bridge = require("session-id.chat.bridge")
local companion = require("session-id.companion")
local config = require("session-id.config")
local dialog = require("session-id.dialog")

local M = {}

---Longer than the companion waits for a backend, so that its reason comes first.
local TIMEOUT_MS = 30000

function M.check()
  if vim.fn.has("nvim-0.11") == 0 then
    return vim.health.error("Neovim is too old.", "Install Neovim 0.11 or newer.")
  end
  local report, problem = companion.request("ping")
  if report then
    local params = { query = config.query(vim.fn.getcwd(0)), codecompanion = bridge.version() }
    report, problem = companion.wait("health.check", params, TIMEOUT_MS, dialog())
  end
  for _, line in ipairs(report or { { "start", "Companion" }, { "error", problem } }) do
    vim.health[line[1]](unpack(line, 2))
  end
end

return M
