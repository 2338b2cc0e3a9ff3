---The user's adapters: recognising ours, and describing them to the companion.
local agent_command = require("session-id.agent.command")
local async = require("session-id.async")
local bridge = require("session-id.chat.bridge")

local M = { HEADER = "X-Hermes-Session-Id" }

---`hermes` gets every feature. `other` is a gateway that CodeCompanion talks to by itself, with our id.
---`agent` is a local one behind the proxy.
---@param adapter table
---@return "hermes"|"other"|"agent"|nil
function M.kind(adapter)
  local kind = agent_command.unwrap(adapter) and "agent" or nil
  for name, value in pairs(adapter.headers or {}) do
    if type(value) == "function" and tostring(name):lower() == M.HEADER:lower() then
      return "hermes"
    elseif value == require("session-id").header then
      kind = "other"
    end
  end
  return kind
end

---The adapters that keep conversations, each with its `key` in the user's configuration. The one that a
---command means is first: this chat's, else the last chat's, else the default.
---@param chat? table
---@return { key?: string, adapter: table }[]
function M.all(chat)
  local function keeps_conversations(each)
    return M.kind(each.adapter) == "hermes" or M.kind(each.adapter) == "agent"
  end
  local found = vim.tbl_filter(keeps_conversations, bridge.version() and bridge.configured() or {})
  chat = chat or bridge.chat()
  if chat and keeps_conversations(chat) then
    local index = vim.iter(ipairs(found)):find(function(_, each)
      return each.adapter.name == chat.adapter.name
    end)
    table.insert(found, 1, { key = index and table.remove(found, index).key, adapter = chat.adapter })
  end
  return found
end

---An adapter's `env` with each `cmd:` run, which CodeCompanion would block the editor for.
---@async
---@param adapter table
---@return table
local function env_of(adapter)
  local env = vim.tbl_extend("force", {}, adapter.env or {})
  env[agent_command.LINK] = nil
  for name, value in pairs(env) do
    if type(value) == "string" and vim.startswith(value, "cmd:") then
      local result = async.await(function(resume)
        vim.system({ "sh", "-c", value:sub(5) }, { text = true }, resume)
      end)
      if result.code ~= 0 then
        error(("The command for `%s` in the adapter `%s` failed."):format(name, adapter.name), 0)
      end
      env[name] = function()
        return vim.trim(result.stdout)
      end
    end
  end
  return env
end

---@async
---@param adapter table
---@return table
function M.describe(adapter)
  local command, name = agent_command.unwrap(adapter), adapter.name
  if command then
    local fields = { command = command, auth_method = adapter.defaults.auth_method }
    local own, env = bridge.resolve(adapter, env_of(adapter), fields)
    own.env = vim.tbl_extend("force", vim.uv.os_environ(), vim.tbl_map(tostring, env))
    return vim.tbl_extend("error", own, { kind = "agent", name = name, directory = vim.fn.getcwd() })
  end
  local headers, options = {}, bridge.http_options()
  for header, value in pairs(adapter.headers) do
    headers[header] = header:lower() == M.HEADER:lower() and "" or value
  end
  local fields =
    { url = adapter.url, headers = headers, raw = adapter.raw or {}, parameters = adapter.parameters or {} }
  local own = bridge.resolve(adapter, env_of(adapter), fields)
  return {
    kind = "gateway",
    name = name,
    label = adapter.formatted_name,
    url = own.url,
    headers = vim.tbl_map(tostring, own.headers),
    proxy = options.proxy,
    insecure = options.allow_insecure,
    flags = vim.tbl_map(tostring, own.raw),
    env = vim.uv.os_environ(),
    parameters = vim.tbl_extend("keep", vim.empty_dict(), own.parameters, adapter.body or {}),
  }
end

return M
