local async = require("session-id.async")

local M = {}

local PREFIX = "session-id: "

---@param level integer
---@param once? boolean
---@return fun(message: string)
local function notifier(level, once)
  return function(message)
    (once and vim.notify_once or vim.notify)(PREFIX .. message, level)
  end
end

M.info = notifier(vim.log.levels.INFO)
M.warn = notifier(vim.log.levels.WARN)
M.warn_once = notifier(vim.log.levels.WARN, true)
M.error = notifier(vim.log.levels.ERROR)

---Makes any text fit on one line of a prompt or a message.
---@param text string
---@return string
function M.one_line(text)
  return vim.trim((text:gsub("[%c%s]+", " ")))
end

---The name of the buffer that shows a whole conversation.
---@param conversation SessionId.Destination
---@return string
function M.log_name(conversation)
  return ("session-id://%s/%s"):format(vim.uri_encode(conversation.adapter, "rfc2396"), conversation.id)
end

---Gives nothing if the prompt is dismissed.
---@async
---@generic T
---@param prompt string
---@param items T[]
---@param opts? table For `vim.ui.select`.
---@return T?
function M.select(prompt, items, opts)
  return (
    async.await(function(resume)
      vim.ui.select(
        items,
        vim.tbl_extend("force", { prompt = prompt, kind = "session-id.question" }, opts or {}),
        resume
      )
    end)
  )
end

---@async
---@param question string
---@return boolean
function M.confirm(question)
  return M.select(question, { "Yes", "No" }) == "Yes"
end

return M
