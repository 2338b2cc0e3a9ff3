---The one owner of a chat's state: where it is, where it has sent, and what it is doing.
local backends = require("session-id.chat.backends")
local bridge = require("session-id.chat.bridge")
local companion = require("session-id.companion")
local config = require("session-id.config")
local directory = require("session-id.directory")
local ui = require("session-id.ui")
local watch = require("session-id.watch")

---@class SessionId.Destination: SessionId.Conversation
---@field cwd? string The directory that it was worked out from. An attached conversation has none.
---@field claim? string The same for a branch's conversations on all backends.
---@field adapters? string[] The names of the adapters that it was last used through.
---@field adapter? string The name of the adapter that reaches it.
---@field home? table Set if it is in another home than that adapter's agent has.

---@alias SessionId.Activity "idle"|"working"|"waiting"

---@class SessionId.ChatState
---@field chat table
---@field cwd string Its last known directory.
---@field has_opener? boolean
---@field pinned? boolean
---@field pin? SessionId.Destination Absent from a pinned chat that has had no id yet.
---@field destination? SessionId.Destination Where its next message goes, as last worked out.
---@field header_id? string The directory's id at that time.
---@field has_history? boolean Whether anything was stored there.
---@field hint? string What the prompt says of that conversation.
---@field used SessionId.Destination[] Where it has sent, latest first.
---@field memory? string What the companion knows of its turns.
---@field stop_turn? fun()
---@field activity SessionId.Activity
---@field active_ids string[] The ids of the conversation that `activity` is about.
local ChatState = {}
ChatState.__index = ChatState

---@type table<integer, SessionId.ChatState> By buffer.
ChatState.all = {}

local ENDINGS = { success = "has answered", error = "failed" }

---@param chat table
---@return SessionId.ChatState
function ChatState.new(chat)
  local fields = { chat = chat, cwd = directory.current(), used = {}, activity = "idle", active_ids = {} }
  local self = setmetatable(fields, ChatState)
  self.pinned = config.options.pin
  ChatState.all[chat.bufnr] = self
  return self
end

---@param bufnr integer The chat's buffer, or its prompt's.
---@return SessionId.ChatState?
function ChatState.of(bufnr)
  local chat = not ChatState.all[bufnr] and next(ChatState.all) and bridge.chat(bufnr)
  return ChatState.all[chat and chat.bufnr or bufnr]
end

---The chat under the cursor, if it is ours.
---@return SessionId.ChatState?
function ChatState.current()
  local self = ChatState.of(vim.api.nvim_get_current_buf())
  return self and self:kind() and self or nil
end

---@param id string
---@return SessionId.Activity
function ChatState.activity_of(id)
  local activity = "idle"
  for _, state in pairs(ChatState.all) do
    if activity ~= "waiting" and vim.list_contains(state.active_ids, id) then
      activity = state.activity
    end
  end
  return activity
end

