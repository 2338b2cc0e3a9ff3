---The editor's side of one turn. The companion or an agent's proxy runs it.
local async = require("session-id.async")
local markdown = require("session-id.chat.markdown")
local ui = require("session-id.ui")

---@class SessionId.Outcome
---@field status "done"|"failed"|"refused" After `refused`, the text goes back in the buffer.
---@field stopped? boolean
---@field note? string
---@field memory? string
---@field returned? integer[] The keys of an earlier message that never arrived either.
---@field tokens? integer

---@class SessionId.Turn
---@field state SessionId.ChatState
---@field request SessionId.Request
---@field tools table<string, { row: integer, ended: string }>
---@field stop_note? string Set once the message is on its way.
---@field cancel? fun()
---@field ended? boolean
local Turn = {}
Turn.__index = Turn

---@param state SessionId.ChatState
---@param request SessionId.Request
---@return SessionId.Turn
function Turn.new(state, request)
  state.turn = setmetatable({ state = state, request = request, tools = {} }, Turn)
  return state.turn
end

---@return table
function Turn:describe()
  return vim.tbl_extend("force", self.state:describe({ memory = self.state.memory }), self.request:flatten())
end

---What the turn's runner says and asks.
---@type table<string, fun(turn: SessionId.Turn, data: table): any>
Turn.on = {}

function Turn.on.read(turn, wanted)
  return turn.request:read(wanted.keys, wanted.reload_from)
end

function Turn.on.remember(turn, progress)
  turn.state.memory = progress.memory
end

function Turn.on.sending(turn, news)
  turn.state.memory, turn.stop_note = news.memory, news.stop_note
  turn.request:unlist(news.unlisted)
  turn.state:record_use(news.destination)
  return true
end

function Turn.on.draw(turn, drawings)
  local bufnr = turn.state.chat.bufnr
  for _, drawing in ipairs(drawings) do
    local earlier = drawing.tool and turn.tools[drawing.tool.id]
    if earlier then
      markdown.set_lines(bufnr, earlier.row - 1, earlier.row, { drawing.text })
    elseif drawing.kind == "text" then
      turn.request:answer(drawing.lead .. drawing.text)
    else
      turn.request:write(drawing.lead .. drawing.text, drawing.kind == "thought")
    end
    if drawing.tool then
      local row = earlier and earlier.row or vim.api.nvim_buf_line_count(bufnr)
      turn.tools[drawing.tool.id] = { row = row, ended = drawing.tool.ended }
    end
  end
end

---A hidden chat keeps its question until it is shown.
---@async
function Turn.on.select(turn, question)
  turn.state:set_activity("waiting")
  if not turn.state:is_visible() then
    async.await(function(resume)
      vim.api.nvim_create_autocmd(
        "BufEnter",
        { buffer = turn.state.chat.bufnr, once = true, callback = resume }
      )
    end)
  end
  vim.cmd.redraw()
  local choice = not turn.ended and ui.select(question) or nil
  if not turn.ended then
    turn.state:set_activity("working")
  elseif choice then
    ui.warn("That turn has ended, so your choice was not used.")
  end
  return choice
end

---@param outcome SessionId.Outcome
function Turn:finish(outcome)
  if self.ended then
    return
  end
  self.ended, self.state.memory = true, outcome.memory or self.state.memory
  for _, tool in pairs(self.state:is_open() and self.tools or {}) do
    markdown.set_lines(self.state.chat.bufnr, tool.row - 1, tool.row, { tool.ended })
  end
  -- A tool may have changed files, and plain `:checktime` leaves hidden buffers stale.
  for _, buffer in ipairs(next(self.tools) and vim.fn.getbufinfo({ bufloaded = 1 }) or {}) do
    if buffer.changed == 0 and vim.bo[buffer.bufnr].buftype == "" and vim.uv.fs_stat(buffer.name) then
      vim.cmd("silent! checktime " .. buffer.bufnr)
    end
  end
  self.request:finish(outcome)
end

---Ends the turn from this side. The companion finds out at the next turn whether the message arrived.
---@param problem? string Absent when the user stops it.
function Turn:abandon(problem)
  if self.cancel then
    self.cancel()
  end
  local note = self.stop_note and (problem or self.stop_note) or "Not sent. " .. (problem or "")
  self:finish({ status = self.stop_note and "failed" or "refused", stopped = not problem, note = note })
end

return Turn
