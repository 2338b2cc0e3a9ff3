if vim.g.loaded_session_id then
  return
end
vim.g.loaded_session_id = true

-- NVIM_SESSION_REMOTE counts only below this. By the time of a lazy load, `:cd` may have run.
vim.g.session_id_start_directory = vim.v.vim_did_enter == 1 and vim.env.PWD or vim.uv.cwd()

vim.api.nvim_create_user_command("SessionId", function(call)
  require("session-id.command").run(call.args)
end, {
  nargs = "*",
  desc = "Show or manage this branch's conversation",
  complete = function(_, line, cursor)
    return require("session-id.command").complete(line:sub(1, cursor))
  end,
})

vim.api.nvim_create_autocmd("User", {
  group = vim.api.nvim_create_augroup("session-id", {}),
  pattern = { "CodeCompanionChatCreated", "CodeCompanionChatAdapter" },
  callback = function(event)
    -- ChatAdapter has an id only while a chat is half built, or closing.
    local is_new = event.match == "CodeCompanionChatCreated"
    if is_new or not event.data.id then
      require("session-id.chat").attach(event.data.bufnr, is_new)
    end
  end,
})

vim.api.nvim_create_autocmd("BufReadCmd", {
  group = "session-id",
  pattern = "session-id://*",
  callback = function(event)
    require("session-id.log").load(event.buf)
  end,
})
