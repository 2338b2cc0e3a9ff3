---Hands a chat's request to the companion, and draws what comes back.
local async = require("session-id.async")
local backends = require("session-id.chat.backends")
local companion = require("session-id.companion")
local config = require("session-id.config")
local markdown = require("session-id.chat.markdown")
local ui = require("session-id.ui")

---@class SessionId.Turn
---@field state SessionId.ChatState
---@field request SessionId.Request
---@field tool_rows table<string, integer>
---@field last_drawn? string The kind of thing that was drawn last.
---@field stop_note? string Set once the message is on its way.
---@field cancel? fun()
---@field ended? boolean
local Turn = {}
Turn.__index = Turn

---Reloads the buffers that a tool changed on disk. Plain `:checktime` leaves hidden ones stale.
local function reload_buffers()
  for _, buffer in ipairs(vim.fn.getbufinfo({ bufloaded = 1 })) do
    if buffer.changed == 0 and vim.bo[buffer.bufnr].buftype == "" and vim.uv.fs_stat(buffer.name) then
      vim.cmd("silent! checktime " .. buffer.bufnr)
    end
  end
end

---@param drawing { kind: "text"|"thought"|"note"|"block"|"tool", text: string, id?: string }
function Turn:draw_one(drawing)
  local request, bufnr, kind, last = self.request, self.state.chat.bufnr, drawing.kind, self.last_drawn
  local row = self.tool_rows[drawing.id]
  if row then
    return markdown.set_lines(bufnr, row - 1, row, { drawing.text })
  end
  self.last_drawn = kind
  local gap = last and last ~= "thought" and "\n\n" or ""
  if kind == "thought" then
    request:write(drawing.text, true)
  elseif kind == "text" then
    request:answer(last == "text" and drawing.text or gap .. drawing.text:gsub("^\n+", ""))
  elseif kind == "tool" then
    request:write((last == "tool" and "\n" or gap) .. drawing.text)
    self.tool_rows[drawing.id] = vim.api.nvim_buf_line_count(bufnr)
  else
    request:write(gap .. (kind == "note" and markdown.NOTE or "") .. drawing.text)
  end
end

---@param progress { memory?: string, settled?: integer[] }
function Turn:remember(progress)
  self.state.memory = progress.memory or self.state.memory
  self.request:settle(progress.settled or {})
end

---A hidden chat keeps its question until it is shown.
---@async
---@param question table
---@return integer?
function Turn:select(question)
  self.state:set_activity("waiting")
  if not self.state:is_visible() then
    async.await(function(resume)
      vim.api.nvim_create_autocmd(
        "BufEnter",
        { buffer = self.state.chat.bufnr, once = true, callback = resume }
      )
    end)
  end
  vim.cmd.redraw()
  local choice = not self.ended and ui.select(question) or nil
  if not self.ended then
    self.state:set_activity("working")
  elseif choice then
    ui.warn("That turn has ended, so your choice was not used.")
  end
  return choice
end

---@param wanted { keys: integer[], reload_from?: string }
---@return table
function Turn:read(wanted)
  return self.request:read(wanted.keys, wanted.reload_from)
end

---@param news table
---@return true
function Turn:sending(news)
  self:remember(news)
  self.stop_note = news.stop_note
  self.request:unlist(news.unlisted)
  self.state:record_use(news.destination)
  return true
end

---@param drawings table[]
function Turn:draw(drawings)
  for _, drawing in ipairs(drawings) do
    self:draw_one(drawing)
  end
end

---@return SessionId.Listeners
function Turn:listeners()
  local listeners = {}
  for _, event in ipairs({ "read", "sending", "remember", "draw", "select" }) do
    listeners[event] = function(data)
      return not self.ended and self.state:is_open() and self[event](self, data)
    end
  end
  return listeners
end

---@param outcome table
function Turn:finish(outcome)
  if self.ended then
    return
  end
  self.ended = true
  self:remember(outcome)
  if next(self.tool_rows) and self.state:is_open() then
    for _, row in pairs(self.tool_rows) do
      local line = vim.fn.getbufoneline(self.state.chat.bufnr, row)
      markdown.set_lines(self.state.chat.bufnr, row - 1, row, { (line:gsub("^%- …", "- •")) })
    end
    reload_buffers()
  end
  self.request:finish(outcome, outcome.note and markdown.NOTE .. outcome.note:gsub("%s+", " "))
end

---Ends the turn from this side. The companion finds out at the next turn whether the message arrived.
---@param problem? string Absent when the user stops it.
function Turn:abandon(problem)
  if self.cancel then
    self.cancel()
  end
  if self.stop_note then
    self:finish({ status = "failed", stopped = not problem, note = problem or self.stop_note })
  else
    self:finish({ status = "refused", stopped = not problem, note = "Not sent. " .. (problem or "") })
  end
end

---@param state SessionId.ChatState
---@param request SessionId.Request
---@return fun() stop
return function(state, request)
  local self = setmetatable({ state = state, request = request, tool_rows = {} }, Turn)
  local function on_reply(outcome, problem)
    if problem then
      self:abandon(problem)
    elseif self.ended and outcome.note then
      ui.warn(outcome.note)
    else
      self:finish(outcome)
    end
  end
  -- CodeCompanion cannot end a turn before its transport has returned, and an error would leave the chat locked.
  local reply_later = vim.schedule_wrap(on_reply)
  async.run(function()
    local params = state:place(request:flatten())
    params.memory, params.carry = state.memory, config.options.carry
    params.gateway = backends.describe(request.adapter)
    if not self.ended then
      self.cancel = companion.call("turn.send", params, reply_later, self:listeners())
    end
  end, function(problem)
    reply_later(nil, problem)
  end)
  return function()
    self:abandon()
  end
end
