local api = require("session-id")
local companion = require("session-id.companion")
local health = vim.health

local M = {}

---Reports a problem, whose first sentence is the cause and whose rest is the next step.
---@param problem? string
local function fail(problem)
  local cause, cure = tostring(problem):match("^(.-%.) ([A-Z`].*)$")
  health.error(cause or tostring(problem), cure or "See docs/troubleshooting.md.")
end

---@return boolean
local function check_companion()
  health.start("Companion")
  local about, problem = companion.request("about")
  if not about then
    fail(problem)
    return false
  end
  health.ok(("It answers, on Node %s."):format(about.node))
  if about.problem then
    fail(about.problem)
  else
    health.ok("The registry is " .. about.registry)
  end

  local info, failure = api.info()
  if not info then
    fail(failure)
  else
    health.ok(("The id here is %s. %s"):format(info.id, info.why))
    if info.warning then
      health.warn(info.warning)
    end
  end
  return true
end

---@return boolean
local function check_codecompanion()
  health.start("CodeCompanion")
  if not pcall(require, "codecompanion") then
    health.warn("It is not installed.", "Install olimorris/codecompanion.nvim to chat. Ids work without it.")
    return false
  end
  local internals = require("session-id.codecompanion.internals")
  local version, problem = internals.version(), internals.check()
  if problem then
    fail(problem)
  elseif tonumber(tostring(version):match("%d+")) ~= internals.KNOWN_MAJOR then
    fail(internals.mismatch("version " .. (version or "unknown")))
  else
    health.ok(("Version %s has all that the plugin relies on."):format(version))
  end
  return not problem
end

local function check_gateways()
  health.start("Gateways")
  local current, configured = require("session-id.codecompanion").adapters()
  if not current then
    health.warn("No adapter has the header X-Hermes-Session-Id.", "See :help session-id-setup")
  end
  for _, adapter in ipairs(#configured > 0 and configured or { current }) do
    local address, problem
    local home = require("session-id.codecompanion.home").resolve(adapter)
    companion.call("hermes.probe", { home = home }, function(...)
      address, problem = ...
    end)
    vim.wait(require("session-id.config").options.timeout_ms, function()
      return address ~= nil or problem ~= nil
    end, 10)
    if address then
      health.ok(("`%s` at %s answers, and accepts the key."):format(adapter.name, address))
    else
      fail(problem or ("The gateway `%s` is slow to answer. Check its logs."):format(adapter.name))
    end
  end
end

function M.check()
  if vim.fn.has("nvim-0.11") == 0 then
    return health.error("Neovim is too old.", "Install Neovim 0.11 or newer.")
  end
  local answers = check_companion()
  if check_codecompanion() and answers then
    check_gateways()
  end
end

return M
