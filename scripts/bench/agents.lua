-- Timings of an agent's chat, in milliseconds. They are taken inside Neovim, so that they hold no RPC of the rig's.
local user, timing = _G.user, {}

function timing.open(adapter)
  local start = vim.uv.hrtime()
  require("codecompanion").chat({ params = { adapter = adapter } })
  assert(vim.wait(60000, user.has_session, 2), "The agent did not start.")
  return (vim.uv.hrtime() - start) / 1e6
end

---From a submit to the first word of the model's own answer.
function timing.first_word()
  local start, seen = vim.uv.hrtime(), nil
  vim.api.nvim_buf_attach(user.chat().bufnr, false, {
    on_lines = function(_, bufnr, _, first, _, last)
      if table.concat(vim.api.nvim_buf_get_lines(bufnr, first, last, false)):find("I know") then
        seen = vim.uv.hrtime()
        return true
      end
    end,
  })
  user.converse("hello")
  vim.wait(60000, function()
    return user.drawn ~= nil
  end, 2)
  return (assert(seen, user.screen()) - start) / 1e6
end

---The process id of the last chat's proxy.
function timing.proxy()
  return vim.api.nvim_get_proc_children(user.chat().acp_connection._state.handle.pid)[1]
end

return timing
