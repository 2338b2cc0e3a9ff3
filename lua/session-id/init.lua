local ChatState = require("session-id.chat.state")
local backends = require("session-id.chat.backends")
local bridge = require("session-id.chat.bridge")
local companion = require("session-id.companion")
local config = require("session-id.config")
local directory = require("session-id.directory")
local watch = require("session-id.watch")

-- An adapter can require this before `plugin/` has run, and its chat needs the autocommands.
if not vim.g.loaded_session_id then
  dofile(require("session-id.root") .. "/plugin/session-id.lua")
end

local M = {}

---@class SessionId.Conversation
---@field id string
---@field repo? string
---@field branch? string
---@field root? string
---@field repo_key? string Equal for all work in one repository.

---@class SessionId.Info: SessionId.Conversation
---@field remote? string
---@field linked_worktree boolean
---@field claimed boolean
---@field why string
---@field warning? string

---@param opts? SessionId.Options
function M.setup(opts)
  local before = config.options
  config.set(opts)
  if not vim.deep_equal(before, config.options) then
    companion.stop()
  end
  if before.export_env or config.options.export_env then
    require("session-id.markers").enable(config.options.export_env)
  end
end

---The value for an adapter's header. Only a chat turn has one.
---@param adapter? table Without it, the current id.
---@return string?
function M.header(adapter)
  if adapter ~= nil then
    return bridge.bound_id(adapter)
  end
  return (companion.request("get", config.query(directory.current())))
end

---@class SessionId.AdapterOptions
---@field url? string|function
---@field api_key? string|function Spelled as in an adapter's `env`.
---@field name? string

---A CodeCompanion adapter for Hermes.
---@param opts? SessionId.AdapterOptions
---@return table
function M.adapter(opts)
  opts = opts or {}
  config.validate(
    opts,
    { url = { "string", "function" }, api_key = { "string", "function" }, name = "string" }
  )
  local url = opts.url or "http://127.0.0.1:8642"
  -- Inline edits and titles use this URL as it is.
  url = type(url) == "string" and url:gsub("/+$", ""):gsub("/v1$", "") or url
  return require("codecompanion.adapters").extend("openai_compatible", {
    name = opts.name or "hermes",
    formatted_name = opts.name or "Hermes",
    env = { url = url, api_key = opts.api_key or "API_SERVER_KEY" },
    headers = { [backends.HEADER] = M.header },
    -- Plain values, or CodeCompanion blocks the editor to ask for the models.
    schema = { model = { default = "hermes-agent", choices = { "hermes-agent" } } },
  })
end

---CodeCompanion's ACP adapter of that name, with one conversation for each branch. `"hermes"` runs `hermes acp`.
---@param name string
---@param overrides? table
---@return table
function M.agent(name, overrides)
  return require("session-id.agent")(name, overrides)
end

---The id of a directory. This claims it.
---@param where? SessionId.Where
---@return string? id
---@return string? problem
function M.get(where)
  local cwd, problem = directory.of(where)
  if not cwd then
    return nil, problem
  end
  local id, failure = companion.request("get", config.query(cwd))
  watch.store(cwd, id)
  return id, failure
end

---Everything about the id of a directory. This claims nothing.
---@param where? SessionId.Where
---@return SessionId.Info? info
---@return string? problem
function M.info(where)
  local cwd, problem = directory.of(where)
  if not cwd then
    return nil, problem
  end
  return companion.request("info", config.query(cwd))
end

---The id for the window being drawn, from memory. It is empty while there is none.
---@return string
function M.status()
  local win = vim.g.statusline_winid or vim.api.nvim_get_current_win()
  local state = ChatState.of(vim.api.nvim_win_get_buf(win))
  if state then
    return state:status() or ""
  end
  return watch.peek(directory.of_window(win)) or ""
end

---What the conversation that `status()` names is doing, from memory.
---@return SessionId.Activity
function M.state()
  local id, activity = M.status(), "idle"
  for _, state in pairs(ChatState.all) do
    if activity ~= "waiting" and vim.list_contains(state.active_ids, id) then
      activity = state.activity
    end
  end
  return activity
end

return M
