-- Sets CodeCompanion up for one agent, and adds to the rig's `user`.
local setup, env = ...
local user = _G.user

local function overrides()
  return { commands = { default = setup.command }, env = env, defaults = { auth_method = setup.authMethod } }
end

local adapters = {
  agent = function()
    return require("session-id").agent(setup.adapter, overrides())
  end,
  stock = function()
    local name = setup.adapter == "hermes" and "opencode" or setup.adapter
    return require("codecompanion.adapters").extend(
      name,
      vim.tbl_extend("force", overrides(), { name = "stock" })
    )
  end,
}
require("codecompanion").setup({
  adapters = { acp = adapters },
  interactions = { chat = { adapter = "agent" } },
})

function user.has_session()
  return user.chat().acp_connection ~= nil and user.chat().acp_connection.session_id ~= nil
end

---Sends a message. When its turn ends, `user.drawn` is what the chat drew for it.
function user.converse(text)
  local bufnr = user.chat().bufnr
  local from = vim.api.nvim_buf_line_count(bufnr)
  user.drawn = nil
  vim.api.nvim_create_autocmd("User", {
    pattern = "CodeCompanionChatDone",
    once = true,
    callback = function()
      user.drawn = table.concat(vim.api.nvim_buf_get_lines(bufnr, from, -1, false), "\n")
    end,
  })
  user.submit(text)
end
