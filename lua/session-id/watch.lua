---The last known id of each directory in use, which the companion keeps current.
local companion = require("session-id.companion")
local config = require("session-id.config")
local directory = require("session-id.directory")
local ui = require("session-id.ui")

local M = {}

---Under the companion's limit of 64.
local CAPACITY = 48

---@type table<string, { id?: string, known?: boolean, subscribed?: boolean }>
local entries = {}
---@type string? The current window's id, as last announced.
local announced

local function announce_current()
  local cwd, previous = directory.current(), announced
  local entry = entries[cwd]
  if entry and entry.known and entry.id ~= announced then
    announced = entry.id
    ui.fire("SessionIdChanged", { id = entry.id, previous = previous, cwd = cwd })
  end
end

---@param cwd string
local function subscribe(cwd)
  local entry = entries[cwd]
  entry.subscribed = true
  -- A process cannot be started while the statusline is drawn.
  vim.schedule(function()
    if entries[cwd] == entry and vim.v.exiting == vim.NIL then
      companion.call("subscribe", config.query(cwd))
    end
  end)
end

---Stops watching the directories that no window has.
local function make_room()
  local shown = vim.tbl_map(directory.of_window, vim.api.nvim_list_wins())
  for cwd in pairs(entries) do
    if not vim.list_contains(shown, cwd) then
      entries[cwd] = nil
      if companion.is_ready() then
        companion.call("unsubscribe", config.query(cwd))
      end
    end
  end
end

---From memory. The first look at a directory gives nothing, and starts to watch it.
---@param cwd string
---@return string?
function M.peek(cwd)
  if not entries[cwd] then
    if vim.tbl_count(entries) >= CAPACITY then
      make_room()
    end
    entries[cwd] = {}
    subscribe(cwd)
  end
  return entries[cwd].id
end

---@param cwd string
---@param id? string
function M.store(cwd, id)
  local previous = M.peek(cwd)
  local entry = entries[cwd]
  if id and not entry.subscribed then
    subscribe(cwd)
  end
  if entry.known and id == previous then
    return
  end
  entry.id, entry.known = id, true
  vim.schedule(function()
    if cwd == directory.current() then
      announce_current()
    elseif previous then
      ui.fire("SessionIdChanged", { id = id, previous = previous, cwd = cwd })
    end
    ui.redraw_status()
  end)
end

function companion.on.changed(news)
  if entries[news.cwd] then
    M.store(news.cwd, news.id)
  end
end

-- A companion that never worked is not started again for a statusline. The next request tries.
function companion.on.ended(was_healthy)
  for cwd, entry in pairs(entries) do
    entry.subscribed = false
    if was_healthy then
      subscribe(cwd)
    else
      M.store(cwd, nil)
    end
  end
end

vim.api.nvim_create_autocmd("DirChanged", {
  group = vim.api.nvim_create_augroup("session-id.watch", {}),
  callback = vim.schedule_wrap(function()
    if next(entries) then
      M.peek(directory.current())
      announce_current()
    end
  end),
})

return M
