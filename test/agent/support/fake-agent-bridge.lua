-- Adds to fake-bridge.lua the least of CodeCompanion's ACP client, so that agents' chats run without it.
local command = ...
local bridge, user = require("session-id.chat.bridge"), _G.user
local markdown = require("session-id.chat.markdown")

local function extend(adapter, overrides)
  return vim.tbl_deep_extend("force", vim.deepcopy(adapter), overrides or {})
end
package.loaded["codecompanion.adapters"] = { extend = extend }

local function fire(name, chat)
  vim.api.nvim_exec_autocmds("User", { pattern = "CodeCompanion" .. name, data = { bufnr = chat.bufnr } })
end

local function append(chat, text)
  local tail = vim.api.nvim_buf_get_lines(chat.bufnr, -2, -1, false)[1]
  markdown.set_lines(chat.bufnr, -2, -1, vim.split(tail .. text, "\n"))
end

local function finish(chat)
  chat.current_request = nil
  append(chat, "\n\n## Me\n\n" .. (chat.put_back or ""))
  fire("ChatDone", chat)
end

function bridge.stock_agent(name)
  return { name = name, commands = { default = command }, defaults = {}, handlers = {} }
end

function bridge.join_agent(adapter, prompt, exited)
  adapter.handlers = { prompt = prompt, exited = exited }
end

function bridge.chats()
  return { { chat = user.chat() } }
end

function bridge.connection(chat)
  return chat.connection, chat.connection ~= nil and chat.connection.session ~= nil
end

function bridge.reconnect(chat)
  local connection, adapter, handlers, rest = {}, chat.adapter, {}, ""
  chat.connection = connection
  local env =
    vim.tbl_extend("force", adapter.env, { NVIM_SESSION_EDITOR = adapter.env.NVIM_SESSION_EDITOR(adapter) })
  local function receive(_, data)
    local lines = vim.split(rest .. (data or ""), "\n")
    rest = table.remove(lines)
    for _, message in ipairs(vim.tbl_map(vim.json.decode, lines)) do
      if not message.method then
        handlers[message.id](message.result, message.error)
      elseif chat.current_request and not message.id then
        append(chat, vim.tbl_get(message.params.update, "content", "text") or "")
      end
    end
  end
  connection.process = vim.system(
    adapter.commands.default,
    { stdin = true, env = env, stdout = vim.schedule_wrap(receive) },
    vim.schedule_wrap(function()
      adapter.handlers.exited(env)
    end)
  )
  function connection.send(method, params, on_reply)
    handlers[#handlers + 1] = on_reply
    local message = { id = on_reply and #handlers, method = method, params = params }
    connection.process:write(vim.json.encode(message) .. "\n")
  end
  connection.send("initialize", { protocolVersion = 1 }, function(result)
    return result
      and connection.send("session/new", { cwd = vim.fn.getcwd() }, function(session)
        connection.session = session.sessionId
      end)
  end)
end

local last_key = 0

local function request_of(chat, text)
  last_key = last_key + 1
  local request, message = {}, { key = last_key, kind = "typed", bytes = #text, is_new = true }
  function request.flatten()
    local rules =
      { directory = chat.rules_of, at = os.time() * 1000 + 1000, files = {}, labels = { "rules" } }
    return { messages = { message }, rules = rules, queued = chat.queued }
  end
  function request.read(_, _, directory)
    assert(not chat.read_fails, "no such rules")
    chat.rules_of = directory or chat.rules_of
    local rule = { label = "rules", text = "Rules of " .. chat.rules_of }
    return { texts = { { type = "text", text = text } }, rules = { rule } }
  end
  function request.finish(_, outcome)
    chat.put_back = outcome.status == "refused" and text or nil
    if vim.api.nvim_buf_is_loaded(chat.bufnr) then
      append(chat, outcome.note or "")
    end
  end
  function request.unlist() end
  return request
end

local function submit(chat)
  local typed = user.draft()
  if not chat.hooks.before_submit() then
    return
  end
  local turn, prompt = {}, chat.adapter.handlers.prompt(chat, request_of(chat, typed))
  chat.current_request, chat.has_answer = turn, true
  append(chat, "\n\n## Agent\n\n")
  chat.connection.send(
    "session/prompt",
    { sessionId = chat.connection.session, prompt = prompt },
    function(_, error)
      if chat.current_request == turn then
        append(chat, error and error.message or "")
        finish(chat)
      end
    end
  )
  fire("ChatSubmitted", chat)
end

---Changes to the agent's adapter, in the order in which `ga` does.
function user.use_agent(overrides)
  local chat = user.chat()
  chat.adapter, chat.submit, chat.rules_of =
    require("session-id").agent("claude_code", overrides), submit, vim.fn.getcwd()
  bridge.reconnect(chat)
  fire("ChatAdapter", chat)
end

function user.submit(text)
  if text then
    user.type(text)
  end
  submit(user.chat())
end

function user.stop()
  local chat = user.chat()
  fire("ChatStopped", chat)
  chat.connection.send("session/cancel", { sessionId = chat.connection.session })
  finish(chat)
end
