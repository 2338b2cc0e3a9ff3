---Chats that stay with one conversation: each branch's own, and attached ones.
local ChatState = require("session-id.chat.state")
local backends = require("session-id.chat.backends")
local bridge = require("session-id.chat.bridge")

local M = {}

---Opens a chat that is pinned to a conversation.
---@param destination SessionId.Destination
---@param current? SessionId.ChatState
---@return SessionId.ChatState
function M.open(destination, current)
  local wanted, found = destination.adapter and { destination.adapter } or destination.adapters or {}, nil
  for _, each in ipairs(backends.all(current and current.chat)) do
    if each.key and vim.list_contains(wanted, each.adapter.name) then
      found = each
      break
    elseif each.key and not destination.adapter then
      found = found or each
    end
  end
  if not found then
    error("CodeCompanion has no adapter of ours. See `:help session-id-setup`.", 0)
  end
  local state = assert(ChatState.of(bridge.open(found.key).bufnr))
  state:hold(destination)
  return state
end

---Shows the chat of the branch that `destination` names, or with `toggle` hides it if it is showing.
---@param destination SessionId.Destination
---@param toggle? boolean
---@return SessionId.ChatState
function M.show(destination, toggle)
  local own, current = nil, ChatState.current()
  for _, state in vim.spairs(ChatState.all) do
    local belongs_to = state.pin or state.used[1] or state.destination or {}
    if state:kind() and belongs_to.claim == destination.claim and not (own and own:is_visible()) then
      own = state
    end
  end
  local was_visible = own and own:is_visible()
  for _, state in pairs(ChatState.all) do
    if state:is_visible() and (state ~= own or toggle) then
      bridge.hide(state.chat)
    end
  end
  if not own then
    return M.open(destination, current)
  end
  own:hold(destination)
  if not (toggle and was_visible) then
    bridge.show(own.chat)
  end
  return own
end

return M
