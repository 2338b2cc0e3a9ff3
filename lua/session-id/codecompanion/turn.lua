---One Hermes turn, from sending to its end. A failure loses nothing and repeats nothing.
local Exchange = require("session-id.codecompanion.exchange")
local agent = require("session-id.codecompanion.agent")
local companion = require("session-id.companion")
local contents = require("session-id.codecompanion.contents")
local drafts = require("session-id.codecompanion.draft")
local fold = require("session-id.fold")
local homes = require("session-id.codecompanion.home")
local markdown = require("session-id.markdown")
local ui = require("session-id.ui")

---@class SessionId.Turn
---@field submit SessionId.Submit
---@field chat table
---@field actions table CodeCompanion's listeners.
---@field previous? SessionId.Destination
---@field delivers table[]
---@field answer string[]
---@field tools table<string, table>
---@field exchange? SessionId.Exchange Absent until the turn is sent.
---@field ended? boolean
local Turn = {}
Turn.__index = Turn

---@param submit SessionId.Submit
---@param actions table
---@return SessionId.Turn
function Turn.new(submit, actions)
  return setmetatable({
    submit = submit,
    chat = submit.session.chat,
    actions = actions,
    previous = submit.session.last,
    delivers = {},
    answer = {},
    tools = {},
  }, Turn)
end

---Sends the turn, or takes it back. CodeCompanion treats the result as its job.
---@param messages table[]
---@param post fun(messages: table[], actions: table): table
---@return SessionId.Turn
function Turn:start(messages, post)
  local ok, problem = pcall(self.send, self, messages, post)
  if not ok then
    vim.schedule(function()
      self:finish({ message = tostring(problem), refused = true })
    end)
  end
  return self
end

---@private
---@param messages table[]
---@param post fun(messages: table[], actions: table): table
function Turn:send(messages, post)
  local session, route = self.submit.session, self.submit.route or error(self.submit.problem, 0)
  local turn = contents.gather(self.submit, messages)
  if turn.summary and turn.question == "" then
    return self:skip_summary(turn)
  elseif turn.question == "" and #turn.attachments + #turn.images == 0 then
    error("The message is empty.", 0)
  end
  local folded, problem = fold.fold(turn)
  if not folded then
    error(problem, 0)
  end
  self.exchange = Exchange.start(route.home, function(actions)
    return post(folded, actions)
  end, self:listeners())

  local destination = route.destination
  self.delivers = turn.delivers
  contents.mark(self.submit, self.delivers, true)
  session.last, session.warned = destination, {}
  session.visited[destination.cwd or session.origin] = true
  if self.previous and self.previous.id ~= destination.id then
    local change = ("This goes to %s, which has not seen the turns above."):format(
      markdown.inline(destination.id)
    )
    table.insert(turn.notes, 1, change)
  end
  for _, note in ipairs(turn.notes) do
    agent.note(self.chat, note)
  end
end

---@private
---@param turn SessionId.Contents
function Turn:skip_summary(turn)
  local summaries = vim.tbl_filter(function(message)
    return message._meta.tag == "compact_summary"
  end, turn.delivers)
  contents.mark(self.submit, summaries, true)
  self.ended = true
  vim.schedule(function()
    agent.note(self.chat, "Hermes keeps and compresses its own history, so this summary is not sent.")
    self:hand_back()
  end)
end

---@private
---@return SessionId.Listeners
function Turn:listeners()
  local function while_shown(listener)
    return function(...)
      if not self.ended and self.submit.session:is_open() then
        listener(...)
      end
    end
  end
  return {
    event = while_shown(function(name, data)
      agent.on_event(self, name, data)
    end),
    chunk = while_shown(function(line, text)
      table.insert(self.answer, text)
      self.actions.callback(nil, line)
    end),
    whole = while_shown(function(text)
      self.answer = { text }
      self.chat:add_buf_message(
        { role = "llm", content = text },
        { type = self.chat.MESSAGE_TYPES.LLM_MESSAGE }
      )
    end),
    ended = function(failure)
      self:finish(failure)
    end,
  }
end

---@private
---@param failure? SessionId.Failure
function Turn:finish(failure)
  if self.ended then
    return
  end
  self.ended = true
  local route, draft = self.submit.route, self.submit.draft
  local message = failure and (route and homes.without_keys(route.home, failure.message) or failure.message)
  message = message and vim.fn.strcharpart(message, 0, 400)
  if not self.submit.session:is_open() then
    return message and ui.error(message)
  end

  if not failure or not message then
    agent.conclude(self, table.concat(self.answer) == "" and "Hermes ended the turn with no answer." or nil)
    if self.chat.status == "success" then
      return self.actions.done()
    end
  elseif self.exchange and self.exchange.accepted and not failure.refused then
    agent.conclude(self, message)
    ui.error(message)
  else
    self:take_back(failure)
    if draft then
      drafts.put_back(self.chat, draft)
    else
      agent.conclude(self, "Not delivered. It goes with your next message.")
    end
    ui.error(
      failure.refused and "Not sent. " .. message or message .. " The agent may have the turn already."
    )
  end
  self:hand_back()
end

---@private
---@param failure SessionId.Failure
function Turn:take_back(failure)
  local session, route = self.submit.session, self.submit.route
  self.answer, session.last = {}, self.previous
  if not route or not self.exchange then
    return
  end
  contents.mark(self.submit, self.delivers, false)
  session.reserved = nil

  local destination = route.destination
  if destination.cwd and (failure.code == "not_found" or failure.code == "permission_denied") then
    local renewed = companion.request("hermes.renew", { id = destination.id, refused = true })
    if renewed then
      destination.id = renewed.id
      ui.info(("Send again to begin %s."):format(renewed.id))
    end
  end
end

---Ends the turn in CodeCompanion, which readies the buffer only for a turn that has a status.
---@private
function Turn:hand_back()
  self.chat.status = "success"
  self.chat:done(self.answer)
end

---CodeCompanion calls this for `q`, and ends the turn itself.
function Turn:shutdown()
  if self.ended then
    return
  end
  self.ended = true
  if not self.exchange then
    return self.submit.draft and drafts.put_back(self.chat, self.submit.draft)
  end
  agent.conclude(self, "Stopped.")
  self.exchange:stop(self.chat.adapter.opts.stream)
end

return Turn
