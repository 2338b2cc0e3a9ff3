---Which repository an attachment comes from. A chat can be toggled from any tab, and `#{buffer}` is the
---file last entered in any tab, so it need not be the conversation's.
local companion = require("session-id.companion")
local config = require("session-id.config")

local M = {}

---@param session SessionId.Session
---@param message table
---@return table?
function M.context_item(session, message)
  return message.context
    and vim.iter(session.chat.context_items):find(function(item)
      return item.id == message.context.id
    end)
end

---The file that a message was made from.
---@param session SessionId.Session
---@param message table
---@return string?
function M.path(session, message)
  local item = M.context_item(session, message) or {}
  local path = message.context and message.context.path or item.path
  if item.bufnr and vim.api.nvim_buf_is_valid(item.bufnr) then
    path = path or vim.api.nvim_buf_get_name(item.bufnr)
  end
  -- Rules name their file in their id, relative to where the chat began.
  path = path or (message.context and tostring(message.context.id):match("^<rules>(.*)</rules>$"))
  if type(path) ~= "string" or path == "" then
    return nil
  end
  path = vim.fs.normalize(path, { expand_env = false })
  path = vim.startswith(path, "/") and path or vim.fs.joinpath(session.origin, path)
  local folder = vim.uv.fs_realpath(vim.fs.dirname(path))
  return folder and vim.fs.joinpath(folder, vim.fs.basename(path)) or path
end

---The name of the repository that holds `path`, if it is one of `directories` and not the destination's.
---@param path string
---@param directories table<string, true>
---@param destination SessionId.Destination
---@return string?
function M.other_repository(path, directories, destination)
  local owner, depth = nil, -1
  ---@param place? SessionId.Conversation
  local function consider(place)
    if place and place.root and #place.root > depth and vim.fs.relpath(place.root, path) then
      owner, depth = place, #place.root
    end
  end
  consider(destination)
  for cwd in pairs(directories) do
    if cwd ~= destination.cwd then
      -- A directory that git cannot answer for is other work too.
      consider(companion.request("info", config.query(cwd)) or { id = "", root = cwd, repo = cwd })
    end
  end
  return owner and owner ~= destination and owner.repo_key ~= destination.repo_key and owner.repo or nil
end

return M
