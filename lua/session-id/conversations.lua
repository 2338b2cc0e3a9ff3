---The subcommands that manage stored conversations.
local Session = require("session-id.codecompanion.session")
local chats = require("session-id.codecompanion")
local companion = require("session-id.companion")
local config = require("session-id.config")
local directory = require("session-id.directory")
local picker = require("session-id.picker")
local resolve_home = require("session-id.codecompanion.home").await
local ui = require("session-id.ui")
local watch = require("session-id.watch")

local M = {}

---@type string[] The ids that were last listed, for completion.
M.listed = {}

---The current home, then those of the user's other adapters that the registry has seen in use.
---@async
---@return SessionId.Home[] homes
---@return table[] adapters In the same order.
local function find_homes()
  local current, configured = chats.adapters()
  if not current then
    error("CodeCompanion has no Hermes adapter. See `:help session-id-setup`.", 0)
  end
  local homes, adapters = { resolve_home(current) }, { current }
  local recorded = #configured > 1 and companion.await("hermes.homes") or {}
  for _, adapter in ipairs(configured) do
    local ok, home = false, nil
    if vim.list_contains(recorded, adapter.name) then
      ok, home = pcall(resolve_home, adapter)
    end
    if ok then
      table.insert(homes, home)
      table.insert(adapters, adapter)
    end
  end
  return homes, adapters
end

---@param session? SessionId.Session
---@return table
local function query_of(session)
  return config.query(session and session:directory() or directory.current())
end

---The work in `cwd` now has the id `id`. The chat that asked for that follows, even if it is pinned.
---@param cwd string
---@param id string
---@param session? SessionId.Session
local function moved(cwd, id, session)
  watch.store(cwd, id)
  if session and session.pin then
    session.pin = nil
    session:destination()
  end
  chats.refresh()
end

---@async
---@param prompt string
---@param params { homes: SessionId.Home[], query: table, all: boolean }
---@param session? SessionId.Session
---@return SessionId.Row?
local function pick(prompt, params, session)
  local rows = picker.fetch("hermes.list", params).rows
  M.listed = vim.tbl_map(function(row)
    return row.id
  end, rows)
  if #rows == 0 then
    return ui.info(params.all and "No conversations yet." or "No conversations in this repository yet.")
  end
  local current = session and session.pin or companion.request("info", params.query) or {}
  return ui.select(prompt, rows, picker.formatter(rows, params.homes, current.id))
end

---@async
---@param session? SessionId.Session
function M.new(session)
  local query, adapter = query_of(session), chats.adapters()
  local old = companion.await("get", query)
  local home = adapter and resolve_home(adapter)
  local renewed = companion.await("hermes.renew", { home = home, id = old, refused = false })
  moved(query.cwd, renewed.id, session)
  ui.info(("New conversation: %s"):format(renewed.id))
  if renewed.warning then
    ui.warn(renewed.warning)
  end
end

---@async
---@param all boolean
---@param session? SessionId.Session
function M.list(all, session)
  local query = query_of(session)
  local homes, adapters = find_homes()
  local row = pick("Attach to a conversation", { homes = homes, query = query, all = all }, session)
  if row then
    chats.open(adapters[row.home + 1], row)
  end
end

---@async
---@param id string
---@param session? SessionId.Session
function M.attach(id, session)
  local query = query_of(session)
  local homes, adapters = find_homes()
  local found = companion.await("hermes.find", { homes = homes, query = query, id = id })
  chats.open(adapters[found.home + 1], found)
end

---@async
---@param id? string
---@param session? SessionId.Session
function M.adopt(id, session)
  local query = query_of(session)
  local homes = find_homes()
  id = id or (pick("Adopt a conversation", { homes = homes, query = query, all = true }, session) or {}).id
  if not id then
    return
  end
  local params = { homes = homes, query = query, id = id, force = false }
  local outcome = companion.await("hermes.adopt", params)
  if outcome.holder then
    local holder =
      ui.one_line(("%s in %s"):format(outcome.holder.branch or "work", outcome.holder.root or "use"))
    if not ui.confirm(("%s belongs to %s. Take it from there?"):format(id, holder)) then
      return
    end
    params.force = true
    outcome = companion.await("hermes.adopt", params)
  end
  moved(query.cwd, id, session)
  local elsewhere = outcome.home > 0
    and (" Its history is on the adapter `%s`."):format(homes[outcome.home + 1].name)
  ui.info(("Adopted %s.%s"):format(id, elsewhere or ""))
end

---@return string[]
local function ids_in_use()
  local ids = {}
  for _, session in pairs(Session.all) do
    table.insert(ids, session.pin and session.pin.id)
    table.insert(ids, session.last and session.last.id)
  end
  return ids
end

---@async
function M.prune()
  local homes = find_homes()
  local rows = picker.fetch("hermes.prunable", { homes = homes, keep = ids_in_use() }).rows
  if #rows == 0 then
    return ui.info("Nothing to prune.")
  end
  local format, archived = picker.formatter(rows, homes), 0
  while #rows > 0 do
    local choices =
      vim.list_extend(vim.list_slice(rows), #rows > 1 and { ("  Archive all %d"):format(#rows) } or {})
    local choice = ui.select("Archive a conversation whose work is gone", choices, function(item)
      return type(item) == "string" and item or format(item)
    end)
    if not choice then
      break
    end
    local everything = type(choice) == "string"
    archived = archived
      + companion.await("hermes.archive", { homes = homes, rows = everything and rows or { choice } })
    rows = vim.tbl_filter(function(row)
      return not everything and row ~= choice
    end, rows)
  end
  ui.info(("Archived %d."):format(archived))
end

return M
