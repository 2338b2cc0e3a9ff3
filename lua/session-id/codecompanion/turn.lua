---One Hermes turn, from sending to its end. A failure loses nothing and repeats nothing.
local agent = require("session-id.codecompanion.agent")
local companion = require("session-id.companion")
local contents = require("session-id.codecompanion.contents")
local drafts = require("session-id.codecompanion.draft")
local fold = require("session-id.fold")
local homes = require("session-id.codecompanion.home")
local markdown = require("session-id.markdown")
local reply = require("session-id.reply")
local ui = require("session-id.ui")

---How long a stopped turn's stream stays open for the gateway's sake.
local STOP_GRACE_MS = 10000

---@class SessionId.Turn
---@field submit SessionId.Submit
---@field chat table
---@field actions table CodeCompanion's listeners.
---@field previous? SessionId.Destination
---@field delivers table[]
---@field answer string[]
---@field other_lines string[] What arrived that is no frame.
---@field read fun(line: string): table?, string?
---@field tools table<string, table>
---@field job? table
---@field run? string Hermes's id for the turn.
---@field accepted? boolean Whether a stream began.
---@field failure? SessionId.Failure
---@field complete? boolean
---@field stopped? boolean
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
    other_lines = {},
    read = reply.reader(),
    tools = {},
  }, Turn)
end

---Sends the turn, or takes it back. CodeCompanion treats the result as its job.
---@param messages table[]
---@param post fun(messages: table[], listeners: table): table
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
---@param post fun(messages: table[], listeners: table): table
function Turn:send(messages, post)
  local session, route = self.submit.session, self.submit.route or error(self.submit.problem, 0)
  local turn = contents.gather(self.submit, messages)
  if turn.summary and turn.question == "" then
    return self:skip_summary(turn)
  elseif turn.question == "" and #turn.attachments + #turn.images == 0 then
    error("The message is empty.", 0)
  end
  local folded, problem = fold.fold(turn)
  self.job = post(folded or error(problem, 0), {
    callback = function(err, data)
      if err then
        self:on_error(err)
      else
        self:on_data(data)
      end
    end,
    -- CodeCompanion reports an HTTP error only after this.
    done = vim.schedule_wrap(function()
      self:on_end()
    end),
  }) or error("CodeCompanion could not set up the adapter.", 0)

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
---@param data string|table A line of a stream, or the whole of an unstreamed reply.
function Turn:on_data(data)
  if type(data) == "table" then
    return self:on_response(data)
  end
  local frame, event = self.read(data or "")
  if not frame then
    return table.insert(self.other_lines, #self.other_lines < 100 and data or nil)
  end
  self.accepted = true
  if not self.run and not event and type(frame.id) == "string" then
    self.run = frame.id
    if self.stopped then
      self:stop_run()
    end
  end
  if self.ended or not self.submit.session:is_open() then
    return
  elseif event then
    return agent.on_event(self, event, frame)
  end

  local reason = vim.tbl_get(frame, "choices", 1, "finish_reason") or (frame.error and "error")
  if reason then
    self.complete, self.failure = true, reply.ending_failure(frame, reason)
  end
  table.insert(self.answer, vim.tbl_get(frame, "choices", 1, "delta", "content"))
  self.actions.callback(nil, data)
end

---@private
---@param response { status: integer, body: string }
function Turn:on_response(response)
  local body = response.status < 300 and reply.decode(response.body)
  local text = body and vim.tbl_get(body, "choices", 1, "message", "content")
  if self.ended or not body or type(text) ~= "string" then
    return self:on_error({ stderr = response })
  end
  self.accepted, self.answer = true, { text }
  self.chat:add_buf_message({ role = "llm", content = text }, { type = self.chat.MESSAGE_TYPES.LLM_MESSAGE })
  self:finish(reply.ending_failure(body, body.choices[1].finish_reason))
end

---@private
---@param err { stderr: any, exit?: integer }
function Turn:on_error(err)
  local name, response = self.chat.adapter.name, err.stderr
  local failure = type(response) == "table" and reply.http_failure(name, response.status, response.body)
  self:finish(
    failure
      or self.failure
      or (not self.complete and reply.connection_failure(name, err.exit, response))
      or nil
  )
end

---@private
function Turn:on_end()
  if self.accepted then
    return self:on_error({})
  end
  self:on_response({ status = 200, body = table.concat(self.other_lines, "\n") })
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
  elseif self.accepted and not failure.refused then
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
  if not route or not self.job then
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
  self.ended, self.stopped = true, true
  if not self.job then
    return self.submit.draft and drafts.put_back(self.chat, self.submit.draft)
  end
  agent.conclude(self, "Stopped.")
  vim.defer_fn(function()
    self:hang_up()
  end, STOP_GRACE_MS)
  if self.run then
    self:stop_run()
  elseif not self.chat.adapter.opts.stream then
    self:hang_up()
  end
end

---Hermes stops a turn only while its stream is open.
---@private
function Turn:stop_run()
  companion.call("hermes.stop", { home = self.submit.route.home, run = self.run }, function(_, problem)
    self:hang_up()
    if problem then
      ui.warn("The agent may still be working. " .. problem)
    end
  end)
end

---@private
function Turn:hang_up()
  local job = assert(self.job)
  if job.pid and not job.is_shutdown then
    job:shutdown()
    -- plenary leaves curl running.
    vim.uv.kill(job.pid, "sigterm")
  end
end

return Turn
