---A chat's end of its connection to the proxy. The proxy has the sessions; this says where the chat is, and draws.
local ChatState = require("session-id.chat.state")
local Turn = require("session-id.chat.turn")
local bridge = require("session-id.chat.bridge")
local command = require("session-id.agent.command")
local config = require("session-id.config")
local draw = require("session-id.chat.view")
local ui = require("session-id.ui")

local M = {}

---One run of the proxy.
---@class SessionId.AgentLink
---@field chat table
---@field adapter string Its name.
---@field channel? integer
---@field turn? SessionId.Turn The latest.
---@field turns integer How many it has had.

---@type table<integer, SessionId.AgentLink> By token.
local links = {}
---@type table<table, integer> The token of each connection that has had a proxy.
local tokens = setmetatable({}, { __mode = "k" })
local last_token = 0

---The run behind the chat's present connection.
---@param chat table
---@return SessionId.AgentLink?
function M.of(chat)
  return links[tokens[bridge.connection(chat)]]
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
    ui.error(problem)
  end
  if problem and link.turn then
    link.turn:abandon(problem)
  end
end

---Ends the proxies of chats that are gone, or have another adapter.
function M.sweep()
  for token, link in pairs(links) do
    local is_replaced = M.of(link.chat) ~= link or link.adapter ~= link.chat.adapter.name
    if is_replaced or not vim.api.nvim_buf_is_loaded(link.chat.bufnr) then
      close(token)
    end
  end
end

---The value of the proxy's variable. It is asked for just after the chat has been given a new connection.
---@param adapter table
---@return string
function M.create(adapter)
  local found = vim.iter(bridge.chats()):find(function(each)
    local connection = bridge.connection(each.chat)
    return connection and not tokens[connection] and command.unwrap(each.chat.adapter)
  end)
  if not found then
    return "{}" -- It is no chat that asks, so the proxy stands aside.
  end
  last_token = last_token + 1
  tokens[bridge.connection(found.chat)] = last_token
  links[last_token] = { chat = found.chat, adapter = adapter.name, turns = 0 }
  M.sweep()
  return vim.json.encode({
    address = vim.v.servername ~= "" and vim.v.servername or vim.fn.serverstart(),
    token = last_token,
    adapter = adapter.name,
    home = vim.tbl_get(ChatState.all, found.chat.bufnr, "pin", "home"),
    env = { HOME = vim.env.HOME, PATH = vim.env.PATH, XDG_STATE_HOME = vim.env.XDG_STATE_HOME or "" },
    launch = { directory = vim.g.session_id_start_directory or "/", gitTimeoutMs = config.options.timeout_ms },
  })
end

---@param env table<string, string> What the proxy was started with.
function M.exited(env)
  M.sweep()
  local token = vim.json.decode(env[command.LINK]).token
  if links[token] and vim.v.exiting == vim.NIL then
    close(token, "The agent's proxy has ended. See `:checkhealth session-id`.")
  end
end

---The prompt of a chat that is sending: one empty block, which carries the chat as plain data.
---@param chat table
---@param request SessionId.Request
---@return table[]?
function M.prompt(chat, request)
  local link, state = M.of(chat), ChatState.all[chat.bufnr]
  if link and state then
    link.turn, link.turns = Turn.new(state, request), link.turns + 1
    local described = vim.tbl_extend("error", link.turn:describe(), { turn = link.turns })
    return { { type = "text", text = "", _meta = { ["session-id"] = described } } }
  end
end

---An unused chat shows its branch's history, so it follows at once. Any other waits for a prompt.
---@param state SessionId.ChatState
function M.follow(state)
  local link = M.of(state.chat)
  if link and link.channel and state:is_unused() then
    pcall(vim.rpcnotify, link.channel, "follow", state:describe())
  end
end

---@type table<string, fun(link: SessionId.AgentLink, state: SessionId.ChatState, data: table): any>
local on = {}

function on.hello(link, state, data)
  link.channel = data.channel
  return state:describe()
end

function on.history(_, state, history)
  state.history = history
  draw(state)
end

function on.notice(_, _, notice)
  ui[notice.level](notice.text)
end

-- The text of a stopped turn is still read, so that it stays its conversation's.
function on.read(link, _, wanted)
  return link.turn.request:read(wanted.keys, not link.turn.ended and wanted.reload_from or nil)
end

function on.sending(link, _, news)
  return not link.turn.ended and Turn.on.sending(link.turn, news)
end

function on.waiting(link, state, data)
  if not link.turn.ended then
    state:set_activity(data.waiting and "waiting" or "working")
  end
end

function on.finished(link, state, outcome)
  local word = outcome.status == "done" and "success" or "error"
  state.memory = outcome.memory
  state:set_activity("idle", not link.turn.ended and word or nil)
  link.turn:finish(outcome)
end

---The proxy calls this. It may still speak of an earlier turn, which the user has stopped.
---@param token integer
---@param event string
---@param data table
---@return any
function M.receive(token, event, data)
  local link = links[token]
  local state = link and ChatState.all[link.chat.bufnr]
  if state and event == "failed" then
    close(token, data.message)
  elseif state and (not data.turn or data.turn == link.turns) then
    return on[event](link, state, data)
  end
end

return M
