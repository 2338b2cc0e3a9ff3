---Joins the plugin to each chat, and follows CodeCompanion's events.
local ChatState = require("session-id.chat.state")
local agent = require("session-id.agent.link")
local async = require("session-id.async")
local bridge = require("session-id.chat.bridge")
local companion = require("session-id.companion")
local history = require("session-id.chat.history")
local is_agent_ready = require("session-id.agent.ready")
local open = require("session-id.chat.opening")
local start_turn = require("session-id.chat.turn")
local ui = require("session-id.ui")

local M = {}

local group = vim.api.nvim_create_augroup("session-id.chats", {})

---Readies the chat's conversation, once the editor has nothing else to do.
---@param state SessionId.ChatState
local function prepare(state)
  vim.schedule(function()
    open(state)
  end)
end

---`/fork` hands the new chat its source's own adapter table, and no window to follow.
---@param state SessionId.ChatState
local function inherit_if_forked(state)
  local source = not bridge.opener(state.chat)
    and vim.iter(vim.tbl_values(ChatState.all)):find(function(other)
      return other ~= state and other.chat.adapter == state.chat.adapter
    end)
  if source then
    state:inherit(source)
    if state:kind() == "hermes" then
      ui.warn("A fork goes on in the same Hermes conversation. `:SessionId new` starts another.")
    end
  end
end

---@param state SessionId.ChatState
---@return SessionId.Hooks
local function hooks_of(state)
  local header
  local function find_header()
    local problem
    header, problem =
      companion.request("chat.header", state:place({ headers = vim.tbl_keys(state.chat.adapter.headers) }))
    return problem
  end
  return {
    kind = function()
      return state:kind()
    end,
    send = function(request)
      state.stop_turn = start_turn(state, request)
      return state.stop_turn
    end,
    before_submit = function()
      if state:kind() == "agent" then
        return is_agent_ready(state)
      end
      local problem = state:kind() == "other" and find_header()
      if problem then
        ui.error("Not sent. " .. problem)
      end
      return not problem
    end,
    -- A turn that CodeCompanion makes itself goes where the one before it went.
    header = function()
      if header or not find_header() then
        state:record_use(header.destination)
      end
      return header
    end,
  }
end

---@param chat table
---@param is_new boolean
---@return SessionId.ChatState
local function join(chat, is_new)
  local state = ChatState.new(chat)
  inherit_if_forked(state)
  bridge.join(chat, hooks_of(state), is_new)
  local function on(event, callback)
    vim.api.nvim_create_autocmd(event, { group = group, buffer = chat.bufnr, callback = callback })
  end
  on("BufWinEnter", function()
    prepare(state)
  end)
  on("BufUnload", function()
    state:close()
    vim.schedule(agent.sweep)
  end)
  return state
end

---Joins a chat that is new, or has a new adapter.
---@param bufnr integer
---@param is_new boolean
function M.attach(bufnr, is_new)
  local chat = bridge.chat(bufnr)
  if not chat then
    return
  end
  agent.sweep()
  local ok, problem = pcall(function()
    return ChatState.all[bufnr] or join(chat, is_new)
  end)
  local state = ChatState.all[bufnr]
  if not ok and state:kind() then
    bridge.block_requests(chat.adapter)
    ui.error(
      ("This CodeCompanion is not one that session-id.nvim knows (%s). Update the plugin."):format(problem)
    )
  elseif ok and state.pinned and not state.pin and state:kind() then
    -- The id must be that of this moment. Without one, the first submit says why.
    state:hold()
  end
  prepare(state)
end

---Makes each visible chat ready for the conversation that it now leads to.
function M.refresh()
  for _, state in pairs(ChatState.all) do
    if #vim.fn.win_findbuf(state.chat.bufnr) > 0 then
      prepare(state)
    end
  end
end

---@param pattern string
---@param callback fun(state: SessionId.ChatState, data: table)
local function on_chat(pattern, callback)
  vim.api.nvim_create_autocmd("User", {
    group = group,
    pattern = "CodeCompanion" .. pattern,
    callback = function(event)
      local state = event.data and ChatState.all[event.data.bufnr]
      if state and state:kind() then
        callback(state, event.data)
      end
    end,
  })
end

on_chat("ChatSubmitted", function(state)
  state:set_activity("working")
  history.label(state)
end)

on_chat("ChatStopped", agent.stopped)

on_chat("RequestFinished", function(state, data)
  state:set_activity("idle", data.status)
end)

on_chat("ChatDone", function(state)
  state:set_activity("idle")
  prepare(state)
end)

on_chat("ChatCleared", function(state)
  bridge.cleared(state.chat)
  local remembers = not state:is_unused() or state.has_history
  state:forget_turns()
  prepare(state)
  if remembers and state:kind() ~= "other" then
    async.run(function()
      local prompt = "The agent still remembers this conversation. Start a new one (:SessionId new)?"
      if
        ui.select({
          prompt = prompt,
          kind = "session-id.question",
          options = { { text = "Yes" }, { text = "No" } },
        }) == 1
      then
        vim.api.nvim_buf_call(state.chat.bufnr, function()
          vim.cmd("SessionId new")
        end)
      end
    end, ui.error)
  end
end)

vim.api.nvim_create_autocmd("User", { group = group, pattern = "SessionIdChanged", callback = M.refresh })

-- A chat whose window is closing keeps that window's last directory.
vim.api.nvim_create_autocmd("WinClosed", {
  group = group,
  callback = function()
    for _, state in pairs(ChatState.all) do
      state:directory()
    end
  end,
})

return M
