---Shows a chat where it leads, without blocking. One call for a chat runs at a time.
local agent = require("session-id.agent.link")
local companion = require("session-id.companion")
local dialog = require("session-id.dialog")
local draw = require("session-id.chat.view")
local ui = require("session-id.ui")

---@type table<SessionId.ChatState, { key?: string, is_running?: boolean, again?: boolean }>
local openings = setmetatable({}, { __mode = "k" })

---@param state SessionId.ChatState
local function prepare(state)
  if not state:is_open() then
    return
  end
  local opening = openings[state] or {}
  openings[state], opening.again = opening, opening.is_running
  draw(state)
  agent.follow(state)
  if opening.is_running or not state:kind() then
    return
  end

  local listeners, pin = dialog(state.chat), state.pin
  function listeners.leads_to(outlook)
    if state.pin == pin then
      pin = state.pinned and outlook.destination or nil
      state.outlook, state.pin = outlook, pin
      draw(state)
      agent.follow(state)
    end
  end
  function listeners.history(history)
    state.history = history
    draw(state)
  end
  opening.is_running = true
  companion.call("chat.prepare", state:describe({ prepared = opening.key }), function(key, problem)
    -- After a failure the chat tries again when it is next shown. A message reports the problem itself.
    opening.is_running, opening.key = false, key or ""
    if problem and state:is_open() and state:is_unused() then
      ui.warn_once(problem)
    end
    if opening.again then
      prepare(state)
    end
  end, listeners)
end

return vim.schedule_wrap(prepare)
