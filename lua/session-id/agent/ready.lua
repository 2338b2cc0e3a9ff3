---Puts a submit off until the agent is ready. CodeCompanion would freeze the editor, and connect a second time.
local bridge = require("session-id.chat.bridge")
local link = require("session-id.agent.link")
local ui = require("session-id.ui")

---@type table<table, integer> For each chat whose submit is put off, when to give up.
local deadlines = setmetatable({}, { __mode = "k" })

---@param chat table
---@return "ready"|"starting"|"ended"
local function status_of(chat)
  local connection, has_session = bridge.connection(chat)
  if connection and not link.of(chat) then
    return "ended"
  end
  return has_session and "ready" or "starting"
end

---The first releases of CodeCompanion 19 have no event for this.
---@param state SessionId.ChatState
local function poll(state)
  local chat, status = state.chat, status_of(state.chat)
  if not deadlines[chat] or not state:is_open() or state:kind() ~= "agent" then
    deadlines[chat] = nil
  elseif status == "ready" then
    deadlines[chat] = nil
    chat:submit()
  elseif status == "ended" or vim.uv.now() > deadlines[chat] then
    deadlines[chat] = nil
    ui.error("Not sent, because the agent has not started. See `:checkhealth session-id`.")
  else
    vim.defer_fn(function()
      poll(state)
    end, 5)
  end
end

---@param state SessionId.ChatState
---@return boolean is_ready If not, the chat submits again by itself.
return function(state)
  local chat, status = state.chat, status_of(state.chat)
  if status == "ready" then
    deadlines[chat] = nil
  elseif not deadlines[chat] then
    deadlines[chat] = vim.uv.now() + (chat.adapter.defaults.timeout or 20000)
    vim.schedule(function()
      if status == "ended" then
        bridge.reconnect(chat)
      end
      poll(state)
    end)
  end
  return status == "ready"
end
