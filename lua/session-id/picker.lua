---Lets the user pick among stored conversations.
local companion = require("session-id.companion")
local ui = require("session-id.ui")

local M = {}

---@class SessionId.Row: SessionId.Destination
---@field backend string
---@field last_active? number
---@field last_words? string
---@field gone boolean
---@field text? string
---@field file? string

local UNITS = { { 86400, "d" }, { 3600, "h" }, { 60, "min" } }
local MAX_COLUMN = 40

---@param time? number
---@return string
local function age(time)
  for _, unit in ipairs(UNITS) do
    if time and os.time() - time >= unit[1] then
      return ("%d %s ago"):format((os.time() - time) / unit[1], unit[2])
    end
  end
  return time and "just now" or ""
end

---Calls a method that reports progress and can have warnings.
---@async
---@param method string
---@param params table
---@return table
function M.fetch(method, params)
  local result = companion.await(method, params, {
    progress = function(progress)
      vim.api.nvim_echo({ { "session-id: " .. progress.text } }, false, {})
      vim.cmd.redraw()
    end,
  })
  vim.api.nvim_echo({ { "" } }, false, {})
  for _, warning in ipairs(result.warnings) do
    ui.warn(warning)
  end
  return result
end

---Gives each row a `text`, with the columns of all rows aligned.
---@param rows SessionId.Row[]
---@param current? SessionId.Destination The conversation to mark.
local function lay_out(rows, current)
  local widths = { 0, 0, 0, 0 }
  local cells = vim.tbl_map(function(row)
    local own =
      { (row.branch or "-") .. (row.gone and " [gone]" or ""), row.backend, age(row.last_active), row.id }
    for column, cell in ipairs(own) do
      widths[column] = math.max(widths[column], math.min(vim.api.nvim_strwidth(cell), MAX_COLUMN))
    end
    return own
  end, rows)
  for index, row in ipairs(rows) do
    local text = current and row.id == current.id and row.adapter == current.adapter and "* " or "  "
    for column, cell in ipairs(cells[index]) do
      text = text
        .. ui.one_line(cell)
        .. (" "):rep(math.max(widths[column] - vim.api.nvim_strwidth(cell), 0) + 2)
    end
    row.text = text .. vim.fn.strcharpart(row.last_words or "", 0, 60)
    -- A picker that previews files reads this one through our BufReadCmd.
    row.file = ui.log_name(row)
  end
end

---@param row table
---@return { buf: integer }
local function preview(row)
  local bufnr = row.file and vim.fn.bufadd(row.file) or vim.api.nvim_create_buf(false, true)
  vim.fn.bufload(bufnr)
  return { buf = bufnr }
end

---@async
---@param prompt string
---@param rows SessionId.Row[]
---@param opts? { current?: SessionId.Destination, more?: { text: string }[] }
---@return table? choice One of `rows` or of `opts.more`.
function M.pick(prompt, rows, opts)
  opts = opts or {}
  lay_out(rows, opts.current)
  return ui.select(prompt, vim.list_extend(vim.list_slice(rows), opts.more or {}), {
    kind = "session-id",
    preview_item = preview,
    format_item = function(row)
      return row.text
    end,
  })
end

return M
