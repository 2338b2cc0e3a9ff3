---What this folder relies on in CodeCompanion beyond its documented events and callbacks.
local M = {}

M.KNOWN_MAJOR = 19

local FUNCTIONS = {
  ["codecompanion.interactions.chat"] = {
    "new",
    "add_callback",
    "add_buf_message",
    "update_buf_line",
    "done",
    "last_chat",
  },
  ["codecompanion.interactions.chat.parser"] = { "messages", "headers" },
  ["codecompanion.http"] = { "request" },
}

local FIELDS = { "messages", "context_items", "callbacks", "header_line", "builder", "ui", "MESSAGE_TYPES" }

---The module moved within version 19.
---@return table
function M.adapter_utils()
  local ok, utils = pcall(require, "codecompanion.adapters.utils")
  return ok and utils or require("codecompanion.utils.adapters")
end

---@return string?
function M.version()
  local ok, version = pcall(require("codecompanion").version)
  return ok and version or nil
end

---@param what string
---@return string
function M.mismatch(what)
  local cure = ("Use CodeCompanion %d, or update session-id.nvim."):format(M.KNOWN_MAJOR)
  return ("This CodeCompanion is not one that session-id.nvim knows (%s). %s"):format(what, cure)
end

---Says what is missing, if anything.
---@param chat? table
---@return string?
function M.check(chat)
  for module, names in pairs(FUNCTIONS) do
    local ok, loaded = pcall(require, module)
    for _, name in ipairs(names) do
      if not ok or type(loaded[name]) ~= "function" then
        return M.mismatch(("no %s.%s"):format(module, name))
      end
    end
  end
  for _, field in ipairs(chat and FIELDS or {}) do
    if chat and chat[field] == nil then
      return M.mismatch("no chat." .. field)
    end
  end
end

return M
