---The HTTP side of one turn: reading Hermes's reply as it arrives, and stopping it.
local companion = require("session-id.companion")
local reply = require("session-id.reply")
local ui = require("session-id.ui")

---How long a stopped turn's stream stays open for the gateway's sake.
local STOP_GRACE_MS = 10000
local MAX_OTHER_LINES = 100

---@class SessionId.Listeners
---@field event fun(name: string, data: table)
---@field chunk fun(line: string, text?: string)
---@field whole fun(text: string) An answer that was not streamed.
---@field ended fun(failure?: SessionId.Failure)

---@class SessionId.Exchange
---@field home SessionId.Home
---@field on SessionId.Listeners
---@field read fun(line: string): table?, string?
---@field other_lines string[] What arrived that is no frame.
---@field job table
---@field run? string Hermes's id for the turn.
---@field accepted? boolean Whether an answer began.
---@field failure? SessionId.Failure
---@field complete? boolean
---@field stopped? boolean
local Exchange = {}
Exchange.__index = Exchange

---@param home SessionId.Home
---@param post fun(actions: table): table? Starts CodeCompanion's request.
---@param on SessionId.Listeners
---@return SessionId.Exchange
function Exchange.start(home, post, on)
  local self = setmetatable({ home = home, on = on, read = reply.reader(), other_lines = {} }, Exchange)
  self.job = post({
    callback = function(err, data)
      if err then
        self:on_error(err)
      elseif type(data) == "table" then
        self:on_response(data)
      elseif data then
        self:on_line(data)
      end
    end,
    -- CodeCompanion reports an HTTP error only after this.
    done = vim.schedule_wrap(function()
      if self.accepted then
        return self:on_error({})
      end
      self:on_response({ status = 200, body = table.concat(self.other_lines, "\n") })
    end),
  }) or error("CodeCompanion could not set up the adapter.", 0)
  return self
end

---@package
---@param line string
function Exchange:on_line(line)
  local frame, event = self.read(line)
  if not frame then
    return table.insert(self.other_lines, #self.other_lines < MAX_OTHER_LINES and line or nil)
  end
  self.accepted = true
  if event then
    return self.on.event(event, frame)
  elseif not self.run and type(frame.id) == "string" then
    self.run = frame.id
    if self.stopped then
      self:stop_run()
    end
  end

  local reason = vim.tbl_get(frame, "choices", 1, "finish_reason") or (frame.error and "error")
  if reason then
    self.complete, self.failure = true, reply.ending_failure(frame, reason)
  end
  self.on.chunk(line, vim.tbl_get(frame, "choices", 1, "delta", "content"))
end

---@package
---@param response { status: integer, body: string }
function Exchange:on_response(response)
  local body = response.status < 300 and reply.decode(response.body)
  local text = body and vim.tbl_get(body, "choices", 1, "message", "content")
  if not body or type(text) ~= "string" then
    return self:on_error({ stderr = response })
  end
  self.accepted = true
  self.on.whole(text)
  self.on.ended(reply.ending_failure(body, body.choices[1].finish_reason))
end

---@package
---@param err { stderr: any, exit?: integer }
function Exchange:on_error(err)
  local response = err.stderr
  if type(response) == "table" then
    self.on.ended(reply.http_failure(self.home.name, response.status, response.body))
  elseif self.complete then
    self.on.ended(self.failure)
  else
    self.on.ended(reply.connection_failure(self.home.name, err.exit, response))
  end
end

---Hermes stops a turn only while its stream is open, and by the id in its first chunk.
---@param streamed boolean
function Exchange:stop(streamed)
  self.stopped = true
  vim.defer_fn(function()
    self:hang_up()
  end, streamed and STOP_GRACE_MS or 0)
  if self.run then
    self:stop_run()
  end
end

---@package
function Exchange:stop_run()
  companion.call("hermes.stop", { home = self.home, run = self.run }, function(_, problem)
    self:hang_up()
    if problem then
      ui.warn("The agent may still be working. " .. problem)
    end
  end)
end

---@package
function Exchange:hang_up()
  if self.job.pid and not self.job.is_shutdown then
    self.job:shutdown()
    -- plenary leaves curl running.
    vim.uv.kill(self.job.pid, "sigterm")
  end
end

return Exchange
