---The last known id of each directory in use, which the companion keeps current.
local companion = require("session-id.companion")
local config = require("session-id.config")
local directory = require("session-id.directory")

local M = {}

---Under the companion's limit of 64.
local CAPACITY = 48

---@type table<string, { id?: string, known?: boolean, subscribed?: boolean }>
local entries = {}
---@type string[] Oldest first.
local order = {}
---@type string? The current window's id, as last announced.
local announced

---@param id? string
---@param previous? string
---@param cwd string
local function announce(id, previous, cwd)
  local data = { id = id, previous = previous, cwd = cwd }
  vim.api.nvim_exec_autocmds("User", { pattern = "SessionIdChanged", data = data, modeline = false })
end

local function announce_current()
  local cwd = directory.current()
  local entry = entries[cwd]
  if entry and entry.known and entry.id ~= announced then
    local previous = announced
    announced = entry.id
    announce(entry.id, previous, cwd)
  end
end

local function make_room()
  local shown = directory.all()
  local index = vim.iter(ipairs(order)):find(function(_, cwd)
    return not shown[cwd]
  end)
  local cwd = table.remove(order, index or 1)
  entries[cwd] = nil
  if companion.is_ready() then
    companion.call("unsubscribe", config.query(cwd))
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

---@param cwd string
local function entry_of(cwd)
  if not entries[cwd] then
    if #order >= CAPACITY then
      make_room()
    end
    entries[cwd] = {}
    table.insert(order, cwd)
    subscribe(cwd)
  end
  return entries[cwd]
end

function M.redraw()
  if package.loaded.lualine then
    require("lualine").refresh()
  end
  vim.cmd.redrawstatus({ bang = true })
end

---From memory. The first look at a directory gives nothing, and starts to watch it.
---@param cwd string
---@return string?
function M.peek(cwd)
  return entry_of(cwd).id
end

---@param cwd string
---@param id? string
function M.store(cwd, id)
  local entry = entry_of(cwd)
  local previous = entry.id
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
      announce(id, previous, cwd)
    end
    M.redraw()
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
    if #order > 0 then
      M.peek(directory.current())
      announce_current()
    end
  end),
})

return M
