---Binds an id to one request. The adapter's table cannot hold it, since forks and compaction share that.
---So the turn travels on the payload, and `opts.request` moves its id to the request's own adapter.
local Turn = require("session-id.codecompanion.turn")
local adapters = require("session-id.codecompanion.adapter")

local M = {}

---Hermes refuses an id with a slash.
local BARRED = "session-id.nvim/unsupported-codecompanion"

---The later flag wins. CodeCompanion's `--retry 3` would hand the agent a turn twice.
local CURL_FLAGS = { "--retry", "0", "--max-redirs", "0" }

---@class SessionId.Submit
---@field session SessionId.Session
---@field draft? SessionId.Draft Absent when CodeCompanion submits by itself.
---@field route? SessionId.Route
---@field problem? string Why there is no route.
---@field originals? table[] `chat.messages`, of which the payload holds copies.

---@param adapter table
---@param route SessionId.Route
local function for_hermes(adapter, route)
  adapter.url, adapter.env = route.home.url, route.env
  adapter.raw = vim.list_extend(vim.list_slice(adapter.raw or {}), CURL_FLAGS)
  if not adapters.header_name(adapter, "X-Hermes-Session-Key") then
    adapter.headers =
      vim.tbl_extend("force", adapter.headers, { ["X-Hermes-Session-Key"] = route.destination.repo_key })
  end
  -- This handler shows an error's raw body. The turn reports the failure itself.
  adapter.handlers = vim.deepcopy(adapter.handlers)
  local handlers = adapter.handlers.lifecycle or adapter.handlers
  local on_exit = handlers.on_exit
  handlers.on_exit = on_exit
    and function(self, response)
      return not (response and response.status >= 400) and on_exit(self, response) or nil
    end
end

---CodeCompanion's HTTP client calls this in place of its own `request`.
---@param client table
---@param payload table
---@param actions table
---@param opts table
---@return table job
local function send(client, payload, actions, opts)
  ---@type SessionId.Submit?
  local submit = payload.session_id_submit
  local route = submit and submit.route
  local shared = client.adapter
  client.adapter = adapters.with(shared, {
    session_id_bound = route and route.destination.id or false,
    opts = vim.tbl_extend("force", shared.opts, { request = shared.opts.session_id_own_request }),
  })
  if not submit then
    return client:request(payload, actions, opts)
  end

  shared.session_id_bound, payload.session_id_submit = nil, nil
  if route and not route.home then
    submit.session.last = route.destination
    return client:request(payload, actions, opts)
  end
  return Turn.new(submit, actions):start(payload.messages, function(messages, request_actions)
    for_hermes(client.adapter, assert(route))
    return client:request(
      vim.tbl_extend("force", payload, { messages = messages, tools = {} }),
      request_actions,
      opts
    )
  end)
end

---Makes Hermes refuse this adapter's requests.
---@param adapter table
function M.bar(adapter)
  adapter.session_id_bound = BARRED
end

---A turn is coming. If a later CodeCompanion sends it past `send`, Hermes refuses it rather than misfile it.
---@param adapter table
function M.expect(adapter)
  if adapter.opts.request ~= send then
    adapter.opts.session_id_own_request = adapter.opts.request or false
    adapter.opts.request = send
  end
  M.bar(adapter)
  vim.schedule(function()
    adapter.session_id_bound = nil
  end)
end

---Marks a payload as a chat turn.
---@param payload table
---@param submit SessionId.Submit
function M.claim(payload, submit)
  submit.originals = vim.list_slice(submit.session.chat.messages)
  payload.session_id_submit = submit
  if not submit.route or submit.route.home then
    for index, message in ipairs(payload.messages) do
      message.session_id_index = index
    end
  end
end

return M
