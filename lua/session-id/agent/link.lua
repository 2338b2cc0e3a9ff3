---A chat's end of its connection to the proxy. The proxy has the sessions; this says where the chat is, and draws.
local ChatState = require("session-id.chat.state")
local bridge = require("session-id.chat.bridge")
local command = require("session-id.agent.command")
local config = require("session-id.config")
local history = require("session-id.chat.history")
local markdown = require("session-id.chat.markdown")
local ui = require("session-id.ui")

local M = {}

local NO_HISTORY = {}

---One run of the proxy.
---@class SessionId.AgentLink
---@field chat table
---@field connection? table CodeCompanion's, which tells this run from the chat's next.
---@field adapter string Its name.
---@field channel? integer
---@field opened? { claim?: string, blocks: string[] } The conversation that the proxy has open.
---@field shown? string[]
---@field turn? { request: SessionId.Request, is_sent?: boolean } Until it ends or is stopped.
---@field last_turn? integer

---@type table<integer, SessionId.AgentLink> By token.
local links = {}
---@type table<table, true> The connections that have had a proxy.
local seen = setmetatable({}, { __mode = "k" })
local count = 0

---@param chat? table
---@return SessionId.AgentLink?
function M.of(chat)
  return vim.iter(vim.tbl_values(links)):find(function(link)
    return link.chat == chat and link.connection == bridge.connection(link.chat)
  end)
end

---@param state SessionId.ChatState
---@return table
local function place_of(state)
  return state:place({ carry = config.options.carry })
end

---Hands the chat back from its turn. A message that the agent does not have goes back in the buffer.
---@param link SessionId.AgentLink
---@param has_failed boolean
---@param note? string
local function end_turn(link, has_failed, note)
  local turn = link.turn
  link.turn = nil
  if turn and vim.api.nvim_buf_is_loaded(link.chat.bufnr) then
    turn.request:put_back({ status = not turn.is_sent and "refused" or has_failed and "failed" or "done" })
    if has_failed then
      turn.request:end_with(note and markdown.NOTE .. (turn.is_sent and "" or "Not sent. ") .. note)
    end
  end
end

---Closing the channel ends the proxy and its agent, which CodeCompanion would leave running.
---@param token integer
---@param problem? string
local function close(token, problem)
  local link = links[token]
  links[token] = nil
  -- After a failure, CodeCompanion 19.0 must read the proxy's answer before it sees the proxy end.
  vim.defer_fn(function()
    pcall(vim.fn.chanclose, link.channel)
  end, problem and 200 or 0)
  if problem then
    end_turn(link, true, problem)
    ui.error(problem)
  end
end

---Ends the proxies of chats that are gone, or have another adapter.
function M.sweep()
  for token, link in pairs(links) do
    local is_replaced = link.connection ~= bridge.connection(link.chat)
      or link.adapter ~= link.chat.adapter.name
    if is_replaced or not vim.api.nvim_buf_is_loaded(link.chat.bufnr) then
      close(token)
    end
  end
end

---The value of the proxy's variable. It is asked for just after the chat has been given a new connection.
---@param adapter table
---@return string
function M.create(adapter)
  local chat = vim.iter(bridge.chats()):find(function(each)
    return bridge.connection(each) and not seen[bridge.connection(each)] and command.unwrap(each.adapter)
  end)
  if not chat then
    return "{}" -- It is no chat that asks, so the proxy stands aside.
  end
  count = count + 1
  links[count] = { chat = chat, adapter = adapter.name, connection = bridge.connection(chat) }
  seen[links[count].connection] = true
  M.sweep()
  local address = vim.v.servername ~= "" and vim.v.servername or vim.fn.serverstart()
  local pin = (ChatState.all[chat.bufnr] or {}).pin or {}
  return vim.json.encode({
    address = address,
    token = count,
    adapter = adapter.name,
    home = pin.home,
    env = { HOME = vim.env.HOME, PATH = vim.env.PATH, XDG_STATE_HOME = vim.env.XDG_STATE_HOME or "" },
    launch = { directory = vim.g.session_id_start_directory or "/", gitTimeoutMs = config.options.timeout_ms },
  })
