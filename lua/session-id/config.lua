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

---A type, some types, or a test and what it wants.
---@alias SessionId.Rule string|string[]|{ test: function, wants: string }

---@param value any
local function is_word(value)
  return type(value) == "string" and value ~= ""
end

---The companion checks the options of its other callers against this file too.
local limits =
  vim.json.decode(vim.fn.readblob(require("session-id.root") .. "/lua/session-id/id-options.json"))

---@type table<string, SessionId.Rule>
local rules = {
  prefix = {
    test = function(value)
      return is_word(value) and vim.fn.strchars(value) <= limits.max_prefix
    end,
    wants = ("1 to %d characters, to leave room for the id"):format(limits.max_prefix),
  },
  scope = {
    test = function(value)
      return vim.list_contains(limits.scopes, value)
    end,
    wants = table.concat(limits.scopes, " or "),
  },
  pin = "boolean",
  unique = "boolean",
  export_env = "boolean",
  restore = "boolean",
  carry = "boolean",
  node = {
    test = function(value)
      return is_word(value) or (vim.islist(value) and #value > 0 and vim.iter(value):all(is_word))
    end,
    wants = "a program, or a list of a program and its arguments",
  },
  timeout_ms = {
    test = function(value)
      return type(value) == "number" and value >= 1 and value < 2 ^ 31
    end,
    wants = "a positive number of milliseconds",
  },
}

M.options = defaults

---Raises an error that names the first option that is unknown or wrong.
---@param opts table
---@param known table<string, SessionId.Rule>
function M.validate(opts, known)
  vim.validate("session-id: options", opts, "table")
  for name, value in pairs(opts) do
    if not known[name] then
      local names = vim.fn.sort(vim.tbl_keys(known))
      error(("session-id: unknown option `%s`. Use %s."):format(name, table.concat(names, ", ")), 0)
    end
    local rule = known[name]
    vim.validate(("session-id: option `%s`"):format(name), value, rule.test or rule, false, rule.wants)
  end
end

---@param opts? SessionId.Options
function M.set(opts)
  opts = opts or {}
  M.validate(opts, rules)
  M.options = vim.tbl_extend("force", defaults, opts)
end

---The companion's parameters for a directory.
---@param cwd string
---@return table
function M.query(cwd)
  return { cwd = cwd, prefix = M.options.prefix, scope = M.options.scope, unique = M.options.unique }
end

return M
