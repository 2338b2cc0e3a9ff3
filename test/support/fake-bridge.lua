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
  chat.unsent[last_key] =
    vim.tbl_extend("force", { key = last_key, kind = kind, text = text, bytes = #text }, more or {})
  return last_key
end

function bridge.version()
  return "19.0.0"
end

function bridge.configured()
  return { hermes = adapter }, "hermes"
end

function bridge.resolver()
  return vim.deepcopy
end

function bridge.http_options()
  return {}
end

function bridge.chat(bufnr)
  return not bufnr and last or chats[bufnr]
end

function bridge.open()
  last = { bufnr = vim.api.nvim_create_buf(false, true), adapter = adapter, unsent = {}, preface = 0 }
  last.opener, chats[last.bufnr] = vim.api.nvim_get_current_win(), last
  append(last, "## Me\n\n")
  bridge.show(last)
  fire("ChatCreated", last)
  return last
end

function bridge.show(chat)
  last = chat
  vim.cmd("sbuffer " .. chat.bufnr)
end

function bridge.hide(chat)
  vim.api.nvim_win_hide(vim.fn.bufwinid(chat.bufnr))
end

function bridge.opener(chat)
  return chat.opener
end

function bridge.has_answer(chat)
  return chat.has_answer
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

function bridge.join(chat, hooks)
  chat.hooks = hooks
end

local function request_of(chat, typed)
  local request, key = { adapter = adapter }, add(chat, "typed", typed)
  function request.flatten()
    return {
      items = vim.fn.sort(vim.tbl_values(chat.unsent), function(a, b)
        return a.key - b.key
      end),
    }
  end
  function request.read(_, keys)
    return {
      rules = {},
      texts = vim.tbl_map(function(each)
        return chat.unsent[each].text
      end, keys),
    }
  end
  function request.settle(_, keys)
    for _, each in ipairs(keys) do
      chat.unsent[each] = nil
    end
  end
  function request.unlist() end
  function request.write(_, text)
    append(chat, text)
  end
  function request.answer(_, text)
    chat.has_answer = true
    append(chat, text)
  end
  function request.finish(_, outcome, note)
    local is_refused = outcome.status == "refused"
    if is_refused then
      chat.unsent[key] = nil
    end
    chat.current_request = nil
    if vim.api.nvim_buf_is_loaded(chat.bufnr) then
      append(chat, ("\n\n%s\n\n## Me\n\n%s"):format(note or "", is_refused and typed or ""))
    end
    fire(
      "RequestFinished",
      chat,
      outcome.stopped and "cancelled" or outcome.status == "done" and "success" or "error"
    )
    fire("ChatDone", chat)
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
  bridge.hide(last)
end
