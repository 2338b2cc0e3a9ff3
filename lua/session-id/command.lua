---`:SessionId` and its subcommands. The companion runs them, and `effects.lua` does what it answers.
local ChatState = require("session-id.chat.state")
local apply = require("session-id.effects")
local companion = require("session-id.companion")
local config = require("session-id.config")
local dialog = require("session-id.dialog")
local directory = require("session-id.directory")
local ui = require("session-id.ui")

local M = {}

---@type table<string, false|"id"|string[]> What each one's argument completes to, if it takes one.
M.subcommands = {
  adopt = "id",
  attach = "id",
  build = false,
  carry = "id",
  chat = false,
  info = false,
  list = { "all" },
  log = "id",
  new = false,
  pin = false,
  prune = false,
  search = {},
  unpin = false,
}
local names = vim.fn.sort(vim.tbl_keys(M.subcommands))

---These ask no backend, and what the user does next relies on them. So the editor waits.
local AT_ONCE = { id = true, pin = true, unpin = true, chat = true }

---@return SessionId.ChatState? state The chat under the cursor, if it is ours.
local function current_chat()
  local state = ChatState.of(vim.api.nvim_get_current_buf())
  return state and state:kind() and state or nil
end

---@param state? SessionId.ChatState
---@param argument? string
---@return table
local function invocation(state, argument)
  local chats = {}
  for _, each in vim.spairs(ChatState.all) do
    table.insert(chats, each:describe())
  end
  return {
    query = config.query(state and state:directory() or directory.current()),
    argument = argument,
    chat = state and state:describe(),
    chats = chats,
    ignorecase = vim.o.ignorecase,
    smartcase = vim.o.smartcase,
  }
end

---@param name string
---@param state? SessionId.ChatState
---@param argument? string
function M.execute(name, state, argument)
  local params = invocation(state, argument)
  local function on_reply(effects, problem)
    if problem then
      return ui.error(problem)
    end
    apply(effects, state, params.query.cwd)
  end
  if AT_ONCE[name] then
    on_reply(companion.request("command." .. name, params))
  else
    companion.call("command." .. name, params, on_reply, dialog(state and state.chat))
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

---@param line string What follows `:SessionId`.
function M.run(line)
  local name, argument = line:match("^%s*(%S*)%s*(.-)%s*$")
  if name ~= "" and M.subcommands[name] == nil then
    ui.error(("Unknown subcommand `%s`. Use %s."):format(name, table.concat(names, ", ")))
  elseif argument ~= "" and not M.subcommands[name] then
    ui.error(("`:SessionId %s` takes no argument."):format(name))
  elseif name == "build" then
    build()
  else
    M.execute(name == "" and "id" or name, current_chat(), argument)
  end
end

---@param line string The command line, up to the cursor.
---@return string[]
function M.complete(line)
  local words = vim.split(line:match("Sess%a*%s+(.*)$") or "", "%s+")
  local choices = #words == 1 and names or #words == 2 and M.subcommands[words[1]]
  if choices == "id" then
    choices = companion.request("conversations.ids", invocation(current_chat()))
  end
  return vim.tbl_filter(function(choice)
    return vim.startswith(choice, words[#words])
  end, choices or {})
end

return M
