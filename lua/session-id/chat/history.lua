---Shows the end of a stored conversation above the user's heading, and where the next message goes.
local bridge = require("session-id.chat.bridge")
local markdown = require("session-id.chat.markdown")

local M = {}

local namespace = vim.api.nvim_create_namespace("session-id")

---Replaces the history in a chat that has sent nothing. It is only text, and is never sent.
---@param state SessionId.ChatState
---@param blocks string[] Markdown.
function M.show(state, blocks)
  if not state:is_open() or not state:is_unused() then
    return
  end
  bridge.set_preface(state.chat, markdown.stack(blocks))
  M.label(state)
  for _, win in ipairs(#blocks > 0 and vim.fn.win_findbuf(state.chat.bufnr) or {}) do
    -- Neovim scrolls down from here only as far as the cursor needs.
    vim.api.nvim_win_call(win, function()
      vim.fn.winrestview({ topline = 1 })
    end)
  end
end

---Marks the prompt with where its message goes.
---@param state SessionId.ChatState
function M.label(state)
  local hint, bufnr, row = state.hint, bridge.prompt(state.chat)
  vim.api.nvim_buf_clear_namespace(bufnr, namespace, 0, -1)
  local id = state.activity == "idle" and state:status()
  if id and row <= vim.api.nvim_buf_line_count(bufnr) then
    vim.api.nvim_buf_set_extmark(bufnr, namespace, row - 1, 0, {
      virt_text = { { ("→ %s%s"):format(id, state.pin and " (pinned)" or ""), "Comment" } },
      virt_lines = hint and vim.tbl_map(function(line)
        return { { line, "DiagnosticInfo" } }
      end, vim.split(hint, "\n")),
    })
  end
end

return M
