---The one owner of a chat's state: where it is, where it has sent, and what it is doing.
local backends = require("session-id.chat.backends")
local bridge = require("session-id.chat.bridge")
local config = require("session-id.config")
local directory = require("session-id.directory")
local ui = require("session-id.ui")
local watch = require("session-id.watch")

---@alias SessionId.Activity "idle"|"working"|"waiting"

---The tables are the companion's, and `src/commands/context.ts` describes them.
---@class SessionId.ChatState
---@field chat table
---@field cwd string Its last known directory.
---@field has_opener? boolean
---@field pinned boolean
---@field pin? table Absent from a pinned chat that has had no id yet.
---@field outlook { destination?: table, header_id?: string, hint?: string } Where its next message goes.
---@field history? { claim?: string, blocks: string[] }
---@field shown? string[] The blocks that are in the buffer.
---@field used table[] Where it has sent, latest first.
---@field memory? string What the companion knows of its turns.
---@field turn? SessionId.Turn The latest.
---@field activity SessionId.Activity
---@field active_ids string[] The ids of the conversation that `activity` is about.
local ChatState = {}
ChatState.__index = ChatState

---@type table<integer, SessionId.ChatState> By buffer.
ChatState.all = {}

local NEWS = { waiting = "waits for your approval", success = "has answered", error = "failed" }

---@param chat table
---@return SessionId.ChatState
function ChatState.new(chat)
  local self =
    { chat = chat, cwd = directory.current(), pinned = config.options.pin, outlook = {}, used = {} }
  self.activity, self.active_ids = "idle", {}
  ChatState.all[chat.bufnr] = setmetatable(self, ChatState)
  return self
end

---@param bufnr integer The chat's buffer, or its prompt's.
---@return SessionId.ChatState?
function ChatState.of(bufnr)
  local chat = not ChatState.all[bufnr] and next(ChatState.all) and bridge.chat(bufnr)
  return ChatState.all[chat and chat.bufnr or bufnr]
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
  return #self.used == 0 and self.activity == "idle" and not bridge.last_answer(self.chat)
end

---An attached chat, whose pin has no directory, shows its history even without the option `restore`.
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

---The chat as the companion knows it.
---@param more? table
---@return table
function ChatState:describe(more)
  return vim.tbl_extend("force", {
    bufnr = self.chat.bufnr,
    adapter = self.chat.adapter.name,
    kind = self:kind(),
    query = config.query(self:directory()),
    pin = self.pin,
    outlook = next(self.outlook) and self.outlook,
    used = self.used,
    visible = self:is_visible(),
    unused = self:is_unused(),
    wants_history = self:wants_history(),
    carry = config.options.carry,
  }, more or {})
end

---The id that the next message goes to, from memory. Its backend may know the directory's by another.
---@return string?
function ChatState:status()
  if not self:kind() or self.pin then
    return self:kind() and self.pin.id
  end
  local id = watch.peek(self:directory())
  return id and id == self.outlook.header_id and self.outlook.destination.id or id
end

---Notes that a message is going to `destination`.
---@param destination table
function ChatState:record_use(destination)
  local use, last = vim.tbl_extend("force", destination, { adapter = self.chat.adapter.name }), self.used[1]
  if not last or last.id ~= use.id or last.adapter ~= use.adapter then
    table.insert(self.used, 1, use)
  end
  self.pin, self.outlook.hint, self.history = self.pinned and destination or nil, nil, nil
  table.insert(self.active_ids, destination.id)
end

---A chat that is out of sight says when it ends or needs the user.
---@param activity SessionId.Activity
---@param outcome? string CodeCompanion's word for how the request ended.
function ChatState:set_activity(activity, outcome)
  if activity == self.activity then
    return
  elseif self.activity == "idle" then
    self.active_ids = { self:status() or "", not self.pin and watch.peek(self.cwd) or nil }
  end
  local id, news = self.active_ids[#self.active_ids], NEWS[outcome or activity]
  self.activity, self.active_ids = activity, activity == "idle" and {} or self.active_ids
  if news and self:is_open() and not self:is_visible() then
    ui.info(("The chat for %s %s."):format(id, news))
  end
  ui.fire("SessionIdStateChanged", { id = id, state = activity, bufnr = self.chat.bufnr })
  vim.schedule(ui.redraw_status)
end

---Stops the turn too, since `:bwipeout` does not tell CodeCompanion.
function ChatState:close()
  ChatState.all[self.chat.bufnr] = nil
  self:set_activity("idle")
  if self.turn then
    vim.schedule_wrap(self.turn.abandon)(self.turn)
  end
end

return ChatState
