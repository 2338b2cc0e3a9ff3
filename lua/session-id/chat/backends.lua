---The user's adapters: making one for Hermes, recognising ours, and describing them to the companion.
local agent_command = require("session-id.agent.command")
local bridge = require("session-id.chat.bridge")
local companion = require("session-id.companion")
local config = require("session-id.config")

local M = {}

local HEADER = "X-Hermes-Session-Id"

---@class SessionId.AdapterOptions
---@field url? string|function
---@field api_key? string|function Spelled as in an adapter's `env`.
---@field name? string

---The value for an adapter's header. Only a chat turn has one.
---@param adapter? table Without it, the current id.
---@return string?
function M.header(adapter)
  if adapter ~= nil then
    return bridge.bound_id(adapter)
  end
  return (companion.request("get", config.query(vim.fn.getcwd(0))))
end

---@param opts SessionId.AdapterOptions
---@return table
function M.hermes(opts)
  config.validate(
    opts,
    { url = { "string", "function" }, api_key = { "string", "function" }, name = "string" }
  )
  local url = opts.url or "http://127.0.0.1:8642"
  return require("codecompanion.adapters").extend("openai_compatible", {
    name = opts.name or "hermes",
    formatted_name = opts.name or "Hermes",
    env = {
      -- Inline edits and titles use this URL as it is.
      url = type(url) == "string" and (url:gsub("/+$", ""):gsub("/v1$", "")) or url,
      api_key = opts.api_key or "API_SERVER_KEY",
    },
    headers = { [HEADER] = M.header },
    -- Plain values, or CodeCompanion blocks the editor to ask for the models.
    schema = { model = { default = "hermes-agent", choices = { "hermes-agent" } } },
  })
end

---`hermes` gets every feature. `other` is a gateway that CodeCompanion talks to by itself, with our id.
---`agent` is a local one behind the proxy.
---@param adapter table
---@return "hermes"|"other"|"agent"|nil
function M.kind(adapter)
  local kind = agent_command.unwrap(adapter) and "agent" or nil
  for name, value in pairs(adapter.headers or {}) do
    if type(value) == "function" and tostring(name):lower() == HEADER:lower() then
      return "hermes"
    elseif value == M.header then
      kind = "other"
    end
  end
  return kind
end

---@param adapter table
---@return boolean
function M.keeps_conversations(adapter)
  return M.kind(adapter) == "hermes" or M.kind(adapter) == "agent"
end

---@async
---@param adapter table
---@return table
function M.describe(adapter)
  if M.kind(adapter) == "agent" then
    return agent_command.describe(adapter)
  end
  local resolve, options = bridge.resolver(adapter), bridge.http_options()
  local own_headers, headers = {}, vim.empty_dict()
  for name, value in pairs(adapter.headers) do
    if name:lower() ~= HEADER:lower() then
      own_headers[name] = value
    end
  end
  for name, value in pairs(resolve(own_headers)) do
    headers[name] = tostring(value)
  end
  return {
    kind = "gateway",
    name = adapter.name,
    label = adapter.formatted_name,
    url = resolve(adapter.url),
    headers = headers,
    proxy = options.proxy,
    insecure = options.allow_insecure,
    flags = vim.tbl_map(tostring, resolve(adapter.raw or {})),
    env = vim.uv.os_environ(),
    parameters = vim.tbl_extend(
      "keep",
      vim.empty_dict(),
      resolve(adapter.parameters or {}),
      adapter.body or {}
    ),
  }
end

---Our adapters in the user's configuration, each with its `key` there. The one that a command means is first:
---this chat's, else the last chat's, else the default.
---@param chat? table
---@return { key?: string, adapter: table }[]
function M.all(chat)
  if not bridge.version() then
    return {}
  end
  local configured, default = bridge.configured()
  local found = {}
  for key, adapter in vim.spairs(configured) do
    if M.keeps_conversations(adapter) then
      table.insert(found, key == default and 1 or #found + 1, { key = key, adapter = adapter })
    end
  end
  chat = chat or bridge.chat()
  if chat and M.keeps_conversations(chat.adapter) then
    local index = vim.iter(ipairs(found)):find(function(_, each)
      return each.adapter.name == chat.adapter.name
    end)
    table.insert(found, 1, { key = index and table.remove(found, index).key, adapter = chat.adapter })
  end
  return found
end

---Describes the first of `all`, and the others whose names are `wanted`: a `cmd:` may ask for a password.
---@async
---@param chat? table
---@param wanted string[]
---@return table[]
function M.describe_all(chat, wanted)
  local described = {}
  for index, each in ipairs(M.all(chat)) do
    if index == 1 then
      described[1] = M.describe(each.adapter)
    elseif vim.list_contains(wanted, each.adapter.name) then
      local ok, description = pcall(M.describe, each.adapter)
      described[#described + 1] = ok and description or nil
    end
  end
  return described
end

return M