---@return string[]
function ChatState.ids_in_use()
  local ids = {}
  for _, state in pairs(ChatState.all) do
    ids[#ids + 1] = state.pin and state.pin.id
    ids[#ids + 1] = state.used[1] and state.used[1].id
  end
  return ids
end

---Decided at each use, because `ga` replaces the adapter.
---@return string?
function ChatState:kind()
  return backends.kind(self.chat.adapter)
end

---@return boolean
function ChatState:is_open()
  return ChatState.all[self.chat.bufnr] == self and vim.api.nvim_buf_is_loaded(self.chat.bufnr)
end

---@return boolean
function ChatState:is_visible()
  return vim.fn.bufwinid(self.chat.bufnr) ~= -1
end

---@return boolean
function ChatState:is_unused()
  return #self.used == 0 and self.activity == "idle" and not bridge.has_answer(self.chat)
end

---An attached chat shows its history even without the option `restore`.
---@return boolean
function ChatState:wants_history()
  return self:is_unused() and (config.options.restore or (self.pin ~= nil and not self.pin.cwd))
end

---The directory of the window that the chat was last opened or toggled from.
---@return string
function ChatState:directory()
  local opener = bridge.opener(self.chat)
  if opener and vim.api.nvim_win_is_valid(opener) then
    self.has_opener, self.cwd = true, directory.of_window(opener)
  elseif not self.has_opener and self:is_visible() then
    self.cwd = directory.of_window(vim.fn.bufwinid(self.chat.bufnr))
  end
  return self.cwd
end

---The companion's parameters for where the chat is.
---@param more? table
---@return table
function ChatState:place(more)
  return vim.tbl_extend("force", { query = config.query(self:directory()), pin = self.pin }, more or {})
end

---The id that the next message goes to, from memory.
---@return string?
function ChatState:status()
  if not self:kind() then
    return nil
  elseif self.pin then
    return self.pin.id
  end
  return self:id_for(watch.peek(self:directory()))
end

---The chat's backend may know the conversation by another id than the gateway that was used last.
---@param header_id? string The directory's id.
---@return string?
function ChatState:id_for(header_id)
  return self.destination and header_id == self.header_id and self.destination.id or header_id
end

---@param news { destination: SessionId.Destination, header_id?: string, has_history?: boolean, hint?: string }
function ChatState:set_destination(news)
  self.destination, self.header_id = news.destination, news.header_id
  self.has_history, self.hint = news.has_history, news.hint
  self.pin = self.pinned and news.destination or nil
end

---Holds the chat on a conversation: the one given, or else the one of this moment.
---@param destination? SessionId.Destination
function ChatState:hold(destination)
  self.pinned = true
  self.pin = destination or companion.request("chat.destination", { query = config.query(self:directory()) })
end

---@param source SessionId.ChatState The chat that this one was forked from.
function ChatState:inherit(source)
  self.pinned, self.pin, self.memory, self.used =
    source.pinned, source.pin, source.memory, vim.list_slice(source.used)
end

function ChatState:forget_turns()
  self.memory, self.used = nil, {}
end

---Stops the turn too, since `:bwipeout` does not tell CodeCompanion.
function ChatState:close()
  ChatState.all[self.chat.bufnr] = nil
  if self.stop_turn then
    vim.schedule(self.stop_turn)
  end
  self:set_activity("idle")
end

function ChatState:release()
  self.pinned, self.pin = false, nil
end

---Notes that a message is going to `destination`.
---@param destination SessionId.Destination
function ChatState:record_use(destination)
  local use = vim.tbl_extend("force", destination, { adapter = self.chat.adapter.name })
  local last = self.used[1]
  if not last or last.id ~= use.id or last.adapter ~= use.adapter then
    table.insert(self.used, 1, use)
  end
  self.pin, self.hint = self.pinned and destination or nil, nil
  table.insert(self.active_ids, destination.id)
end

---A chat that is out of sight says when it ends or needs the user.
---@param activity SessionId.Activity
---@param outcome? string CodeCompanion's word for how the request ended.
function ChatState:set_activity(activity, outcome)
  if activity == self.activity then
    return
  elseif self.activity == "idle" then
    self.active_ids = { self:status() or "" }
    self.active_ids[2] = not self.pin and watch.peek(self.cwd) or nil
  end
  local id = self.active_ids[#self.active_ids]
  self.activity, self.active_ids = activity, activity == "idle" and {} or self.active_ids

  local news = activity == "waiting" and "waits for your approval" or ENDINGS[outcome]
  if news and self:is_open() and not self:is_visible() then
    ui.info(("The chat for %s %s."):format(id, news))
  end
  local data = { id = id, state = activity, bufnr = self.chat.bufnr }
  vim.api.nvim_exec_autocmds("User", { pattern = "SessionIdStateChanged", data = data, modeline = false })
  vim.schedule(watch.redraw)
end

return ChatState
