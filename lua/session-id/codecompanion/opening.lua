---What happens, without blocking, when a chat opens or comes to lead to another conversation.
local async = require("session-id.async")
local companion = require("session-id.companion")
local config = require("session-id.config")
local history = require("session-id.codecompanion.history")
local homes = require("session-id.codecompanion.home")
local ui = require("session-id.ui")
local watch = require("session-id.watch")

local M = {}

---The conversation that each chat was last prepared for.
---@type table<SessionId.Session, string>
local prepared = setmetatable({}, { __mode = "k" })

---@async
---@param session SessionId.Session
---@param home SessionId.Home
---@param cwd string
local function offer_adoption(session, home, cwd)
  local earlier = companion.await("hermes.offer", { home = home, query = config.query(cwd) }).id
  local question = ("Hermes has an earlier conversation from this folder, %s. Adopt it?"):format(earlier)
  if earlier and session:is_open() and ui.confirm(question) then
    require("session-id.conversations").adopt(earlier, session)
  end
end

---@async
---@param session SessionId.Session
---@param id string
---@param cwd? string Absent for an attached conversation, which is not checked.
local function open(session, id, cwd)
  local key = session:key(id)
  local function is_current()
    return prepared[session] == key and session:is_open() and session:kind() == "hermes"
  end
  history.hide(session)
  local home = homes.await(session.chat.adapter)

  -- A first message may have got there first.
  local reservation = session:reservation(id)
    or cwd and companion.await("hermes.reserve", { home = home, id = id })
    or { id = id }
  if not is_current() then
    return
  end
  id, key = session:hold(reservation), session:key(reservation.id)
  prepared[session] = key
  if session.pin then
    session.pin.id = id
  end

  if cwd and reservation.begins then
    offer_adoption(session, home, cwd)
  elseif (config.options.restore or not cwd) and history.is_welcome(session) then
    local stored = companion.await("hermes.history", { home = home, id = id })
    if is_current() then
      history.show(session, id, stored)
    end
  end
end

---@param session SessionId.Session
function M.prepare(session)
  async.run(function()
    local pin, cwd = session.pin, session:directory()
    watch.peek(cwd)
    -- Loaded now, so that the first message does not wait for it.
    require("session-id.codecompanion.submit")
    -- With no id, the first submit says why.
    local ok, id = pcall(function()
      return pin and pin.id or companion.await("get", config.query(cwd))
    end)
    if ok and session:is_open() and session:kind() == "hermes" and prepared[session] ~= session:key(id) then
      prepared[session] = session:key(id)
      open(session, id, not pin and cwd or pin and pin.cwd)
    end
  end, ui.warn_once)
end

return M
