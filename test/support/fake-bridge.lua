-- Stands in for bridge.lua, and so for CodeCompanion, which no registry has. A chat is a plain buffer.
local settings = ...
local markdown = require("session-id.chat.markdown")

local bridge, chats, last, last_key = {}, {}, nil, 0
package.loaded["session-id.chat.bridge"] = bridge

local adapter = {
  name = "hermes",
  formatted_name = "Hermes",
  url = settings.url .. "/v1/chat/completions",
  headers = {
    Authorization = "Bearer " .. settings.key,
    [settings.header or "X-Hermes-Session-Id"] = require("session-id").header,
  },
}

local function fire(name, chat, status)
  local data = { bufnr = chat.bufnr, status = status }
  vim.api.nvim_exec_autocmds("User", { pattern = "CodeCompanion" .. name, data = data })
end

local function append(chat, text)
  local tail = vim.api.nvim_buf_get_lines(chat.bufnr, -2, -1, false)[1]
  markdown.set_lines(chat.bufnr, -2, -1, vim.split(tail .. text, "\n"))
end

local function add(chat, kind, text, more)
  last_key = last_key + 1
  local message = { key = last_key, kind = kind, text = text, bytes = #text }
  table.insert(chat.messages, vim.tbl_extend("force", message, more or {}))
  return last_key
end

function bridge.version()
  return "19.0.0"
end

function bridge.configured()
  return { { key = "hermes", adapter = adapter } }
end

function bridge.resolve(_, _, fields)
  return vim.deepcopy(fields), {}
end

function bridge.http_options()
  return {}
end

function bridge.chat(bufnr)
  return not bufnr and last or chats[bufnr]
end

function bridge.open()
  last = { bufnr = vim.api.nvim_create_buf(false, true), adapter = adapter, messages = {}, preface = 0 }
  last.opener, chats[last.bufnr] = vim.api.nvim_get_current_win(), last
  append(last, "## Me\n\n")
  bridge.show(last, true)
  fire("ChatCreated", last)
  return last
end

function bridge.show(chat, is_shown)
  last = chat
  if not is_shown then
    vim.api.nvim_win_hide(vim.fn.bufwinid(chat.bufnr))
  elseif vim.fn.win_gotoid(vim.fn.bufwinid(chat.bufnr)) == 0 then
    vim.cmd("sbuffer " .. chat.bufnr)
  end
end

function bridge.opener(chat)
  return chat.opener
end

function bridge.last_answer(chat)
  return chat.has_answer and #chat.messages
end

function bridge.prompt(chat)
  local lines = vim.api.nvim_buf_get_lines(chat.bufnr, 0, -1, false)
  return chat.bufnr, #lines - vim.fn.index(vim.fn.reverse(lines), "## Me")
end

function bridge.attach(chat, attachment)
  add(chat, "attachment", attachment.text, { label = attachment.label, origins = { attachment.path } })
end

function bridge.set_preface(chat, lines)
  markdown.set_lines(chat.bufnr, 0, chat.preface, lines)
  chat.preface = #lines
end

function bridge.cleared() end

function bridge.connection() end

function bridge.join(chat, hooks)
  chat.hooks = hooks
end

local function request_of(chat, typed, is_follow_up)
  local request, key = { adapter = adapter }, add(chat, "typed", typed)
  function request.flatten()
    local messages = vim.deepcopy(chat.messages)
    messages[#messages].is_new = true
    return { messages = messages, is_follow_up = is_follow_up }
  end
  function request.read(_, keys)
    local texts = {}
    for _, message in ipairs(chat.messages) do
      texts[#texts + 1] = vim.list_contains(keys, message.key) and message.text or nil
    end
    return { rules = {}, texts = texts }
  end
  function request.unlist() end
  function request.write(_, text)
    append(chat, text)
  end
  function request.answer(_, text)
    chat.has_answer = true
    append(chat, text)
  end
  function request.finish(_, outcome)
    local is_refused = outcome.status == "refused"
    chat.messages = vim.tbl_filter(function(message)
      return not (is_refused and message.key == key)
    end, chat.messages)
    chat.current_request = nil
    local follow_up = chat.follow_up
    chat.follow_up = nil
    if follow_up then
      chat.current_request = chat.hooks.send(request_of(chat, follow_up, true))
      fire("ChatSubmitted", chat)
    elseif vim.api.nvim_buf_is_loaded(chat.bufnr) then
      append(chat, ("\n\n%s\n\n## Me\n\n%s"):format(outcome.note or "", is_refused and typed or ""))
    end
    fire(
      "RequestFinished",
      chat,
      outcome.stopped and "cancelled" or outcome.status == "done" and "success" or "error"
    )
    if not follow_up then
      fire("ChatDone", chat)
    end
  end
  return request
end

-- The driver's actions that would go to CodeCompanion.

function user.open_chat()
  bridge.open()
end

user.chat = bridge.chat

function user.submit(text)
  if text then
    user.type(text)
  end
  local chat, typed = last, user.draft()
  if not chat.hooks.before_submit() then
    return
  elseif chat.hooks.kind() == "other" then
    return chat.hooks.header()
  end
  append(chat, "\n\n## Hermes\n\n")
  chat.current_request = chat.hooks.send(request_of(chat, typed))
  fire("ChatSubmitted", chat)
end

function user.stop()
  last.current_request()
end

function user.clear()
  fire("ChatCleared", last)
end

function user.hide()
  bridge.show(last, false)
end
