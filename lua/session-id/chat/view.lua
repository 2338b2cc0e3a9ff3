---Draws where a chat's next message goes, and the end of that conversation above the user's heading.
local bridge = require("session-id.chat.bridge")
local markdown = require("session-id.chat.markdown")

local namespace = vim.api.nvim_create_namespace("session-id")

---@param state SessionId.ChatState
---@param blocks string[]? Markdown. It is only text, and is never sent.
local function draw_history(state, blocks)
  state.shown = blocks
  bridge.set_preface(state.chat, markdown.stack(blocks or {}))
  for _, win in ipairs(blocks and vim.fn.win_findbuf(state.chat.bufnr) or {}) do
    -- Neovim scrolls down from here only as far as the cursor needs.
    vim.fn.win_execute(win, "call winrestview({'topline': 1})")
  end
end

---@param state SessionId.ChatState
return function(state)
  if not state:is_open() then
    return
  end
  local history, leads_to = state.history or { blocks = {} }, state.outlook.destination or {}
  local blocks = history.claim == leads_to.claim and history.blocks[1] and history.blocks or nil
  local wanted = state:wants_history() and blocks or nil
  if wanted ~= state.shown and state:is_unused() then
    draw_history(state, wanted)
  end

  local bufnr, row = bridge.prompt(state.chat)
  local id = state.activity == "idle" and state:status()
  -- A branch that the agent made was still empty when the hint was worked out.
  local hint = not blocks and state.outlook.hint or nil
  vim.api.nvim_buf_clear_namespace(bufnr, namespace, 0, -1)
  if id and row <= vim.api.nvim_buf_line_count(bufnr) then
    vim.api.nvim_buf_set_extmark(bufnr, namespace, row - 1, 0, {
      virt_text = { { ("→ %s%s"):format(id, state.pin and " (pinned)" or ""), "Comment" } },
      virt_lines = hint and vim.tbl_map(function(line)
        return { { line, "DiagnosticInfo" } }
      end, vim.split(hint, "\n")),
    })
  end
end
