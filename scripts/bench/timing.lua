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

---A chat that opens, waits for `pause` milliseconds, and sends some messages.
function M.chat(pause)
  local function next_message()
    user.await_answer()
    user.type("Hello")
  end
  local times = { open = M.once(user.open_chat) }
  vim.wait(pause)
  times.first = M.median(1, user.submit, next_message)
  times.warm = M.median(3, user.submit, next_message)
  user.await_answer()
  user.chat():close()
  times.spawns = M.once(M.two_spawns)
  return times
end

return M
