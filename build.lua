-- lazy.nvim runs this after each install and update, in a coroutine, before the plugin is on 'runtimepath'.
local root = vim.fs.dirname(vim.fs.abspath(debug.getinfo(1, "S").source:sub(2)))
local finished, problem = false, nil

dofile(root .. "/lua/session-id/companion/build.lua")(root, function(failure)
  finished, problem = true, failure
end)
while not finished do
  coroutine.yield()
end
assert(not problem, problem)
