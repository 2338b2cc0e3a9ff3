---Calls to the companion's method table. It starts on first need, and again after it dies.
local async = require("session-id.async")
local config = require("session-id.config")
local process = require("session-id.process")

local M = {}

---What the companion says unasked. A listener may run in the middle of a request.
---@type { changed?: fun(data: table), progress?: fun(data: table), ended?: fun(was_healthy?: boolean) }
M.on = {}

---@type SessionId.Process?
local running
---@type table<integer, { process: SessionId.Process, callback: fun(result: any, problem?: string) }>
local waiting = {}
local last_ticket = 0
local watchdog = assert(vim.uv.new_timer())

---@param ended SessionId.Process
local function forget(ended)
  if running == ended then
    running = nil
    if M.on.ended then
      M.on.ended(ended.answered and not ended.timed_out)
    end
  end
end

---@param ended SessionId.Process
local function on_exit(ended)
  forget(ended)
  for ticket, call in pairs(waiting) do
    if call.process == ended then
      waiting[ticket] = nil
      vim.schedule(function()
        call.callback(nil, process.diagnose(ended))
      end)
    end
  end
end

---@return SessionId.Process? process
---@return string? problem
local function connect()
  local problem
  if not running then
    running, problem = process.start(on_exit)
  end
  return running, problem
end

---@param method string
---@param params? table
---@param deadline number On the clock of `vim.uv.now()`.
---@return any result
---@return string? problem
local function attempt(method, params, deadline)
  local peer, problem = connect()
  if not peer then
    return nil, problem
  end
  -- `rpcrequest` has no timeout, and only a raw timer fires while it waits.
  watchdog:start(math.max(deadline - vim.uv.now(), 0), 0, function()
    peer.timed_out = true
    process.kill(peer)
  end)
  ---@type boolean, any
  local ok, reply = pcall(vim.rpcrequest, peer.channel, method, params or vim.empty_dict())
  watchdog:stop()
  if ok then
    peer.answered = true
    return reply.result, reply.error and reply.error.message
  end

  process.kill(peer)
  forget(peer)
  if peer.answered and not peer.timed_out then
    return attempt(method, params, deadline)
  end
  -- This delivers its last words.
  vim.fn.jobwait({ peer.channel }, 100)
  return nil, process.diagnose(peer)
end

---Waits for the answer, for at most `timeout_ms`.
---@param method string
---@param params? table
---@return any result
---@return string? problem
function M.request(method, params)
  vim.uv.update_time()
  return attempt(method, params, vim.uv.now() + config.options.timeout_ms)
end

---Does not wait.
---@param method string
---@param params? table
---@param callback? fun(result: any, problem?: string)
function M.call(method, params, callback)
  callback = callback or function() end
  local peer, problem = connect()
  if not peer then
    return callback(nil, problem)
  end
  last_ticket = last_ticket + 1
  waiting[last_ticket] = { process = peer, callback = callback }
  -- If the channel has just closed, `on_exit` answers.
  pcall(vim.rpcnotify, peer.channel, method, last_ticket, params or vim.empty_dict())
end

---Raises the problem, if there is one.
---@async
---@param method string
---@param params? table
---@return any
function M.await(method, params)
  local result, problem = async.await(function(resume)
    M.call(method, params, resume)
  end)
  return problem and error(problem, 0) or result
end

---The companion calls this.
---@param event "reply"|"changed"|"progress"
---@param data table
function M.receive(event, data)
  local call = event == "reply" and waiting[data.ticket]
  if call then
    waiting[data.ticket] = nil
    call.process.answered = true
    vim.schedule(function()
      call.callback(data.result, data.error and data.error.message)
    end)
  elseif M.on[event] then
    M.on[event](data)
  end
end

---@return boolean
function M.is_ready()
  return running ~= nil and running.answered == true
end

---The next call starts afresh, with the options and the build of that moment.
function M.stop()
  if running then
    process.kill(running)
  end
  running = nil
  if M.on.ended then
    M.on.ended(true)
  end
end

return M
