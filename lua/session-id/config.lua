local M = {}

---@class SessionId.Options
---@field prefix? string
---@field scope? "branch"|"repo"|"checkout"
---@field pin? boolean
---@field unique? boolean
---@field export_env? boolean
---@field restore? boolean
---@field carry? boolean
---@field node? string|string[]
---@field timeout_ms? number

---@class SessionId.Config
local defaults = {
  prefix = "nvim",
  scope = "branch",
  pin = false,
  unique = false,
  export_env = false,
  restore = true,
  carry = false,
  ---@type string|string[]
  node = "node",
  timeout_ms = 2000,
}

---The companion reads this file too.
M.shared = vim.json.decode(vim.fn.readblob(require("session-id.root") .. "/lua/session-id/shared.json"))
M.options = defaults

---Raises an error that names the first option that is unknown or of the wrong type.
---@param opts table
---@param types table<string, string|string[]>
function M.validate(opts, types)
  vim.validate("session-id: options", opts, "table")
  for name, value in pairs(opts) do
    if not types[name] then
      local names = vim.fn.sort(vim.tbl_keys(types))
      error(("session-id: unknown option `%s`. Use %s."):format(name, table.concat(names, ", ")), 0)
    end
    vim.validate(("session-id: option `%s`"):format(name), value, types[name])
  end
end

---@param value any
local function is_word(value)
  return type(value) == "string" and value ~= ""
end

---@param opts? SessionId.Options
function M.set(opts)
  local types = vim.tbl_extend("force", vim.tbl_map(type, defaults), { node = { "string", "table" } })
  M.validate(opts or {}, types)
  local new, shared = vim.tbl_extend("force", defaults, opts or {}), M.shared
  local node = type(new.node) == "table" and new.node or { new.node }
  local problem
  if not (vim.islist(node) and #node > 0 and vim.iter(node):all(is_word)) then
    problem = "`node` must be a program, or a list of a program and its arguments"
  elseif new.prefix == "" or vim.fn.strchars(new.prefix) > shared.max_prefix then
    problem = ("`prefix` must have 1 to %d characters, to leave room for the id"):format(shared.max_prefix)
  elseif not vim.list_contains(shared.scopes, new.scope) then
    problem = "`scope` must be " .. table.concat(shared.scopes, " or ")
  elseif not (new.timeout_ms >= 1 and new.timeout_ms < 2 ^ 31) then
    problem = "`timeout_ms` must be a positive number of milliseconds"
  end
  if problem then
    error(("session-id: option %s."):format(problem), 0)
  end
  M.options = new
end

---The companion's parameters for a directory.
---@param cwd string
---@return table
function M.query(cwd)
  return { cwd = cwd, prefix = M.options.prefix, scope = M.options.scope, unique = M.options.unique }
end

return M
