---A chat as it stood when the user sent, so that a refused turn can be taken back.
local M = {}

---@class SessionId.Draft
---@field header_line integer
---@field lines string[] From the user's heading down.
---@field messages table<table, true>
---@field context_items table[]
---@field builder_state table
---@field route? SessionId.Route

---@param chat table
---@return SessionId.Draft
function M.take(chat)
  local messages = {}
  for _, message in ipairs(chat.messages) do
    messages[message] = true
  end
  return {
    header_line = chat.header_line,
    lines = vim.api.nvim_buf_get_lines(chat.bufnr, chat.header_line - 1, -1, false),
    messages = messages,
    context_items = vim.list_slice(chat.context_items),
    builder_state = vim.deepcopy(chat.builder.state),
  }
end

---The next submit parses the text again, and with it `#{buffer}` and images. It does not repeat a
---watched buffer's changes, so those stay.
---@param chat table
---@param draft SessionId.Draft
function M.put_back(chat, draft)
  chat.messages = vim.tbl_filter(function(message)
    local is_change = message.context and not message._meta.tag and not message._meta.source
    return draft.messages[message] or message.role == "system" or is_change or false
  end, chat.messages)
  chat.context_items = draft.context_items
  chat.builder.state = draft.builder_state
  chat._last_role = "user"

  -- A follow-up that was queued with `gm` would otherwise go out alone.
  local lines = vim.list_extend(draft.lines, chat._btw and vim.split("\n" .. chat._btw, "\n") or {})
  chat._btw = nil
  chat.ui:unlock_buf()
  if not vim.deep_equal(vim.api.nvim_buf_get_lines(chat.bufnr, draft.header_line - 1, -1, false), lines) then
    vim.api.nvim_buf_set_lines(chat.bufnr, draft.header_line - 1, -1, false, lines)
  end
  chat.header_line = draft.header_line
end

---The first typed line that CodeCompanion's parser leaves out, as it does from a `## Heading` on.
---@param chat table
---@param draft SessionId.Draft
---@return string?
function M.dropped_line(chat, draft)
  local parsed = require("codecompanion.interactions.chat.parser").messages(chat, draft.header_line)
  local heading = "## " .. require("codecompanion.config").interactions.chat.roles.user
  local kept, position = parsed and parsed.content or "", 1
  local below_heading, in_context = false, false
  for _, line in ipairs(draft.lines) do
    local text = vim.trim(line)
    in_context = text == "> Context:" or (in_context and vim.startswith(text, "> - "))
    if not below_heading then
      below_heading = vim.startswith(line, heading)
    elseif text ~= "" and not in_context then
      local _, last = kept:find(text, position, true)
      if not last then
        return text
      end
      position = last + 1
    end
  end
end

return M
