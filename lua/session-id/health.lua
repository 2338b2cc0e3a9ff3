local async = require("session-id.async")
local backends = require("session-id.chat.backends")
local bridge = require("session-id.chat.bridge")
local companion = require("session-id.companion")
local config = require("session-id.config")
local directory = require("session-id.directory")
local health = vim.health

local M = {}

---Longer than the companion waits for a backend, so that its reason comes first.
local BACKEND_TIMEOUT_MS = 30000

---@return boolean
local function check_companion()
  health.start("Companion")
  local about, problem = companion.request("about")
  if not about then
    health.error(tostring(problem))
    return false
  end
  health.ok(("It answers, on Node %s."):format(about.node))
  if about.problem then
    health.error(about.problem)
  else
    health.ok("The registry is " .. about.registry)
  end

  if vim.uv.fs_stat(about.log) then
    health.warn("There have been internal errors.", "Report them with " .. about.log .. ", then delete it.")
  else
    health.ok("There has been no internal error. One would be logged in " .. about.log)
  end

  local info, failure = companion.request("info", config.query(directory.current()))
  if not info then
    health.error(tostring(failure))
    return true
  end
  health.ok(("The id here is %s. %s"):format(info.id, info.why))
  if info.warning then
    health.warn(info.warning)
  end
  return true
end

local function check_codecompanion()
  health.start("CodeCompanion")
  local version = bridge.version()
  local major = version and tonumber(version:match("%d+"))
  if not version then
    health.warn("It is not installed.", "Install olimorris/codecompanion.nvim to chat. Ids work without it.")
  elseif major == 19 or major == 20 then
    health.ok("Version " .. version)
  else
    health.error(
      ("Version %s is not supported."):format(version),
      "Use CodeCompanion 19 or 20, or update this plugin."
    )
  end
end

local function check_backends()
  health.start("Backends")
  local all = backends.all()
  if #all == 0 then
    health.warn("No adapter keeps a conversation for each branch.", "See :help session-id-setup")
  end
  for _, each in ipairs(all) do
    local report, problem
    async.run(function()
      report = companion.await("backend.check", { adapter = backends.describe(each.adapter) })
    end, function(failure)
      problem = failure
    end)
    vim.wait(BACKEND_TIMEOUT_MS, function()
      return (report or problem) ~= nil
    end, 10)
    if report then
      health.ok(("`%s`: %s"):format(each.adapter.name, report.found))
      vim.iter(report.limits):each(health.info)
    else
      health.error(("`%s`: %s"):format(each.adapter.name, problem or "It does not answer."))
    end
  end
end

function M.check()
  if vim.fn.has("nvim-0.11") == 0 then
    return health.error("Neovim is too old.", "Install Neovim 0.11 or newer.")
  end
  local answers = check_companion()
  check_codecompanion()
  if answers then
    check_backends()
  end
end

return M
