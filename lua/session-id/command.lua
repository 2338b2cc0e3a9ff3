---`:SessionId` and its subcommands.
local ChatState = require("session-id.chat.state")
local async = require("session-id.async")
local chats = require("session-id.chat")
local companion = require("session-id.companion")
local conversations = require("session-id.conversations")
local ui = require("session-id.ui")
local watch = require("session-id.watch")

local M = {}

---@class SessionId.Subcommand
---@field run async fun(state?: SessionId.ChatState, argument?: string)
---@field complete? fun(): string[] Without this, it takes no argument.

local INFO_FIELDS =
  { "id", "repo", "branch", "root", "remote", "linked_worktree", "claimed", "why", "warning" }

---@param state? SessionId.ChatState
---@return table
local function describe(state)
  if state and state.pin then
    return vim.tbl_extend("force", state.pin, { why = "This chat is pinned to it." })
  end
  local info, problem = companion.request("info", conversations.query(state))
  if not info then
    error(problem, 0)
  end
  -- The chat's backend may know the conversation by another id than the gateway used last.
  if state and state.destination and state.header_id == info.id then
    info.id = state.destination.id
  end
  return info
end

---@param state? SessionId.ChatState
local function show_info(state)
  local info, lines = describe(state), {}
  for _, field in ipairs(INFO_FIELDS) do
    if info[field] ~= nil then
      table.insert(lines, ("%-16s %s"):format(field, ui.one_line(tostring(info[field]))))
    end
  end
  ui.info("\n" .. table.concat(lines, "\n"))
end

---@param pinned boolean
---@return fun(state?: SessionId.ChatState)
local function pinning(pinned)
  return function(state)
    if not state then
      error("Run this in a chat with one of our adapters.", 0)
    elseif pinned then
      state:hold(state.pin)
    else
      state:release()
    end
    watch.redraw()
    chats.refresh()
    ui.info((pinned and "Pinned to %s" or "Unpinned. Now following %s"):format(describe(state).id))
  end
end

local function build()
  ui.info("Building the companion…")
  require("session-id.companion.build")(require("session-id.root"), function(problem)
    if problem then
      return ui.error(problem)
    end
    companion.stop()
    ui.info("The companion is built.")
  end)
end

---@return string[]
local function ids()
  return companion.request("conversations.ids", { query = conversations.query(ChatState.current()) }) or {}
end

---@type table<string, SessionId.Subcommand>
M.subcommands = {
  info = { run = show_info },
  pin = { run = pinning(true) },
  unpin = { run = pinning(false) },
  new = { run = conversations.new },
  list = {
    run = conversations.list,
    complete = function()
      return { "all" }
    end,
  },
  attach = { run = conversations.attach, complete = ids },
  adopt = { run = conversations.adopt, complete = ids },
  prune = { run = conversations.prune },
  build = { run = build },
}

---@return string[]
local function names()
  return vim.fn.sort(vim.tbl_keys(M.subcommands))
end

---@param line string What follows `:SessionId`.
function M.run(line)
  local name, argument = line:match("^%s*(%S*)%s*(.-)%s*$")
  local state, subcommand = ChatState.current(), M.subcommands[name]
  async.run(function()
    if name == "" then
      return ui.info(describe(state).id)
    elseif not subcommand then
      error(("Unknown subcommand `%s`. Use %s."):format(name, table.concat(names(), ", ")), 0)
    elseif argument ~= "" and not subcommand.complete then
      error(("`:SessionId %s` takes no argument."):format(name), 0)
    end
    subcommand.run(state, argument ~= "" and argument or nil)
  end, ui.error)
end

---@param line string The command line, up to the cursor.
---@return string[]
function M.complete(line)
  local words = vim.split(line:match("Sess%a*%s+(.*)$") or "", "%s+")
  local subcommand, choices = M.subcommands[words[1]], {}
  if #words == 1 then
    choices = names()
  elseif #words == 2 and subcommand and subcommand.complete then
    choices = subcommand.complete()
  end
  return vim.tbl_filter(function(choice)
    return vim.startswith(choice, words[#words])
  end, choices)
end

return M
