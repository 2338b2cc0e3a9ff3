---What the plugin knows of one chat, and where its next message goes.
local adapters = require("session-id.codecompanion.adapter")
local companion = require("session-id.companion")
local config = require("session-id.config")
local directory = require("session-id.directory")
local watch = require("session-id.watch")

---@class SessionId.Destination: SessionId.Conversation
---@field cwd? string The directory that it was worked out from. An attached conversation has none.

---@class SessionId.Reservation
---@field id string
---@field key? string
---@field begins? boolean Whether the conversation was new, on this machine and on the gateway.

---@class SessionId.Session
---@field chat table
---@field origin string The directory that the chat began in.
---@field cwd string Its last known directory.
---@field visited table<string, true> The directories that it began in and has sent from.
---@field has_opener? boolean
---@field pinned? boolean
---@field pin? SessionId.Destination Absent from a pinned chat that has had no id yet.
---@field last? SessionId.Destination Where the previous turn went.
---@field reserved? SessionId.Reservation The last one.
---@field draft? SessionId.Draft The submit that is under way.
---@field history? string[] The restored lines.
---@field warned table<string, true> What a submit was refused for since the last turn. Sending again overrules it.
---@field allowed table<string, true> Other repositories' files that the user chose to send.
local Session = {}
Session.__index = Session

---@type table<integer, SessionId.Session> By buffer.
Session.all = {}

---@param chat table
---@return SessionId.Session
function Session.new(chat)
  local win = vim.fn.bufwinid(chat.bufnr)
  local cwd = win == -1 and directory.current() or directory.of_window(win)
  local self = setmetatable({ chat = chat, cwd = cwd, warned = {}, allowed = {} }, Session)
  self.origin = self:directory()
  self.visited = { [self.origin] = true }
  Session.all[chat.bufnr] = self
  return self
end

---@param bufnr integer
---@return SessionId.Session?
function Session.of(bufnr)
  return Session.all[bufnr]
end

---The chat under the cursor, if it has our header.
---@return SessionId.Session?
function Session.current()
  local self = Session.all[vim.api.nvim_get_current_buf()]
  return self and self:kind() and self or nil
end

---Decided at each use, because `ga` replaces the adapter.
---@return "hermes"|"other"|nil
function Session:kind()
  return adapters.kind(self.chat.adapter)
end

---@return boolean
function Session:is_open()
  return Session.all[self.chat.bufnr] == self and vim.api.nvim_buf_is_loaded(self.chat.bufnr)
end

---The directory of the window that the chat was last opened or toggled from.
---@return string
function Session:directory()
  local opener = self.chat.buffer_context and self.chat.buffer_context.winnr
  if opener and vim.api.nvim_win_is_valid(opener) then
    self.has_opener = true
    self.cwd = directory.of_window(opener)
  elseif not self.has_opener and vim.fn.bufwinid(self.chat.bufnr) ~= -1 then
    self.cwd = directory.of_window(vim.fn.bufwinid(self.chat.bufnr))
  end
  return self.cwd
end

---From memory.
---@return string?
function Session:status()
  if self:kind() then
    return self.pin and self.pin.id or watch.peek(self:directory())
  end
end

---Where a message would go now. This claims the id.
---@return SessionId.Destination? destination
---@return string? problem
function Session:destination()
  if self.pin then
    return self.pin
  end
  local cwd = self:directory()
  local found, problem = companion.request("claim", config.query(cwd))
  watch.store(cwd, found and found.id)
  if found then
    found.cwd = cwd
    self.pin = self.pinned and found or nil
  end
  return found, problem
end

---Names a conversation: one id is another conversation on another gateway.
---@param id string
---@return string
function Session:key(id)
  return self.chat.adapter.name .. " " .. id
end

---@param id string
---@return SessionId.Reservation?
function Session:reservation(id)
  return self.reserved and self.reserved.key == self:key(id) and self.reserved or nil
end

---@param reservation SessionId.Reservation
---@return string id
function Session:hold(reservation)
  reservation.key, self.reserved = self:key(reservation.id), reservation
  return reservation.id
end

return Session
