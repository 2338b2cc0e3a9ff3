---Fills the read-only buffer of a whole conversation. It loads in batches, so the editor stays free.
local companion = require("session-id.companion")
local dialog = require("session-id.dialog")
local ui = require("session-id.ui")

local M = {}

---@type table<integer, fun()?> By buffer: how to cancel the load that is under way.
local loading = {}

---@type table<integer, integer[]> By buffer: the cursor, between the unload and the load of an `:edit`.
local reloading = {}

---@param bufnr integer
local function on_unload(bufnr)
  if loading[bufnr] then
    loading[bufnr]()
  end
  loading[bufnr], reloading[bufnr] = nil, vim.api.nvim_win_get_cursor(0)
  vim.schedule(function()
    reloading[bufnr] = nil
  end)
end

---A quickfix entry jumps before its line has loaded.
---@param bufnr integer
---@return integer[]? cursor
local function quickfix_position(bufnr)
  local entry = vim.fn.getqflist({ idx = vim.fn.getqflist({ idx = 0 }).idx, items = 0 }).items[1]
  return entry and entry.bufnr == bufnr and { entry.lnum, entry.col - 1 } or nil
end

---@return string
function M.fold_text()
  return (vim.fn.getline(vim.v.foldstart):gsub("^.-<summary>(.*)</summary>$", "▸ %1"))
end

---@param bufnr integer
local function set_options(bufnr)
  local bo = vim.bo[bufnr]
  bo.modeline, bo.swapfile, bo.undofile, bo.undolevels, bo.modifiable = false, false, false, -1, false
  bo.bufhidden, bo.filetype = "unload", "markdown"
end

local function set_folds()
  local wo = vim.wo[0][0]
  wo.foldmethod, wo.foldmarker, wo.foldlevel, wo.foldenable =
    "marker", "<details data-fold>,</details>", 0, true
  wo.foldtext = "v:lua.require'session-id.log'.fold_text()"
end

---Without `:lockmarks`, each batch would push the buffer's quickfix entries further down.
---@param bufnr integer
---@param row integer
---@param text string
local function write(bufnr, row, text)
  vim.bo[bufnr].modifiable, vim.b[bufnr].batch = true, text
  vim.cmd(
    ([[lockmarks call setbufline(%d, %d, split(getbufvar(%d, "batch"), "\n", 1))]]):format(bufnr, row, bufnr)
  )
  vim.bo[bufnr].modifiable, vim.bo[bufnr].modified, vim.b[bufnr].batch = false, false, nil
end

---@param bufnr integer The current buffer.
function M.load(bufnr)
  set_options(bufnr)
  local group = vim.api.nvim_create_augroup("session-id.log." .. bufnr, {})
  vim.api.nvim_create_autocmd("BufUnload", {
    group = group,
    buffer = bufnr,
    callback = function()
      on_unload(bufnr)
    end,
  })

  vim.api.nvim_create_autocmd("BufWinEnter", { group = group, buffer = bufnr, callback = set_folds })

  local earlier_cursor = reloading[bufnr]
  local listeners, count, cancel = dialog(), 0, nil
  function listeners.lines(batch)
    if loading[bufnr] ~= cancel then
      return
    end
    write(bufnr, count + 1, batch.text)
    local total = vim.api.nvim_buf_line_count(bufnr)
    local cursor, win = earlier_cursor or quickfix_position(bufnr), vim.fn.bufwinid(bufnr)
    if cursor and win ~= -1 and cursor[1] > count and cursor[1] <= total then
      vim.api.nvim_win_set_cursor(win, cursor)
      vim.fn.win_execute(win, "normal! zvzz")
    end
    count = total
  end
  cancel = companion.call("log.read", { name = vim.api.nvim_buf_get_name(bufnr) }, function(_, problem)
    if loading[bufnr] == cancel then
      loading[bufnr] = nil
      if problem then
        ui.error(problem)
      end
    end
  end, listeners)
  loading[bufnr] = cancel
end

---Reloads the logs that are in a window, and unloads those that a picker has previewed.
function M.refresh()
  for _, buffer in ipairs(vim.fn.getbufinfo({ bufloaded = 1 })) do
    if vim.startswith(buffer.name, "session-id://") and buffer.windows[1] then
      vim.fn.win_execute(buffer.windows[1], "edit")
    elseif vim.startswith(buffer.name, "session-id://") then
      vim.cmd.bunload(buffer.bufnr)
    end
  end
end

---@param name string
function M.show(name)
  M.refresh()
  local bufnr = vim.fn.bufadd(name)
  if vim.fn.win_gotoid(vim.fn.bufwinid(bufnr)) == 0 then
    vim.cmd("botright sbuffer " .. bufnr)
  end
end

return M
