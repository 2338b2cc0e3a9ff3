---Picks out what is new in a turn. Each message remembers, in `_meta`, the conversations that have it.
local directory = require("session-id.directory")
local provenance = require("session-id.codecompanion.provenance")
local ui = require("session-id.ui")

local M = {}

---In the first releases of CodeCompanion 19, `/compact` types its summary into the chat.
local TYPED_SUMMARY = "Below is a summary of a conversation"

---@class SessionId.Contents: SessionId.Content
---@field delivers table[] The messages that count as delivered once this is sent.
---@field notes string[] What the chat should say of this turn.
---@field summary? boolean Whether `/compact` made this turn.

---@class SessionId.Delivery
---@field repo_key? string
---@field to table<string, true>

---@param message table
---@return SessionId.Delivery?
local function delivery_of(message)
  local delivery = message._meta and message._meta.session_id
  return delivery and next(delivery.to) and delivery or nil
end

---@param message table
---@return boolean
local function is_typed(message)
  return not message.context and not (message.opts and message.opts.visible == false)
end

---@param message table
---@return string?
local function tag_of(message)
  return message._meta and message._meta.tag
end

---Whether CodeCompanion attaches this by itself: rules, and the updates of a watched buffer.
---@param submit SessionId.Submit
---@param message table
---@return boolean
local function is_automatic(submit, message)
  local item = provenance.context_item(submit.session, message)
  if
    tag_of(message) == "rules"
    or (message.context and vim.startswith(tostring(message.context.id), "<rules>"))
  then
    return true
  end
  return item ~= nil
    and (item.opts.sync_all or not tag_of(message))
    and vim.iter(submit.originals):any(function(other)
      return other.context and other.context.id == item.id and delivery_of(other) ~= nil
    end)
end

---Another repository's file is held back if it came by itself. If the user attached it, they are asked.
---@param submit SessionId.Submit
---@param message table
---@param notes string[]
---@return boolean
local function may_go(submit, message, notes)
  local session, destination = submit.session, submit.route.destination
  local path = provenance.path(session, message)
  local permission = path and ("%s %s"):format(destination.repo_key, path)
  if not path or not permission or session.allowed[permission] then
    return true
  end
  local automatic = is_automatic(submit, message)
  local places = automatic and session.visited or vim.tbl_extend("force", directory.all(), session.visited)
  local other = provenance.other_repository(path, places, destination)
  if not other then
    return true
  end
  local fact = ("%s belongs to %s"):format(vim.fs.basename(path), other)
  if not automatic and session.warned[permission] then
    session.allowed[permission] = true
    return true
  elseif not automatic then
    session.warned[permission] = true
    error(
      ("%s, and this turn goes to %s. Remove it, or send again to include it."):format(fact, destination.id),
      0
    )
  elseif not session.last or session.last.id ~= destination.id then
    table.insert(notes, ui.one_line(fact) .. ", and is not sent here.")
  end
  return false
end

---@param submit SessionId.Submit
---@param message table
---@return boolean
local function is_new(submit, message)
  local delivery = delivery_of(message)
  if tag_of(message) == "rules" then
    return not (delivery and delivery.to[submit.session:key(submit.route.destination.id)])
  end
  -- `sent` on a question that Hermes never had means that another provider has answered it.
  local answered_elsewhere = is_typed(message)
    and message._meta
    and message._meta.sent
    and not message._meta.session_id
  return not delivery and not answered_elsewhere
end

---@param destination SessionId.Destination
---@return string
local function whereabouts(destination)
  local facts = { "The user is writing from Neovim." }
  for _, fact in ipairs({ { "Repository", "repo" }, { "Root", "root" }, { "Branch", "branch" } }) do
    table.insert(facts, destination[fact[2]] and ("%s: %s"):format(fact[1], destination[fact[2]]) or nil)
  end
  return table.concat(facts, "\n")
end

---CodeCompanion's own prompts name the directory that the chat began in.
---@param text string
---@param destination SessionId.Destination
---@return string
local function with_directory(text, destination)
  return (
    text:gsub("(current working directory is )[^\n]*", function(lead)
      return lead .. (destination.cwd or destination.root or "not known") .. "."
    end)
  )
end

---`gr` adds no message. It means the last question again.
---@param submit SessionId.Submit
---@param contents SessionId.Contents
local function ask_again(submit, contents)
  local question = vim.iter(submit.originals):rfind(function(message)
    return message.role == "user" and is_typed(message) and tag_of(message) ~= "compact_summary"
  end)
  local delivery = question and delivery_of(question)
  if not question or (delivery and delivery.repo_key ~= submit.route.destination.repo_key) then
    error("There is no question to ask again in this repository.", 0)
  end
  contents.question = question.content
  table.insert(contents.notes, "Hermes cannot take an answer back, so it gets the question a second time.")
end

---Raises the reason why the turn cannot go.
---@param submit SessionId.Submit
---@param messages table[] The payload's, which other plugins may have changed.
---@return SessionId.Contents
function M.gather(submit, messages)
  local destination = submit.route.destination
  local contents = { system = {}, attachments = {}, images = {}, question = "", delivers = {}, notes = {} }
  local typed = {}
  for _, message in ipairs(messages) do
    local original = submit.originals[message.session_id_index] or message
    local text = message.content or ""
    if original.role == "system" then
      if may_go(submit, original, {}) then
        table.insert(contents.system, with_directory(text, destination))
      end
    elseif original.role ~= "user" then
      -- A prompt from the library can have example answers between its questions.
      if #typed > 0 and not submit.session.last and text ~= "" then
        table.insert(typed, "Assistant: " .. text)
      end
    elseif is_new(submit, original) and may_go(submit, original, contents.notes) then
      table.insert(contents.delivers, original)
      if tag_of(original) == "compact_summary" then
        contents.summary = true
      elseif tag_of(original) == "image" then
        table.insert(contents.images, ("data:%s;base64,"):format(original.context.mimetype) .. text)
      elseif tag_of(original) == "document" and original.context.mimetype then
        error("Hermes takes no documents, only text and images. Remove it from the context.", 0)
      else
        table.insert(is_typed(original) and typed or contents.attachments, text)
      end
    end
  end
  table.insert(contents.system, whereabouts(destination))
  contents.question = vim.trim(table.concat(typed, "\n\n"))
  if submit.draft and #typed == 0 then
    ask_again(submit, contents)
  elseif vim.startswith(contents.question, TYPED_SUMMARY) then
    table.insert(contents.notes, "Hermes compresses its own history. This summary is only added to it.")
  end
  return contents
end

---@param submit SessionId.Submit
---@param messages table[]
---@param delivered boolean
function M.mark(submit, messages, delivered)
  local destination = submit.route.destination
  for _, message in ipairs(messages) do
    message._meta = message._meta or {}
    local delivery = message._meta.session_id or { to = {} }
    delivery.repo_key = destination.repo_key
    delivery.to[submit.session:key(destination.id)] = delivered or nil
    message._meta.session_id = delivery
  end
end

return M
