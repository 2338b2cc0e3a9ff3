local async = require("session-id.async")

local M = {}

---@param level integer
---@param once? boolean
---@return fun(message: string)
local function notifier(level, once)
  return function(message)
    (once and vim.notify_once or vim.notify)("session-id: " .. message, level)
  end
end

M.info = notifier(vim.log.levels.INFO)
M.warn = notifier(vim.log.levels.WARN)
M.warn_once = notifier(vim.log.levels.WARN, true)
M.error = notifier(vim.log.levels.ERROR)

---Fires a `User` event.
---@param name string
---@param data table
function M.fire(name, data)
  vim.api.nvim_exec_autocmds("User", { pattern = name, data = data, modeline = false })
end

function M.redraw_status()
  if package.loaded.lualine then
    require("lualine").refresh()
  end
  vim.cmd.redrawstatus({ bang = true })
end

---Gives the position of the user's choice, or nothing if they dismiss the prompt.
---@async
---@param question { prompt: string, kind: string, options: { text: string, file?: string }[] }
---@return integer?
function M.select(question)
  local opts = { prompt = question.prompt, kind = question.kind }
  function opts.format_item(option)
    return option.text
  end
  if question.options[1].file then
    function opts.preview_item(option)
      local bufnr = vim.fn.bufadd(option.file or "")
      vim.fn.bufload(bufnr)
      return { buf = bufnr }
    end
  end
  local _, position = async.await(function(resume)
    vim.ui.select(question.options, opts, resume)
  end)
  return position
end

return M
