---Making a CodeCompanion adapter for Hermes, and recognising one.
local M = {}

M.HEADER = "X-Hermes-Session-Id"

---@class SessionId.AdapterOptions
---@field url? string|function
---@field api_key? string|function Spelled as in an adapter's `env`.
---@field name? string

---@param value any
local function is_env(value)
  return type(value) == "string" or type(value) == "function"
end

local env_rule = { is_env, "a string or a function" }

---@param opts SessionId.AdapterOptions
---@param header function
---@return table
function M.new(opts, header)
  require("session-id.config").validate(opts, { url = env_rule, api_key = env_rule, name = { "string" } })
  local url = opts.url or "http://127.0.0.1:8642"
  return require("codecompanion.adapters").extend("openai_compatible", {
    name = opts.name or "hermes",
    formatted_name = opts.name or "Hermes",
    env = {
      url = type(url) == "string" and (url:gsub("/+$", ""):gsub("/v1$", "")) or url,
      api_key = opts.api_key or "API_SERVER_KEY",
    },
    headers = { [M.HEADER] = header },
    -- Plain values, or CodeCompanion blocks the editor to ask for the models.
    schema = { model = { default = "hermes-agent", choices = { "hermes-agent" } } },
  })
end

---A header's name as this adapter spells it.
---@param adapter table
---@param name string
---@return string?
function M.header_name(adapter, name)
  for spelled in pairs(adapter.headers or {}) do
    if tostring(spelled):lower() == name:lower() then
      return spelled
    end
  end
end

---`hermes` gets every feature. `other` is a gateway that wants the id and nothing else.
---@param adapter table
---@return "hermes"|"other"|nil
function M.kind(adapter)
  local headers = adapter.headers or {}
  if type(headers[M.header_name(adapter, M.HEADER)]) == "function" then
    return "hermes"
  end
  return vim.tbl_contains(headers, require("session-id").header) and "other" or nil
end

---@param adapter any The copy that CodeCompanion makes for one request.
---@return string?
function M.bound_id(adapter)
  return type(adapter) == "table" and adapter.session_id_bound or nil
end

---@param adapter table
---@param changes table
---@return table
function M.with(adapter, changes)
  local copy = vim.tbl_extend("force", {}, adapter, changes)
  return setmetatable(copy, getmetatable(adapter))
end

---The Hermes adapters in the user's configuration, the default for chats first.
---@return table[]
function M.configured()
  local config = require("codecompanion.config")
  local default = config.interactions.chat.adapter
  default = type(default) == "table" and default.name or default
  local found = {}
  for name, entry in vim.spairs(config.adapters.http) do
    -- A string stands for a built-in adapter.
    if name ~= "opts" and type(entry) ~= "string" then
      local ok, adapter = pcall(require("codecompanion.adapters").resolve, name)
      if ok and adapter and M.kind(adapter) == "hermes" then
        table.insert(found, name == default and 1 or #found + 1, adapter)
      end
    end
  end
  return found
end

return M
