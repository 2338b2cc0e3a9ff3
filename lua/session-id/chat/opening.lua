---Shows a chat where it leads, without blocking. One call for a chat runs at a time.
local agent = require("session-id.agent.link")
local backends = require("session-id.chat.backends")
local companion = require("session-id.companion")
local config = require("session-id.config")
local dialog = require("session-id.dialog")
local history = require("session-id.chat.history")
local ui = require("session-id.ui")

---@type table<SessionId.ChatState, { key?: string, is_running?: boolean, again?: boolean }>
local openings = setmetatable({}, { __mode = "k" })

---@param state SessionId.ChatState
---@return SessionId.Listeners
local function listeners_of(state)
  local listeners, pin, adapter = dialog(state.chat), state.pin, state.chat.adapter
  function listeners.adapter()
    return backends.keeps_conversations(adapter) and backends.describe(adapter) or nil
  end
  function listeners.leads_to(news)
    if state:is_open() and state.pin == pin then
      state:set_destination(news)
      pin = state.pin
      history.label(state)
      agent.follow(state)
    end
  end
  function listeners.history(blocks)
    -- An agent's history comes from its proxy, which has the session open.
    if state:kind() ~= "agent" then
      history.show(state, blocks)
    end
  end
  return listeners
end

---@param state SessionId.ChatState
local function prepare(state)
  if not state:is_open() then
    return
  end
  local opening = openings[state] or {}
  openings[state], opening.again = opening, opening.is_running
  history.label(state)
  agent.follow(state)
  if opening.is_running or not state:kind() then
    return
  end

  opening.is_running = true
  local params = state:place({
    adapter = state.chat.adapter.name,
    prepared = opening.key,
    last = state.used[1],
    wants_history = state:kind() ~= "agent" and state:wants_history(),
    carry = config.options.carry,
  })
  companion.call("chat.prepare", params, function(key, problem)
    -- After a failure the chat tries again when it is next shown. A message reports the problem itself.
    opening.is_running, opening.key = false, key or ""
    if problem and state:is_open() and state:is_unused() then
      ui.warn_once(problem)
    end
    if opening.again then
      prepare(state)
    end
  end, listeners_of(state))
end

return prepare
