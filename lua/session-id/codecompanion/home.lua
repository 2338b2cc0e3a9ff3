---A gateway's address and key, as an adapter gives them.
local adapters = require("session-id.codecompanion.adapter")
local async = require("session-id.async")
local internals = require("session-id.codecompanion.internals")

local M = {}

---@class SessionId.Home
---@field name string
---@field url string Where turns are posted.
---@field headers table<string, string> They hold the key.

---@param value any
---@return fun(): any
local function constant(value)
  return function()
    return value
  end
end

---Blocks while a `cmd:` in the adapter's `env` runs, as a request does.
---@param adapter table
---@return SessionId.Home home
---@return table env The adapter's `env` with nothing left to run.
function M.resolve(adapter)
  local utils = internals.adapter_utils()
  local resolved = utils.get_env_vars(adapters.with(adapter, { session_id_bound = false }))
  local headers = vim.empty_dict()
  for name, value in pairs(utils.set_env_vars(resolved, adapter.headers)) do
    headers[name] = name:lower() ~= adapters.HEADER:lower() and tostring(value) or nil
  end
  -- A base URL that ends in `/` or `/v1` doubles them.
  local url =
    vim.trim(utils.set_env_vars(resolved, adapter.url)):gsub("([^:])//+", "%1/"):gsub("/v1/v1/", "/v1/")
  return { name = adapter.name, url = url, headers = headers }, vim.tbl_map(constant, resolved.env_replaced)
end

---@async
---@param adapter table
---@return SessionId.Home
function M.await(adapter)
  local env = {}
  for name, value in pairs(adapter.env or {}) do
    local command = type(value) == "string" and value:match("^cmd:(.*)")
    local result = command
      and async.await(function(resume)
        vim.system({ "sh", "-c", command }, { text = true }, resume)
      end)
    if result and result.code ~= 0 then
      error(("The command for `%s` in the adapter `%s` failed."):format(name, adapter.name), 0)
    end
    env[name] = result and constant(vim.trim(result.stdout)) or value
  end
  return (M.resolve(adapters.with(adapter, { env = env })))
end

---A gateway, or a proxy before it, may quote the request.
---@param home SessionId.Home
---@param text string
---@return string
function M.without_keys(home, text)
  for name, value in pairs(home.headers) do
    local key = value:gsub("^Bearer ", "")
    if name:lower() ~= "content-type" and #key >= 8 then
      text = text:gsub(vim.pesc(key), "…")
    end
  end
  return text
end

return M
