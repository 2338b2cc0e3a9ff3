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

local function await(condition)
  assert(vim.wait(60000, condition, 2), "timed out; notices: " .. vim.inspect(user.notices))
end

function user.await_session()
  await(function()
    return user.chat().acp_connection and user.chat().acp_connection.session_id ~= nil
  end)
end

---Sends a message, and gives what the chat drew for it.
function user.converse(text)
  local is_done, from = false, vim.api.nvim_buf_line_count(user.chat().bufnr)
  vim.api.nvim_create_autocmd("User", {
    pattern = "CodeCompanionChatDone",
    once = true,
    callback = function()
      is_done = true
    end,
  })
  user.submit(text)
  await(function()
    return is_done
  end)
  return table.concat(vim.api.nvim_buf_get_lines(user.chat().bufnr, from, -1, false), "\n")
end
