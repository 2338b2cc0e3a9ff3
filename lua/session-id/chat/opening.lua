---What happens, without blocking, when a chat is shown or comes to lead to another conversation.
local async = require("session-id.async")
local backends = require("session-id.chat.backends")
local companion = require("session-id.companion")
local config = require("session-id.config")
local history = require("session-id.chat.history")
local ui = require("session-id.ui")

local M = {}

---For each chat, the conversation that it was last opened on, and what was found there.
---@type table<SessionId.ChatState, { key: string, empty?: boolean, borrows?: string, offered?: string }>
local openings = setmetatable({}, { __mode = "k" })

---@param state SessionId.ChatState
---@return string?
local function carry_hint(state)
  local opening, last, next_one = openings[state], state.used[1], state.destination
  if not (opening and opening.empty and last and next_one) then
    return nil
  elseif last.repo_key ~= next_one.repo_key then
    return "This conversation is empty: it has not seen the turns above."
  elseif last.id == next_one.id and last.adapter == state.chat.adapter.name then
    return nil
  elseif opening.borrows or (config.options.carry and last.adapter == state.chat.adapter.name) then
    return "This conversation is empty, so the last one goes along."
  end
  return "This conversation is empty.\n:SessionId carry takes the last one along."
end

---@async
---@param state SessionId.ChatState
---@param params table
---@param offer { id: string, question: string }
local function offer_adoption(state, params, offer)
  local choice = ui.select(offer.question, { "Yes", "No" })
  if choice == "Yes" then
    companion.await(
      "conversations.adopt",
      { adapters = { params.adapter }, query = params.query, id = offer.id, force = true }
    )
    if state.pin then
      state:hold()
    end
    M.prepare(state)
  elseif choice == "No" then
    companion.await("chat.decline", vim.tbl_extend("force", params, { id = offer.id }))
  end
end

---@async
---@param state SessionId.ChatState
---@param opening table
local function open(state, opening)
  local params = state:place({ adapter = backends.describe(state.chat.adapter) })
  local found = companion.await("chat.open", params)
  if openings[state] ~= opening or not state:is_open() then
    return
  end
  state:set_destination(found.destination, state.header_id)
  opening.empty, opening.borrows = found.empty, found.borrows
  history.label(state, carry_hint(state))

  if found.offer and found.offer.id ~= opening.offered then
    opening.offered = found.offer.id
    offer_adoption(state, params, found.offer)
  elseif not found.empty and state:is_unused() and (config.options.restore or not found.destination.cwd) then
    local blocks =
      companion.await("chat.history", { adapter = params.adapter, destination = found.destination })
    if openings[state] == opening then
      history.show(state, blocks)
      history.label(state)
    end
  end
end

---@param state SessionId.ChatState
---@return boolean
function M.has_history(state)
  return openings[state] ~= nil and openings[state].empty == false
end

---@param state SessionId.ChatState
function M.prepare(state)
  async.run(function()
    -- With no id, the first submit says why.
    local ok, destination = false, nil
    if state:kind() then
      ok, destination = pcall(companion.await, "chat.destination", state:place())
    end
    if not state:is_open() then
      return
    end
    local key = ok and table.concat({ state.chat.adapter.name, destination.claim or "", destination.id }, " ")
    local previous = openings[state] or {}
    if key == previous.key then
      return history.label(state, carry_hint(state))
    end

    openings[state] = { key = key or "", offered = previous.offered }
    if previous.key then
      history.show(state, {})
    end
    if ok then
      state:set_destination(destination)
    end
    history.label(state)
    if ok and backends.keeps_conversations(state.chat.adapter) then
      open(state, openings[state])
    end
  end, function(problem)
    -- The chat tries again when it is next shown. A message that is under way reports the problem itself.
    openings[state] = nil
    if state:is_open() and state:is_unused() then
      ui.warn_once(problem)
    end
  end)
end

return M
