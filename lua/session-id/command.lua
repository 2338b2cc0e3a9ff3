---`:SessionId` and its subcommands. The companion runs most of them, and this applies the effects.
local ChatState = require("session-id.chat.state")
local async = require("session-id.async")
local branch = require("session-id.chat.branch")
local bridge = require("session-id.chat.bridge")
local chats = require("session-id.chat")
local companion = require("session-id.companion")
local config = require("session-id.config")
local dialog = require("session-id.dialog")
local directory = require("session-id.directory")
local log = require("session-id.log")
local ui = require("session-id.ui")
local watch = require("session-id.watch")

local M = {}

---@class SessionId.Subcommand
---@field run? async fun(state?: SessionId.ChatState, argument?: string) Without this, the companion runs it.
---@field takes? "id"|string[] What its argument completes to. Without this, it takes none.

---@param state? SessionId.ChatState
---@return table
local function query_of(state)
  return config.query(state and state:directory() or directory.current())
end

---@param method string
---@param params table
---@return any
local function request(method, params)
  local result, problem = companion.request(method, params)
  if problem then
    error(problem, 0)
  end
  return result
end

---The id that a command is about. What the statusline shows can lag behind a switch.
---@param state? SessionId.ChatState
---@return string
local function current_id(state)
  if state and state.pin then
    return state.pin.id
  end
  local id = request("info", query_of(state)).id
  return state and state:id_for(id) or id
end

---@param effects table
---@param state? SessionId.ChatState
---@param cwd string
local function apply(effects, state, cwd)
  if effects.changed then
    watch.store(cwd, effects.changed)
    if state and state.pin then
      state:hold()
    end
    chats.refresh()
  elseif effects.open then
    branch.open(effects.open, state)
  elseif effects.attach and state and state:is_open() then
    bridge.attach(state.chat, effects.attach)
    state.hint = nil
    chats.refresh()
  elseif effects.edit then
    log.show(effects.edit)
  elseif effects.quickfix then
    log.refresh()
    vim.fn.setqflist({}, " ", effects.quickfix)
    -- An entry opens in the window that the list was opened from, which should not be the chat's.
    vim.fn.win_gotoid(state and vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(win)
      return not ChatState.of(vim.api.nvim_win_get_buf(win))
    end) or 0)
    vim.cmd("botright copen")
  end
  if effects.message then
    ui.info(effects.message)
  end
end

---@async
---@param name string
---@param state? SessionId.ChatState
---@param argument? string
local function run_in_companion(name, state, argument)
  local params = {
    query = query_of(state),
    argument = argument,
    chat = state and {
      id = current_id(state),
      adapter = state.chat.adapter.name,
      is_agent = state:kind() == "agent",
      pin = state.pin,
      used = state.used,
    },
    in_use = ChatState.ids_in_use(),
    ignorecase = vim.o.ignorecase,
    smartcase = vim.o.smartcase,
  }
  local effects = companion.await("command." .. name, params, dialog(state and state.chat))
  apply(effects, state, params.query.cwd)
end

---@param pinned boolean
---@return fun(state?: SessionId.ChatState)
local function pinning(pinned)
  return function(state)
    if not state then
      error("Run this in a chat with one of our adapters.", 0)
    end
    local destination = pinned and state.pin or request("chat.destination", { query = query_of(state) })
    if pinned then
      state:hold(destination)
    else
      state:release()
    end
    watch.redraw()
    chats.refresh()
    ui.info((pinned and "Pinned to %s" or "Unpinned. Now following %s"):format(destination.id))
  end
end

---@type table<string, SessionId.Subcommand>
M.subcommands = {
  info = {},
  new = {},
  prune = {},
  list = { takes = { "all" } },
  attach = { takes = "id" },
  adopt = { takes = "id" },
  log = { takes = "id" },
  search = { takes = {} },
  pin = { run = pinning(true) },
  unpin = { run = pinning(false) },
  chat = {
    run = function(state)
      branch.show(request("chat.destination", { query = query_of(state) }), true)
    end,
  },
  carry = {
    takes = "id",
    run = function(state, id)
      run_in_companion("carry", state or branch.show(request("chat.destination", { query = query_of() })), id)
    end,
  },
  build = {
    run = function()
      ui.info("Building the companion…")
      require("session-id.companion.build")(require("session-id.root"), function(problem)
        if problem then
          return ui.error(problem)
        end
        companion.stop()
        ui.info("The companion is built.")
      end)
    end,
  },
}

local names = vim.fn.sort(vim.tbl_keys(M.subcommands))

---@param line string What follows `:SessionId`.
function M.run(line)
  local name, argument = line:match("^%s*(%S*)%s*(.-)%s*$")
  local state, subcommand = ChatState.current(), M.subcommands[name]
  argument = argument ~= "" and argument or nil
  async.run(function()
    if name == "" then
      ui.info(current_id(state))
    elseif not subcommand then
      error(("Unknown subcommand `%s`. Use %s."):format(name, table.concat(names, ", ")), 0)
    elseif argument and not subcommand.takes then
      error(("`:SessionId %s` takes no argument."):format(name), 0)
    elseif subcommand.run then
      subcommand.run(state, argument)
    else
      run_in_companion(name, state, argument)
    end
  end, ui.error)
end

---@param line string The command line, up to the cursor.
---@return string[]
function M.complete(line)
  local words = vim.split(line:match("Sess%a*%s+(.*)$") or "", "%s+")
  local choices = #words == 1 and names or #words == 2 and (M.subcommands[words[1]] or {}).takes
  if choices == "id" then
    choices = companion.request("conversations.ids", { query = query_of(ChatState.current()) })
  end
  return vim.tbl_filter(function(choice)
    return vim.startswith(choice, words[#words])
  end, choices or {})
end

return M
