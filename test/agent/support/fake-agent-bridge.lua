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

function bridge.agent_handlers() end

function bridge.resolver()
  return vim.deepcopy, {}
end

function bridge.chats()
  return { user.chat() }
end

function bridge.connection(chat)
  return chat.connection, chat.connection ~= nil and chat.connection.session ~= nil
end

bridge.take_sender = function()
  return user.chat()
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
    vim.schedule_wrap(function(result)
      adapter.handlers.on_exit({ env_replaced = env }, result.code)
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

function bridge.agent_request(chat, messages)
  local request, text = {}, messages[1]
  function request.read(_, _, directory)
    return { rules = { "Rules of " .. directory } }
  end
  function request.put_back(_, outcome)
    chat.put_back = outcome.status == "refused" and text or nil
  end
  function request.end_with(_, note)
    append(chat, note or "")
  end
  function request.settle() end
  function request.unlist() end
  local item = { key = 1, kind = "typed", bytes = #text, block = { type = "text", text = text } }
  local rules = { directory = chat.rules_of, at = os.time() * 1000 + 1000, files = {} }
  return request, { items = { item }, rules = rules, rule_texts = { "Rules of " .. chat.rules_of } }
end

local function submit(chat)
  local typed = user.draft()
  if not chat.hooks.before_submit() then
    return
  end
  local turn, prompt = {}, chat.adapter.handlers.form_messages(chat.adapter, { typed })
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
