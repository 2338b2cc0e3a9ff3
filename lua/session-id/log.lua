---Fills the read-only buffer of a whole conversation. It loads in batches, so the editor stays free.
local companion = require("session-id.companion")
local dialog = require("session-id.dialog")
local markdown = require("session-id.chat.markdown")
local ui = require("session-id.ui")

local M = {}

---@type table<integer, fun()?> By buffer: how to cancel the load that is under way.
local loading = {}

---Where each window's cursor should go once its line has loaded: to the quickfix entry, or back after `:edit`.
---@param bufnr integer
---@return integer[]?
local function wanted_cursor(bufnr)
  local list = vim.fn.getqflist({ idx = 0, items = 1 })
  local entry = list.items[list.idx]
  return vim.b[bufnr].session_id_cursor or entry and entry.bufnr == bufnr and { entry.lnum, entry.col - 1 } or nil
end

---@return string
function M.fold_text()
  return (vim.fn.getline(vim.v.foldstart):gsub("^.-<summary>(.*)</summary>$", "▸ %1"))
end

---@param bufnr integer
local function set_options(bufnr)
  local bo, wo = vim.bo[bufnr], vim.wo[0][0]
  bo.modeline, bo.swapfile, bo.undofile, bo.undolevels, bo.modifiable = false, false, false, -1, false
  bo.bufhidden, bo.filetype = "unload", "markdown"
  wo.foldmethod, wo.foldmarker, wo.foldlevel, wo.foldenable = "marker", "<details data-fold>,</details>", 0, true
  wo.foldtext = "v:lua.require'session-id.log'.fold_text()"
end

---@param bufnr integer The current buffer.
function M.load(bufnr)
  set_options(bufnr)
  local group = vim.api.nvim_create_augroup("session-id.log." .. bufnr, {})
  vim.api.nvim_create_autocmd("BufUnload", { group = group, buffer = bufnr, callback = function()
    local is_reload = vim.api.nvim_get_current_buf() == bufnr and vim.fn.histget(":"):find("^e%a*!?$")
    vim.b[bufnr].session_id_cursor = is_reload and vim.api.nvim_win_get_cursor(0) or nil
    loading[bufnr] = loading[bufnr] and loading[bufnr]()
  end })

  local listeners, count, cancel = dialog(), 0, nil
  function listeners.lines(lines)
    if loading[bufnr] ~= cancel then
      return
    end
    markdown.set_lines(bufnr, count, -1, lines)
    vim.bo[bufnr].modified = false
    local cursor, win = wanted_cursor(bufnr), vim.fn.bufwinid(bufnr)
    if cursor and win ~= -1 and cursor[1] > count and cursor[1] <= count + #lines then
      vim.api.nvim_win_set_cursor(win, cursor)
      vim.fn.win_execute(win, "normal! zvzz")
    end
    count = count + #lines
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

return M
