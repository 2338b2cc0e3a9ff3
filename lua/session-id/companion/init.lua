---Calls to the companion's method table. It starts on first need, and again after it dies.
local async = require("session-id.async")
local config = require("session-id.config")
local process = require("session-id.companion.process")

local M = {}

---What the companion says outside any call. A listener may run in the middle of a request.
---@type { changed?: fun(data: table), ended?: fun(was_healthy?: boolean) }
M.on = {}

---Listeners for one call's events. If the event is a question, what the listener returns or raises is the answer.
---@alias SessionId.Listeners table<string, async fun(data: any): any>
---@alias SessionId.Callback fun(result: any, problem?: string)

---@type SessionId.Process?
local running
---@type table<integer, { process: SessionId.Process, callback: SessionId.Callback, on?: SessionId.Listeners }>
local calls = {}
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
  for ticket, call in pairs(calls) do
    if call.process == ended then
      calls[ticket] = nil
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

---Whether a turn, or other work that reports as it goes, is under way.
---@return boolean
local function is_streaming()
  for _, call in pairs(calls) do
    if call.on then
      return true
    end
  end
  return false
end

---The quickest way to wait. `rpcrequest` has no timeout, so only killing the companion can end it.
---@param method string
---@param params? table
---@param deadline number On the clock of `vim.uv.now()`.
---@return any result
---@return string? problem
local function request_or_kill(method, params, deadline)
  local peer, problem = connect()
  if not peer then
    return nil, problem
  end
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
    return request_or_kill(method, params, deadline)
  end
  -- Flush stderr, which holds the reason for the crash.
  vim.fn.jobwait({ peer.channel }, 100)
  return nil, process.diagnose(peer)
end

---Waits for the answer, for at most `timeout_ms`.
---@param method string
---@param params? table
---@return any result
---@return string? problem
function M.request(method, params)
  if is_streaming() then
    return M.wait(method, params, config.options.timeout_ms)
  end
  vim.uv.update_time()
  return request_or_kill(method, params, vim.uv.now() + config.options.timeout_ms)
end

---Waits for the answer, and leaves the companion running if none comes.
---@param method string
---@param params? table
---@param timeout_ms number
---@param on? SessionId.Listeners
---@return any result
---@return string? problem
function M.wait(method, params, timeout_ms, on)
  local reply
  M.call(method, params, function(result, problem)
    reply = { result = result, problem = problem }
  end, on)
  vim.wait(timeout_ms, function()
    return reply ~= nil
  end, 5)
  reply = reply or { problem = process.timeout_message(timeout_ms) }
  return reply.result, reply.problem
end

---Does not wait.
---@param method string
---@param params? table
---@param callback? SessionId.Callback
---@param on? SessionId.Listeners
---@return fun()? cancel The callback still gets the reply.
function M.call(method, params, callback, on)
  callback = callback or function() end
  local peer, problem = connect()
  if not peer then
    return callback(nil, problem)
  end
  last_ticket = last_ticket + 1
  local ticket = last_ticket
  calls[ticket] = { process = peer, callback = callback, on = on }
  -- If the channel has just closed, `on_exit` answers.
  pcall(vim.rpcnotify, peer.channel, method, ticket, params or vim.empty_dict())
  return function()
    pcall(vim.rpcnotify, peer.channel, "$cancel", ticket)
  end
end

---The companion calls this.
---@param event string
---@param data any
---@param ticket? integer
---@param question? integer
function M.receive(event, data, ticket, question)
  local call = calls[ticket]
  if M.on[event] then
    M.on[event](data)
  elseif call and event == "reply" then
    calls[ticket or 0], call.process.answered = nil, true
    vim.schedule(function()
      call.callback(data.result, data.error and data.error.message)
    end)
  elseif call and call.on and call.on[event] then
    local function answer(reply)
      if question then
        pcall(vim.rpcnotify, call.process.channel, "$answer", question, reply)
      end
    end
    vim.schedule(function()
      async.run(function()
        answer({ value = call.on[event](data) })
      end, function(problem)
        assert(question, problem)
        answer({ problem = problem })
      end)
    end)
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