end

---@param variable string What `create` gave.
function M.exited(variable)
  M.sweep()
  local token = vim.json.decode(variable).token
  if links[token] and vim.v.exiting == vim.NIL then
    close(token, "The agent's proxy has ended. See `:checkhealth session-id`.")
  end
end

---The prompt of the chat that is sending: one empty block, which carries the chat as plain data.
---@param adapter table
---@param messages table[]
---@param form fun(messages: table[]): table[] The stock adapter's way to make blocks.
---@return table[]?
function M.prompt(adapter, messages, form)
  local chat = bridge.take_sender(adapter)
  local link, state = M.of(chat), chat and ChatState.all[chat.bufnr]
  if not (chat and link and state) then
    return nil
  end
  count = count + 1
  local request, submission = bridge.agent_request(chat, messages, form)
  link.turn, link.last_turn = { request = request }, count
  submission.turn, submission.place, submission.memory = count, place_of(state), state.memory
  return { { type = "text", text = "", _meta = { ["session-id"] = submission } } }
end

---@param state SessionId.ChatState
function M.stopped(state)
  local link = M.of(state.chat)
  if link then
    end_turn(link, true, "Stopped.")
  end
end

---@param link SessionId.AgentLink
---@param state SessionId.ChatState
local function show_history(link, state)
  local opened = link.opened or {}
  local is_current = opened.claim == (state.destination or {}).claim and state:wants_history()
  local blocks = is_current and opened.blocks or NO_HISTORY
  if blocks ~= link.shown and state:is_unused() then
    link.shown = blocks
    history.show(state, blocks)
    history.label(state)
  end
end

---An unused chat shows its branch's history, so it follows at once. Any other waits for a prompt.
---@param state SessionId.ChatState
function M.follow(state)
  local link = M.of(state.chat)
  if link and link.channel and state:is_unused() then
    pcall(vim.rpcnotify, link.channel, "follow", place_of(state))
    show_history(link, state)
  end
end

---@type table<string, fun(link: SessionId.AgentLink, state: SessionId.ChatState, data: table): any>
local on = {}

function on.hello(link, state, data)
  link.channel = data.channel
  return place_of(state)
end

function on.opened(link, state, data)
  link.opened = data
  -- A branch that the agent made was still empty when the chat first led there.
  if #data.blocks > 0 and data.claim == (state.destination or {}).claim then
    state.hint = nil
    history.label(state)
  end
  show_history(link, state)
end

function on.notice(_, _, data)
  ui[data.level](data.text)
end

function on.rules(link, _, data)
  return link.turn.request:read({}, data.directory).rules
end

function on.sending(link, state, data)
  link.turn.is_sent, link.opened, state.memory = true, nil, data.memory
  link.turn.request:settle(data.settled)
  link.turn.request:unlist(data.unlisted)
  state:record_use(data.destination)
end

function on.waiting(_, state, data)
  state:set_activity(data.waiting and "waiting" or "working")
end

function on.finished(link, state, data)
  state.memory = data.memory
  state:set_activity("idle", link.turn and data.outcome)
  end_turn(link, data.outcome ~= "success")
end

local NEEDS_TURN = { rules = true, sending = true, waiting = true }

---The proxy calls this. It may still speak of a turn that the user has stopped.
---@param token integer
---@param event string
---@param data table
---@return any
function M.receive(token, event, data)
  local link = links[token]
  local state = link and ChatState.all[link.chat.bufnr]
  if state and event == "failed" then
    close(token, data.message)
  elseif
    state
    and (not data.turn or data.turn == link.last_turn)
    and (link.turn or not NEEDS_TURN[event])
  then
    return on[event](link, state, data)
  end
end

return M
