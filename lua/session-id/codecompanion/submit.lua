---Decides, at each submit, whether the turn is ours and where it goes.
local companion = require("session-id.companion")
local config = require("session-id.config")
local drafts = require("session-id.codecompanion.draft")
local homes = require("session-id.codecompanion.home")
local internals = require("session-id.codecompanion.internals")
local request = require("session-id.codecompanion.request")
local ui = require("session-id.ui")

local M = {}

---@class SessionId.Route
---@field adapter table
---@field destination SessionId.Destination
---@field home? SessionId.Home Only Hermes has one.
---@field env? table

---@param chat table
local function require_known(chat)
  local mismatch = internals.check(chat)
  if mismatch then
    error(mismatch, 0)
  end
end

---A first turn waits briefly for the gateway's word on the id. Without it, the local claim stands.
---@param session SessionId.Session
---@param destination SessionId.Destination
---@param home SessionId.Home
local function reserve(session, destination, home)
  if destination.cwd and not session:reservation(destination.id) then
    local params = { home = home, id = destination.id, wait_ms = config.options.timeout_ms / 2 }
    destination.id = session:hold(companion.request("hermes.reserve", params) or { id = destination.id })
  end
end

---Raises the reason why the turn cannot go.
---@param session SessionId.Session
---@param previous? SessionId.Destination
---@return SessionId.Route
local function find_route(session, previous)
  local destination, problem = previous, nil
  if not destination then
    destination, problem = session:destination()
  end
  if not destination then
    error(problem, 0)
  end
  local route = { adapter = session.chat.adapter, destination = destination }
  if session:kind() == "hermes" then
    route.home, route.env = homes.resolve(route.adapter)
    reserve(session, destination, route.home)
  end
  return route
end

---@param session SessionId.Session
---@param draft SessionId.Draft
local function require_whole_text(session, draft)
  local dropped = session:kind() == "hermes" and drafts.dropped_line(session.chat, draft)
  if dropped and not session.warned[dropped] then
    session.warned[dropped] = true
    local cure = "Put that part in a code fence, or send again to go without it."
    error(
      ("CodeCompanion would drop your text from “%s”. %s"):format(
        vim.fn.strcharpart(dropped, 0, 40),
        cure
      ),
      0
    )
  end
end

---The user is sending. Returning `false` leaves the text in the buffer.
---@param session SessionId.Session
---@return boolean
function M.before(session)
  -- CodeCompanion swallows a callback's error, and sends.
  local ok, problem = pcall(function()
    require_known(session.chat)
    local draft = drafts.take(session.chat)
    if session:kind() then
      require_whole_text(session, draft)
      draft.route = find_route(session)
      request.expect(session.chat.adapter)
    end
    session.draft = draft
  end)
  if ok or not session:kind() then
    return true
  end
  ui.error("Not sent. " .. tostring(problem))
  return false
end

---The turn is about to go, and may be one that CodeCompanion made itself.
---@param session SessionId.Session
---@param payload table
function M.submitted(session, payload)
  local chat, draft = session.chat, session.draft
  session.draft = nil
  if not session:kind() then
    return
  end
  request.expect(chat.adapter)
  ---@type SessionId.Submit
  local submit = { session = session, draft = draft, route = draft and draft.route }
  -- `vim.g.codecompanion_adapter` can replace the adapter in the middle of a submit.
  if not submit.route or submit.route.adapter ~= chat.adapter then
    local ok, found = pcall(function()
      require_known(chat)
      return find_route(session, not draft and session.last or nil)
    end)
    submit.route, submit.problem = ok and found or nil, not ok and tostring(found) or nil
  end
  request.claim(payload, submit)
end

return M
