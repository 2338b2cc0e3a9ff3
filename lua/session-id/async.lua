---Lets a flow that waits for the companion or the user read from top to bottom.
local M = {}

---@param flow async fun()
---@param report fun(problem: string) Gets whatever the flow raises.
function M.run(flow, report)
  coroutine.wrap(function()
    local ok, problem = pcall(flow)
    if not ok then
      report(tostring(problem))
    end
  end)()
end

---Waits until `start` has called back, and returns what it was called with.
---@async
---@param start fun(resume: function)
---@return any ...
function M.await(start)
  local thread = coroutine.running()
  start(vim.schedule_wrap(function(...)
    assert(coroutine.resume(thread, ...))
  end))
  return coroutine.yield()
end

return M
