---Shows the end of a stored conversation above the user's heading. It never enters `chat.messages`.
local markdown = require("session-id.markdown")

local M = {}

---@class SessionId.History
---@field messages { role: string, text: string, attachments: boolean }[]
---@field earlier integer

---@type table<SessionId.Session, true>
local tracked = setmetatable({}, { __mode = "k" })

---@param id string
---@param stored SessionId.History
---@return string[]
local function render(id, stored)
  local blocks = { "## Earlier in " .. markdown.inline(id) }
  if stored.earlier > 0 then
    table.insert(
      blocks,
      ("_%d earlier message%s not shown._"):format(stored.earlier, stored.earlier == 1 and "" or "s")
    )
  end
  for _, message in ipairs(stored.messages) do
    local speaker = message.role == "user" and "**You**" or "**Hermes**"
    local label = speaker .. (message.attachments and ", with attachments" or "")
    table.insert(blocks, label .. "\n" .. markdown.fenced((message.text:gsub("\r\n?", "\n")), "markdown"))
  end
  return vim.split(table.concat(blocks, "\n\n") .. "\n", "\n", { plain = true })
end

---CodeCompanion parses from `header_line`, which must follow the heading through `u` and other edits.
---@param session SessionId.Session
local function track_heading(session)
  local chat = session.chat
  tracked[session] = tracked[session]
    or vim.api.nvim_buf_attach(chat.bufnr, false, {
      on_lines = function(_, _, _, first, old_end, new_end)
        if session.history and M.is_welcome(session) and first < chat.header_line then
          chat.header_line = old_end < chat.header_line and chat.header_line + new_end - old_end or first + 1
        end
      end,
    })
end

---Whether the chat has yet to send anything.
---@param session SessionId.Session
---@return boolean
function M.is_welcome(session)
  local chat = session.chat
  return not (session.last or session.draft or chat.current_request) and chat.cycle == 1
end

---@param session SessionId.Session
---@param id string
---@param stored SessionId.History
function M.show(session, id, stored)
  local chat = session.chat
  if #stored.messages == 0 or not M.is_welcome(session) or not vim.bo[chat.bufnr].modifiable then
    return
  end
  M.hide(session)
  -- The first of the user's headings: a prompt from the library can have several.
  local heading = "## " .. require("codecompanion.config").interactions.chat.roles.user
  local row = vim.iter(ipairs(vim.api.nvim_buf_get_lines(chat.bufnr, 0, -1, false))):find(function(_, line)
    return vim.startswith(line, heading)
  end)
  if not row then
    return
  end
  local lines = render(id, stored)
  chat.header_line = math.max(chat.header_line, row)
  session.history = lines
  track_heading(session)
  vim.api.nvim_buf_set_lines(chat.bufnr, row - 1, row - 1, false, lines)

  for _, win in ipairs(vim.fn.win_findbuf(chat.bufnr)) do
    -- Neovim scrolls down from here only as far as the cursor needs.
    vim.api.nvim_win_call(win, function()
      vim.fn.winrestview({ topline = 1 })
    end)
  end
end

---Takes away the history of a conversation that an unused chat no longer leads to.
---@param session SessionId.Session
function M.hide(session)
  local shown, bufnr = session.history, session.chat.bufnr
  if not shown or not M.is_welcome(session) then
    return
  end
  local lines = vim.api.nvim_buf_get_lines(bufnr, 0, -1, false)
  local row = vim.fn.index(lines, shown[1])
  if row >= 0 and vim.deep_equal(vim.list_slice(lines, row + 1, row + #shown), shown) then
    vim.api.nvim_buf_set_lines(bufnr, row, row + #shown, false, {})
  end
end

return M
