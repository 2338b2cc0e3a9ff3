---Hands a turn on Hermes to the companion.
local Turn = require("session-id.chat.turn")
local async = require("session-id.async")
local backends = require("session-id.chat.backends")
local companion = require("session-id.companion")
local ui = require("session-id.ui")

---@param state SessionId.ChatState
---@param request SessionId.Request
---@return fun() stop
return function(state, request)
  local turn, listeners = Turn.new(state, request), {}
  for event, listener in pairs(Turn.on) do
    listeners[event] = function(data)
      return not turn.ended and state:is_open() and listener(turn, data)
    end
  end
  -- CodeCompanion cannot end a turn before its transport has returned, and an error would leave the chat locked.
  local on_reply = vim.schedule_wrap(function(outcome, problem)
    if problem then
      turn:abandon(problem)
    elseif turn.ended and outcome.note then
      ui.warn(outcome.note)
    else
      turn:finish(outcome)
    end
  end)
  async.run(function()
    local params = turn:describe()
    params.gateway = backends.describe(request.adapter)
    turn.cancel = not turn.ended and companion.call("turn.send", params, on_reply, listeners) or nil
  end, function(problem)
    on_reply(nil, problem)
  end)
  return function()
    turn:abandon()
  end
end
