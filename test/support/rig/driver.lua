-- The init.lua of every Neovim that the tests, the demo and the benchmark start.
vim.opt.runtimepath:prepend(vim.split(vim.env.RIG_PLUGINS or "", ",", { trimempty = true }))
vim.o.columns, vim.o.lines = 200, 60

local user = { notices = {}, prompts = {} }
_G.user = user

vim.notify = function(message, level)
  table.insert(user.notices, { text = message, level = level or vim.log.levels.INFO })
end

vim.ui.select = function(items, opts, choose)
  local lines = vim.tbl_map(opts.format_item or tostring, items)
  table.insert(
    user.prompts,
    { title = opts.prompt, lines = lines, items = items, opts = opts, choose = choose }
  )
end

function user.wait(condition)
  assert(vim.wait(40000, condition, 2), "timed out; notices: " .. vim.inspect(user.notices))
end

---The notices since the last call, at a level or above.
function user.read_notices(level)
  local texts = {}
  for _, notice in ipairs(user.notices) do
    table.insert(texts, notice.level >= vim.log.levels[level or "INFO"] and notice.text or nil)
  end
  user.notices = {}
  return texts
end

function user.prompt()
  user.wait(function()
    return #user.prompts > 0
  end)
  return { title = user.prompts[1].title, lines = user.prompts[1].lines }
end

---Picks the first line that has `text`. Without any, dismisses the prompt.
function user.choose(text)
  user.prompt()
  local prompt = table.remove(user.prompts, 1)
  local index = text
    and assert(vim.iter(ipairs(prompt.lines)):find(function(_, line)
      return line:find(text, 1, true)
    end))
  prompt.choose(index and prompt.items[index], index)
end

---`adapters` are by name. One with a `header` is the user's own; the others come from `adapter()`.
function user.configure(adapters, overrides)
  local http = {}
  for name, spec in pairs(adapters) do
    http[name] = function()
      if not spec.header then
        return require("session-id").adapter({ name = name, url = spec.url, api_key = spec.key })
      end
      local header = spec.header ~= "" and require("session-id").header
      local function wrapped()
        return header()
      end
      return require("codecompanion.adapters").extend(spec.base or "openai_compatible", {
        name = name,
        env = { url = spec.url, api_key = spec.key },
        url = spec.base and spec.url .. "/v1/chat/completions",
        opts = spec.opts,
        raw = spec.raw,
        body = spec.body,
        headers = spec.header ~= "" and { [spec.header] = spec.wrapped and wrapped or header } or nil,
        schema = { model = { default = "hermes-agent", choices = { "hermes-agent" } } },
      })
    end
  end
  local opts = { adapters = { http = http }, interactions = { chat = { adapter = "hermes" } } }
  require("codecompanion").setup(vim.tbl_deep_extend("force", opts, overrides or {}))
  if vim.env.SESSION_ID_PRELOAD then
    user.preloaded = dofile(vim.env.SESSION_ID_PRELOAD)
  end
end

function user.companion_pid()
  for _, channel in ipairs(vim.api.nvim_list_chans()) do
    local alive, pid = pcall(vim.fn.jobpid, channel.id)
    if alive and channel.mode == "rpc" then
      return pid
    end
  end
end

function user.chat()
  return require("codecompanion").last_chat()
end

function user.open_chat()
  vim.cmd.CodeCompanionChat()
end

function user.type(text)
  local bufnr = user.chat().bufnr
  local last = vim.api.nvim_buf_get_lines(bufnr, -2, -1, false)[1]
  vim.api.nvim_buf_set_lines(bufnr, last == "" and -2 or -1, -1, false, vim.split(text, "\n"))
end

function user.submit(text)
  if text then
    user.type(text)
  end
  user.chat():submit()
end

function user.await_answer()
  user.wait(function()
    return not user.chat().current_request and vim.bo[user.chat().bufnr].modifiable
  end)
end

function user.send(text)
  user.submit(text)
  user.await_answer()
end

function user.screen()
  return table.concat(vim.api.nvim_buf_get_lines(user.chat().bufnr, 0, -1, false), "\n")
end

---What is typed and not yet sent, with the Context block.
function user.draft()
  return vim.trim(user.screen():match("^.*## Me\n(.*)$"))
end

---The virtual text at the prompt.
function user.label()
  local namespace = vim.api.nvim_create_namespace("session-id")
  local mark = vim.api.nvim_buf_get_extmarks(user.chat().bufnr, namespace, 0, -1, { details = true })[1]
  local chunks = mark and vim.iter({ { mark[4].virt_text }, mark[4].virt_lines }):flatten(2) or vim.iter({})
  return chunks
    :map(function(chunk)
      return chunk[1]
    end)
    :join("\n")
end

function user.attach_file(path)
  require("codecompanion.interactions.chat.slash_commands").context(user.chat(), "file", { path = path })
end

function user.change_adapter(name)
  user.chat():change_adapter(user.preloaded and { adapter = name } or name)
end

function user.press(keys)
  vim.api.nvim_feedkeys(vim.keycode(keys), "mtx", false)
end

---Runs a slash command, and agrees to what it asks. False if this CodeCompanion has no such command.
function user.slash(name)
  local config = require("codecompanion.config").interactions.chat.slash_commands[name]
  if config then
    vim.ui.input = function(_, answer)
      answer("")
    end
    require("codecompanion.interactions.chat.slash_commands"):execute(
      { label = name, config = config },
      user.chat()
    )
    if #user.prompts > 0 then
      user.choose("Yes")
    end
  end
  return config ~= nil
end
