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

---@param opts? SessionId.Options
function M.set(opts)
  M.validate(
    opts or {},
    vim.tbl_extend("force", vim.tbl_map(type, defaults), { node = { "string", "table" } })
  )
  local new, scopes, longest =
    vim.tbl_extend("force", defaults, opts or {}), M.shared.scopes, M.shared.max_prefix
  local function check(name, is_valid, wants)
    if not is_valid then
      error(("session-id: option `%s` must be %s."):format(name, wants), 0)
    end
  end
  local function is_word(value)
    return type(value) == "string" and value ~= ""
  end
  local node = type(new.node) == "table" and new.node or { new.node }
  check(
    "node",
    #node > 0 and vim.islist(node) and vim.iter(node):all(is_word),
    "a program, or a list of a program and its arguments"
  )
  check(
    "prefix",
    is_word(new.prefix) and vim.fn.strchars(new.prefix) <= longest,
    ("1 to %d characters, to leave room for the id"):format(longest)
  )
  check("scope", vim.list_contains(scopes, new.scope), table.concat(scopes, " or "))
  check("timeout_ms", new.timeout_ms >= 1 and new.timeout_ms < 2 ^ 31, "a positive number of milliseconds")
  M.options = new
end

---The companion's parameters for a directory.
---@param cwd string
---@return table
function M.query(cwd)
  return { cwd = cwd, prefix = M.options.prefix, scope = M.options.scope, unique = M.options.unique }
end

return M
