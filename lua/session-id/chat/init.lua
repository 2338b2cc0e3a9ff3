---Joins the plugin to each chat, and follows CodeCompanion's events.
local ChatState = require("session-id.chat.state")
local agent = require("session-id.agent.link")
local bridge = require("session-id.chat.bridge")
local companion = require("session-id.companion")
local draw = require("session-id.chat.view")
local is_agent_ready = require("session-id.agent.ready")
local prepare = require("session-id.chat.opening")
local send = require("session-id.chat.gateway")
local ui = require("session-id.ui")

local M = {}

local group = vim.api.nvim_create_augroup("session-id.chats", {})

---@param state SessionId.ChatState
---@return SessionId.Hooks
local function hooks_of(state)
  local hooks, header, problem = {}, nil, nil
  local function find_header()
    header, problem =
      companion.request("chat.header", state:describe({ headers = vim.tbl_keys(state.chat.adapter.headers) }))
    return header
  end
  function hooks.kind()
    return state:kind()
  end
  function hooks.send(request)
    return send(state, request)
  end
  function hooks.before_submit()
    if state:kind() == "other" and not find_header() then
      ui.error("Not sent. " .. problem)
      return false
    end
    return state:kind() ~= "agent" or is_agent_ready(state)
  end
  -- A turn that CodeCompanion makes itself goes where the one before it went.
  function hooks.header()
    header = header or find_header()
    if header then
      state:record_use(header.destination)
    end
    return header
  end
  return hooks
end

---`/fork` hands the new chat its source's own adapter table, and no window to follow.
---@param state SessionId.ChatState
local function inherit_if_forked(state)
  for _, source in pairs(ChatState.all) do
    if source ~= state and source.chat.adapter == state.chat.adapter then
      state.pinned, state.pin = source.pinned, source.pin
      state.memory, state.used = source.memory, vim.list_slice(source.used)
      if state:kind() == "hermes" then
        ui.warn("A fork goes on in the same Hermes conversation. `:SessionId new` starts another.")
      end
      return
    end
  end
end

---@param chat table
---@param is_new boolean
local function join(chat, is_new)
  local state = ChatState.new(chat)
  if not bridge.opener(chat) then
    inherit_if_forked(state)
  end
  bridge.join(chat, hooks_of(state), is_new)
  local function on_buffer(event, callback)
    vim.api.nvim_create_autocmd(event, { group = group, buffer = chat.bufnr, callback = callback })
  end
  on_buffer("BufWinEnter", function()
    prepare(state)
  end)
  on_buffer("BufUnload", function()
    state:close()
    vim.schedule(agent.sweep)
  end)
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
  local ok, problem = true, nil
  if not ChatState.all[bufnr] then
    ok, problem = pcall(join, chat, is_new)
  end
  local state = ChatState.all[bufnr]
  if not ok and state:kind() then
    bridge.block_requests(chat.adapter)
    ui.error(
      ("This CodeCompanion is not one that session-id.nvim knows (%s). Update the plugin."):format(problem)
    )
  elseif state.pinned and not state.pin and state:kind() then
    -- The id must be that of this moment. Without one, the first submit says why.
    state.pin = companion.request("chat.destination", state:describe())
  end
  prepare(state)
end

---Makes each visible chat ready for the conversation that it now leads to.
function M.refresh()
  for bufnr, state in pairs(ChatState.all) do
    if #vim.fn.win_findbuf(bufnr) > 0 then
      prepare(state)
    end
  end
end

---@type table<string, fun(state: SessionId.ChatState, data: table)> By event, for our chats.
local on = {}

function on.CodeCompanionChatSubmitted(state)
  state:set_activity("working")
  draw(state)
end

function on.CodeCompanionChatStopped(state)
  if state:kind() == "agent" and state.turn then
    state.turn:abandon()
  end
end

function on.CodeCompanionRequestFinished(state, data)
  -- A follow-up begins before the request that it follows has finished.
  if state:kind() ~= "hermes" or not state.turn or state.turn.ended then
    state:set_activity("idle", data.status)
  end
end

function on.CodeCompanionChatDone(state)
  state:set_activity("idle")
  prepare(state)
end

function on.CodeCompanionChatCleared(state)
  require("session-id.command").execute("cleared", state)
  bridge.cleared(state.chat)
  state.memory, state.used, state.history, state.shown = nil, {}, nil, nil
  prepare(state)
end

vim.api.nvim_create_autocmd("User", {
  group = group,
  pattern = vim.tbl_keys(on),
  callback = function(event)
    local state = event.data and ChatState.all[event.data.bufnr]
    if state and state:kind() then
      on[event.match](state, event.data)
    end
  end,
})

vim.api.nvim_create_autocmd("User", { group = group, pattern = "SessionIdChanged", callback = M.refresh })

-- A chat whose window is closing keeps that window's last directory.
vim.api.nvim_create_autocmd("WinClosed", {
  group = group,
  callback = function()
    vim.tbl_map(ChatState.directory, ChatState.all)
  end,
})

return M
