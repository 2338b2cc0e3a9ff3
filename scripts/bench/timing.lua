-- Timings that are taken inside Neovim. All are in milliseconds.
local M = {}

---The baseline: a hand-written header function.
function M.two_spawns()
  local root = vim.fn.system({ "git", "rev-parse", "--show-toplevel" })
  local branch = vim.fn.system({ "git", "rev-parse", "--abbrev-ref", "HEAD" })
  return ("nvim-%s-%s"):format(vim.fs.basename(vim.trim(root)), vim.trim(branch))
end

function M.get()
  assert(require("session-id").get())
end

function M.ping()
  assert(require("session-id.companion").request("ping"))
end

function M.once(action)
  local start = vim.uv.hrtime()
  action()
  return (vim.uv.hrtime() - start) / 1e6
end

---`before` is not timed.
function M.median(count, action, before)
  local samples = {}
  for index = 1, count do
    if before then
      before(index)
    end
    samples[index] = M.once(action)
  end
  table.sort(samples)
  return samples[math.ceil(count / 2)]
end

---The medians of several actions, which take turns so that all meet the same load.
function M.race(rounds, count, actions, before)
  local medians = {}
  for _ = 1, rounds do
    for index, action in ipairs(actions) do
      medians[index] = medians[index] or {}
      table.insert(medians[index], M.median(count, action, before))
    end
  end
  return vim.tbl_map(function(samples)
    table.sort(samples)
    return samples[math.ceil(rounds / 2)]
  end, medians)
end

---The baseline and `get()`: back to back, 20 ms apart, and 50 ms after a switch.
function M.against_baseline()
  local pair, turn = { M.two_spawns, M.get }, 0
  local function switch()
    turn = turn + 1
    vim.system({ "git", "switch", "-q", "side-" .. turn % 3 }):wait()
    vim.wait(50)
  end
  for _ = 1, 3 do
    switch()
    M.get()
  end
  M.median(3000, M.get)
  return {
    M.race(7, 60, pair),
    M.race(5, 9, pair, function()
      vim.wait(20)
    end),
    M.race(5, 5, pair, switch),
  }
end

---A real terminal UI, without which a headless Neovim draws nothing.
function M.attach_terminal()
  local client = { "env", "-u", "NVIM", vim.v.progpath, "--server", vim.v.servername, "--remote-ui" }
  vim.fn.jobstart(client, { pty = true, width = 200, height = 60 })
  user.wait(function()
    return #vim.api.nvim_list_uis() > 0
  end)
end

---The baseline for chats: CodeCompanion's own client, with a header function that runs git twice.
function M.configure_baseline(url, key, overrides)
  local function adapter()
    return require("codecompanion.adapters").extend("openai_compatible", {
      env = { url = url, api_key = key },
      headers = { ["X-Hermes-Session-Id"] = M.two_spawns },
      schema = { model = { default = "hermes-agent", choices = { "hermes-agent" } } },
    })
  end
  user.configure({}, vim.tbl_extend("force", overrides, { adapters = { http = { hermes = adapter } } }))
end

---The time of `action`, and of all that it leaves for the editor to do until `is_done()`.
local function blocked(action, is_done)
  local schedule, total = vim.schedule, 0
  vim.schedule = function(callback)
    schedule(function()
      local counts = not is_done()
      local ms = M.once(callback)
      total = total + (counts and ms or 0)
    end)
  end
  total = M.once(action) + total
  user.wait(is_done)
  vim.schedule = schedule
  return total
end

function M.opening()
  local start = vim.uv.hrtime()
  local ms = blocked(user.open_chat, function()
    return vim.uv.hrtime() - start > 150e6
  end)
  user.chat():close()
  return ms
end

---The second message of a chat, until the gateway begins to answer. The chat has had `earlier_turns` before.
function M.submit(text, file, earlier_turns)
  user.open_chat()
  for turn = 1, earlier_turns or 0 do
    user.chat():add_message({ role = "user", content = "Question " .. turn })
    user.chat():add_message({ role = "llm", content = ("An answer. "):rep(100) })
  end
  user.send("Hello")
  vim.wait(50)
  if file then
    user.attach_file(file)
  end
  user.type(text .. " SLOW<<1>>")
  local is_streaming = false
  vim.api.nvim_create_autocmd("User", {
    pattern = "CodeCompanionRequestStreaming",
    once = true,
    callback = function()
      is_streaming = true
    end,
  })
  local ms = blocked(user.submit, function()
    return is_streaming
  end)
  user.await_answer()
  user.chat():close()
  return ms
end

local function processor_time()
  local usage = vim.uv.getrusage()
  return (usage.utime.sec + usage.stime.sec) * 1e3 + (usage.utime.usec + usage.stime.usec) / 1e3
end

---The editor's processor time for an answer. It redraws whenever the chat has changed, as its main loop would.
function M.answer()
  user.open_chat()
  user.submit("Go on")
  local chat, start, drawn = user.chat(), processor_time(), 0
  vim.wait(600000, function()
    if drawn ~= vim.b[chat.bufnr].changedtick then
      drawn = vim.b[chat.bufnr].changedtick
      vim.cmd.redraw()
    end
    return not chat.current_request
  end, 1000)
  local ms = processor_time() - start
  assert(user.screen():find("word5000"))
  chat:close()
  return ms
end

---How long `action` takes until `is_done()`, the editor's longest pause meanwhile, and its slowest `get()`.
function M.background(action, is_done)
  M.get()
  local start = vim.uv.hrtime()
  local longest, slowest, asked = M.once(action), 0, start
  local last = vim.uv.hrtime()
  assert(
    vim.wait(120000, function()
      longest = math.max(longest, (vim.uv.hrtime() - last) / 1e6)
      if vim.uv.hrtime() - asked > 50e6 then
        slowest, asked = math.max(slowest, M.once(M.get)), vim.uv.hrtime()
      end
      last = vim.uv.hrtime()
      return is_done()
    end, 1),
    vim.inspect(user.notices)
  )
  return { (vim.uv.hrtime() - start) / 1e6, longest, slowest }
end

return M
