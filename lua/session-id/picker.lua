---Lists stored conversations for the user to pick from.
local companion = require("session-id.companion")
local ui = require("session-id.ui")

local M = {}

---@class SessionId.Row: SessionId.Conversation
---@field home integer Its home's place in the list that was asked, from 0.
---@field last_active number
---@field message_count integer
---@field preview string
---@field gone boolean

local UNITS = { { 86400, "d" }, { 3600, "h" }, { 60, "min" } }
local MAX_NAME = 40

---@param time number
---@return string
local function ago(time)
  local seconds = os.time() - time
  for _, unit in ipairs(UNITS) do
    if seconds >= unit[1] then
      return ("%d %s ago"):format(seconds / unit[1], unit[2])
    end
  end
  return "just now"
end

---@param text string
---@param width integer
---@return string
local function padded(text, width)
  return text .. (" "):rep(width - vim.fn.strdisplaywidth(text))
end

---Gets a listing from the companion, and shows progress while it pages.
---@async
---@param method string
---@param params table
---@return { rows: SessionId.Row[], swept?: integer }
function M.fetch(method, params)
  companion.on.progress = vim.schedule_wrap(function(progress)
    vim.api.nvim_echo(
      { { ("session-id: %d conversations read from %s…"):format(progress.count, progress.home) } },
      false,
      {}
    )
    vim.cmd.redraw()
  end)
  local listing = companion.await(method, params)
  vim.api.nvim_echo({ { "" } }, false, {})
  for _, warning in ipairs(listing.warnings) do
    ui.warn(warning)
  end
  return listing
end

---Returns a function that makes a row's line, with the columns of all rows aligned.
---@param rows SessionId.Row[]
---@param homes SessionId.Home[]
---@param current? string The id to mark.
---@return fun(row: SessionId.Row): string
function M.formatter(rows, homes, current)
  local branch_width, id_width = 0, 0
  for _, row in ipairs(rows) do
    branch_width = math.max(branch_width, math.min(vim.fn.strdisplaywidth(row.branch or "-"), MAX_NAME))
    id_width = math.max(id_width, math.min(#row.id, MAX_NAME))
  end
  return function(row)
    return ("%s %s  %s  %10s  %4d msg  %s%s%s"):format(
      row.id == current and row.home == 0 and "*" or " ",
      padded(ui.one_line(row.branch or "-"), branch_width),
      padded(ui.one_line(row.id), id_width),
      ago(row.last_active),
      row.message_count,
      row.gone and "[gone] " or "",
      row.home > 0 and ("[%s] "):format(homes[row.home + 1].name) or "",
      vim.fn.strcharpart(ui.one_line(row.preview), 0, 60)
    )
  end
end

return M
