---The subcommands that manage stored conversations. Each gets the chat under the cursor, if there is one.
local ChatState = require("session-id.chat.state")
local backends = require("session-id.chat.backends")
local bridge = require("session-id.chat.bridge")
local chats = require("session-id.chat")
local companion = require("session-id.companion")
local config = require("session-id.config")
local directory = require("session-id.directory")
local picker = require("session-id.picker")
local ui = require("session-id.ui")
local watch = require("session-id.watch")

local M = {}

---@param state? SessionId.ChatState
---@return table
function M.query(state)
  return config.query(state and state:directory() or directory.current())
end

---The parameters of a method that looks on all backends.
---@async
---@param state? SessionId.ChatState
---@param more? table
---@return table
function M.params(state, more)
  local query = M.query(state)
  return vim.tbl_extend(
    "force",
    { query = query, adapters = backends.describe_all(state and state.chat) },
    more or {}
  )
end

---@async
---@param prompt string
---@param params table
---@param state? SessionId.ChatState
---@return SessionId.Row?
function M.pick(prompt, params, state)
  local rows = picker.fetch("conversations.list", params).rows
  if #rows == 0 then
    return ui.info(
      params.all and "There are no conversations yet." or "This repository has no conversations yet."
    )
  end
  local id = state and state:status() or companion.await("info", params.query).id
  return picker.pick(prompt, rows, { current = { id = id, adapter = params.adapters[1].name } })
end

---Opens a chat that is pinned to a conversation.
---@param destination SessionId.Destination
---@param state? SessionId.ChatState
function M.open(destination, state)
  local found = vim.iter(backends.all(state and state.chat)):find(function(each)
    return each.key and (not destination.adapter or each.adapter.name == destination.adapter)
  end)
  if not found then
    error("CodeCompanion's configuration has no adapter for that. See `:help session-id-setup`.", 0)
  end
  assert(ChatState.of(bridge.open(found.key).bufnr)):hold(destination)
end

---The work in the query's directory has another conversation. The chat that asked follows, even if it is pinned.
---@async
---@param query table
---@param state? SessionId.ChatState
local function follow_change(query, state)
  watch.store(query.cwd, companion.await("get", query))
  if state and state.pin then
    state:hold()
  end
  chats.refresh()
end

---@async
---@param state? SessionId.ChatState
function M.new(state)
  local query = M.query(state)
  local id = companion.await("conversations.new", { query = query })
  follow_change(query, state)
  ui.info(("New conversation: %s"):format(id))
end

---@async
---@param state? SessionId.ChatState
---@param argument? string
function M.list(state, argument)
  if argument and argument ~= "all" then
    error("Usage: :SessionId list [all]", 0)
  end
  local row = M.pick("Attach to a conversation", M.params(state, { all = argument ~= nil }), state)
  if row then
    M.open(row, state)
  end
end

---@async
---@param state? SessionId.ChatState
---@param id? string
function M.attach(state, id)
  if not id then
    error("Usage: :SessionId attach {id}", 0)
  end
  M.open(companion.await("conversations.find", M.params(state, { id = id })), state)
end

---@async
---@param state? SessionId.ChatState
---@param id? string
function M.adopt(state, id)
  local params = M.params(state, { id = id, all = true, force = false })
  local first = params.adapters[1].name
  if not id then
    local row = M.pick("Adopt a conversation", params, state)
    if not row then
      return
    end
    params.id, params.on = row.id, row.adapter
  end
  local outcome = companion.await("conversations.adopt", params)
  if outcome.holder then
    local holder =
      ui.one_line(("%s in %s"):format(outcome.holder.branch or "work", outcome.holder.root or "use"))
    if not ui.confirm(("%s belongs to %s. Take it from there?"):format(params.id, holder)) then
      return
    end
    params.force = true
    outcome = companion.await("conversations.adopt", params)
  end
  follow_change(params.query, state)
  local elsewhere = outcome.adapter ~= first and (" It is on the adapter `%s`."):format(outcome.adapter) or ""
  ui.info(("Adopted %s.%s"):format(params.id, elsewhere))
end

---@async
---@param state? SessionId.ChatState
function M.prune(state)
  local params = M.params(state, { keep = {} })
  for _, each in pairs(ChatState.all) do
    vim.list_extend(params.keep, { each.pin and each.pin.id })
    vim.list_extend(params.keep, { each.used[1] and each.used[1].id })
  end
  local found = picker.fetch("conversations.prunable", params)
  local rows, unneeded, hidden, archived = found.rows, found.unneeded, 0, 0
  if #rows + unneeded == 0 then
    return ui.info("Nothing to prune.")
  end
  while #rows + unneeded > 0 do
    local all, records =
      { text = ("  Hide all %d"):format(#rows) }, { text = ("  Forget %d deleted"):format(unneeded) }
    local more = vim.list_extend(#rows > 1 and { all } or {}, unneeded > 0 and { records } or {})
    local choice = picker.pick("Hide a conversation whose work is gone", rows, { more = more })
    if not choice then
      break
    elseif choice == records then
      unneeded = 0
      companion.await("conversations.forget", params)
    else
      params.rows = choice == all and rows or { choice }
      local counts = companion.await("conversations.prune", params)
      hidden, archived = hidden + counts.hidden, archived + counts.archived
      rows = vim.tbl_filter(function(row)
        return not vim.list_contains(params.rows, row)
      end, rows)
    end
  end
  ui.info(("Hidden: %d. Also archived on a gateway: %d."):format(hidden, archived))
end

return M
