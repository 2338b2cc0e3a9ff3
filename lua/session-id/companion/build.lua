-- Scripts are off for the install and on for the build, so the user's npm settings change nothing.
local STEPS = {
  { "npm", "ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund" },
  { "npm", "run", "build" },
}

---Builds the companion without blocking.
---@param root string The plugin's folder.
---@param done fun(problem?: string)
return function(root, done)
  if not vim.uv.fs_stat(root .. "/src") then
    return done("This copy is a packed release, with no sources to build. Install it again.")
  elseif vim.fn.executable("npm") == 0 then
    return done("npm is not on PATH. Install Node 20 or newer, which includes it.")
  end

  ---@param step integer
  local function run(step)
    if not STEPS[step] then
      return done()
    end
    local function finished(result)
      if result.code == 0 then
        return run(step + 1)
      end
      done(("`%s` failed in %s:\n%s"):format(table.concat(STEPS[step], " "), root, vim.trim(result.stderr)))
    end
    vim.system(STEPS[step], { cwd = root, text = true }, vim.schedule_wrap(finished))
  end
  run(1)
end
