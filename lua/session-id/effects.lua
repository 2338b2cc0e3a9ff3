---Does what a command has decided. `Effects` in `src/commands/context.ts` describes the fields.
local ChatState = require("session-id.chat.state")
local backends = require("session-id.chat.backends")
local bridge = require("session-id.chat.bridge")
local chats = require("session-id.chat")
local log = require("session-id.log")
local ui = require("session-id.ui")
local watch = require("session-id.watch")

---@param wanted { adapters: string[], or_any?: boolean }
---@param current? SessionId.ChatState
---@return string? key
local function adapter_key(wanted, current)
  local any
  for _, each in ipairs(backends.all(current and current.chat)) do
    if each.key and vim.list_contains(wanted.adapters, each.adapter.name) then
      return each.key
    end
    any = any or each.key
  end
  return wanted.or_any and any or nil
end

---@param list table
local function open_quickfix(list)
  log.refresh()
  vim.fn.setqflist({}, " ", list)
  -- An entry opens in the window that the list was opened from, which should not be a chat's.
  local windows = vim.list_extend({ vim.api.nvim_get_current_win() }, vim.api.nvim_tabpage_list_wins(0))
  vim.fn.win_gotoid(vim.iter(windows):find(function(win)
    return not ChatState.of(vim.api.nvim_win_get_buf(win))
  end) or 0)
  vim.cmd("botright copen")
end

---@param state SessionId.ChatState
---@param effects table
local function change_chat(state, effects)
  if effects.show then
    bridge.show(state.chat, true)
  end
  if effects.pin ~= nil then
    state.pinned, state.pin = effects.pin ~= false, effects.pin or nil
  end
  if effects.attach then
    bridge.attach(state.chat, effects.attach)
    state.outlook.hint = nil
  end
end

---@param effects table
---@param state? SessionId.ChatState The chat that the command was given in.
---@param cwd string
return function(effects, state, cwd)
  local key = effects.open and adapter_key(effects.open, state)
  if effects.open and not key then
    return ui.error("CodeCompanion has no adapter of ours. See `:help session-id-setup`.")
  elseif effects.changed then
    watch.store(cwd, effects.changed)
  end
  for _, bufnr in ipairs(effects.hide or {}) do
    if ChatState.all[bufnr] then
      bridge.show(ChatState.all[bufnr].chat, false)
    end
  end
  if key or effects.chat then
    state = ChatState.all[key and bridge.open(key).bufnr or effects.chat]
  end
  if state and state:is_open() then
    change_chat(state, effects)
  end
  if effects.changed or effects.pin ~= nil or effects.attach then
    ui.redraw_status()
    chats.refresh()
  elseif effects.edit then
    log.show(effects.edit)
  elseif effects.quickfix then
    open_quickfix(effects.quickfix)
  end
  if effects.message then
    ui.info(effects.message)
  end
end
