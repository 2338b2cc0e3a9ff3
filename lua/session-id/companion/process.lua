---One run of the companion: starting it, ending it, and saying why it failed.
local config = require("session-id.config")
local root = require("session-id.root")

local M = {}

local MINIMUM_NODE = 20
local CURE = ("Install Node %d or newer, or set the option `node`."):format(MINIMUM_NODE)

---@class SessionId.Process
---@field channel integer
---@field pid integer
---@field stderr string The end of what it wrote there.
---@field answered? boolean Whether it ever worked.
---@field timed_out? boolean
---@field ended? boolean

---@param ... string
---@return string[]
local function node(...)
  return vim.iter({ config.options.node, { ... } }):flatten():totable()
end

---The command line that runs one of our scripts.
---@param ... string The script and its arguments.
---@return string[]
function M.command(...)
  -- Without these, V8 lets its heap grow to several times what is in use.
  return node("--optimize-for-size", "--v8-pool-size=1", ...)
end

---@param on_exit fun(process: SessionId.Process)
---@return SessionId.Process? process
---@return string? problem
function M.start(on_exit)
  -- Git gives up first, so that the error can name it.
  local git_timeout = math.ceil(config.options.timeout_ms * 0.75)
  local command = M.command(
    root .. "/rplugin/node/session-id.cjs",
    vim.g.session_id_start_directory or "/",
    tostring(git_timeout)
  )
  if vim.fn.executable(command[1]) == 0 then
    return nil, ("Node was not found: `%s` is not executable. %s"):format(command[1], CURE)
  elseif not vim.uv.fs_stat(root .. "/dist/neovim.cjs") then
    return nil, "The companion is not built. Run `:SessionId build`."
  end

  local process = { stderr = "" }
  process.channel = vim.fn.jobstart(command, {
    rpc = true,
    cwd = root,
    on_stderr = function(_, lines)
      process.stderr = (process.stderr .. table.concat(lines, "\n")):sub(-2000)
    end,
    on_exit = function()
      M.kill(process)
      process.ended = true
      on_exit(process)
    end,
  })
  if process.channel <= 0 then
    return nil, ("`%s` could not be started. %s"):format(command[1], CURE)
  end
  process.pid = vim.fn.jobpid(process.channel)
  return process
end

---Ends the whole process group, which takes a stuck git too. Safe in a fast event.
---@param process SessionId.Process
function M.kill(process)
  if not process.ended then
    vim.uv.kill(-process.pid, "sigkill")
  end
end

---@param ms number
---@return string
function M.timeout_message(ms)
  return ("There was no answer: the call timed out after %d ms. Try again, or raise timeout_ms."):format(ms)
end

---Why a process stopped answering. Node's version is asked only now, so a healthy start pays nothing.
---@param process SessionId.Process
---@return string
function M.diagnose(process)
  if process.timed_out then
    return M.timeout_message(config.options.timeout_ms)
  elseif process.answered then
    return "The companion ended before it answered. Try again."
  end
  local version = vim.trim(vim.system(node("--version")):wait(config.options.timeout_ms / 4).stdout or "")
  if (tonumber(version:match("^v(%d+)")) or MINIMUM_NODE) < MINIMUM_NODE then
    return ("Node %s is too old. %s"):format(version, CURE)
  end
  local said = process.stderr:match("%a*Error: [^\n]*") or vim.trim(process.stderr)
  return said:match("^session%-id: (.*)")
    or ("The companion failed to start (%s). Check the option `node`, then run `:SessionId build`."):format(
      said == "" and "it gave no reason" or said
    )
end

return M
