---Joins the plugin to each chat. All that depends on CodeCompanion's internals is in this folder.
local Session = require("session-id.codecompanion.session")
local adapters = require("session-id.codecompanion.adapter")
local config = require("session-id.config")
local ui = require("session-id.ui")

local M = {}

local group = vim.api.nvim_create_augroup("session-id.chats", {})

---Readies the chat's conversation, once the editor has nothing else to do.
---@param session SessionId.Session
local function prepare(session)
  vim.schedule(function()
    if session:is_open() and session:kind() then
      require("session-id.codecompanion.opening").prepare(session)
    end
  end)
end

---`/fork` hands the new chat its source's own adapter table, and no window to follow.
---@param session SessionId.Session
local function inherit_if_forked(session)
  local chat = session.chat
  for _, source in pairs(not chat.buffer_context and Session.all or {}) do
    if source ~= session and source.chat.adapter == chat.adapter then
      session.pinned, session.pin, session.last = source.pinned, source.pin, source.last
      session.origin, session.visited = source.origin, vim.deepcopy(source.visited)
      if session:kind() == "hermes" then
        ui.warn("A fork goes on in the same Hermes conversation. `:SessionId new` starts another.")
      end
      return
    end
  end
end

---@param chat table
---@return SessionId.Session
local function join(chat)
  local session = Session.new(chat)
  session.pinned = config.options.pin
  inherit_if_forked(session)

  -- Every chat gets the callbacks, since `ga` can make it ours later.
  chat:add_callback("on_before_submit", function()
    return require("session-id.codecompanion.submit").before(session)
  end)
  -- First, so that it sees the payload before any other callback changes it.
  chat.callbacks.on_submitted = vim.list_extend({
    function(_, event)
      require("session-id.codecompanion.submit").submitted(session, event.payload)
    end,
  }, chat.callbacks.on_submitted or {})

  local function on(event, callback)
    vim.api.nvim_create_autocmd(event, { group = group, buffer = chat.bufnr, callback = callback })
  end
  on("BufWinEnter", function()
    prepare(session)
  end)
  on("BufWipeout", function()
    Session.all[chat.bufnr] = nil
  end)
  return session
end

---Joins a chat that is new, or has a new adapter.
---@param bufnr integer
function M.attach(bufnr)
  local chat = require("codecompanion").buf_get_chat(bufnr)
  if not chat then
    return
  end
  local ok, session = pcall(function()
    return Session.of(bufnr) or join(chat)
  end)
  if not ok then
    if adapters.kind(chat.adapter) then
      require("session-id.codecompanion.request").bar(chat.adapter)
      ui.error(require("session-id.codecompanion.internals").mismatch(tostring(session)))
    end
    return
  end
  if session.pinned and session:kind() then
    -- The id must be that of this moment. Without one, the first submit says why.
    session:destination()
  end
  prepare(session)
end

---Opens a chat that is pinned to a stored conversation.
---@param adapter table
---@param conversation SessionId.Conversation
function M.open(adapter, conversation)
  local args = {
    adapter = adapters.with(adapter, { opts = vim.deepcopy(adapter.opts) }),
    buffer_context = require("codecompanion.utils.context").get(0),
    stop_context_insertion = true,
    callbacks = {
      on_created = function(chat)
        local session = join(chat)
        local pin = vim.deepcopy(conversation) --[[@as SessionId.Destination]]
        session.pinned, session.pin = true, pin
      end,
    },
  }
  require("codecompanion.interactions.chat").new(args)
end

---The Hermes adapter that a command means: this chat's, else the last chat's, else the configured one.
---@return table? current
---@return table[] configured
function M.adapters()
  if not pcall(require, "codecompanion") then
    return nil, {}
  end
  local session = Session.current()
  local chat = session and session.chat or require("codecompanion.interactions.chat").last_chat()
  local configured = adapters.configured()
  return chat and adapters.kind(chat.adapter) == "hermes" and chat.adapter or configured[1], configured
end

---Makes each visible chat ready for the conversation that it now leads to.
function M.refresh()
  for _, session in pairs(Session.all) do
    if #vim.fn.win_findbuf(session.chat.bufnr) > 0 then
      prepare(session)
    end
  end
end

---@param pattern string
---@param callback fun(session: SessionId.Session)
local function on_chat(pattern, callback)
  vim.api.nvim_create_autocmd("User", {
    group = group,
    pattern = pattern,
    callback = function(event)
      local session = Session.of(event.data.bufnr)
      if session then
        callback(session)
      end
    end,
  })
end

-- Another plugin's callback cancelled the submit.
on_chat("CodeCompanionChatRestored", function(session)
  session.draft = nil
end)

on_chat("CodeCompanionChatCleared", function(session)
  local remembers = session.last or session.history
  session.history = nil
  if remembers and session:kind() == "hermes" then
    require("session-id.async").run(function()
      if ui.confirm("Hermes still remembers this conversation. Start a new one (:SessionId new)?") then
        require("session-id.conversations").new(session)
      end
    end, ui.error)
  end
end)

vim.api.nvim_create_autocmd("User", { group = group, pattern = "SessionIdChanged", callback = M.refresh })

-- A chat whose window is closing keeps that window's last directory.
vim.api.nvim_create_autocmd("WinClosed", {
  group = group,
  callback = function()
    for _, session in pairs(Session.all) do
      session:directory()
    end
  end,
})

return M
