---`:SessionId` and its subcommands.
local Session = require("session-id.codecompanion.session")
local api = require("session-id")
local ui = require("session-id.ui")

local M = {}

---@class SessionId.Subcommand
---@field run async fun(argument: string?, session: SessionId.Session?)
---@field takes? fun(): string[] Completes its argument. Without this, it takes none.

local INFO_FIELDS =
  { "id", "repo", "branch", "root", "remote", "linked_worktree", "claimed", "why", "warning" }

local function conversations()
  return require("session-id.conversations")
end

---@param session? SessionId.Session
---@return table
local function describe(session)
  if session and session.pin then
    return vim.tbl_extend("force", session.pin, { why = "This chat is pinned to it." })
  end
  local info, problem = api.info(session and { cwd = session:directory() })
  return info or error(problem, 0)
end

---@param session? SessionId.Session
---@param pinned boolean
local function set_pinned(session, pinned)
  if not session then
    error("Run this in a chat whose adapter has the session header.", 0)
  end
  session.pinned, session.pin = pinned, pinned and session.pin or nil
  local destination, problem = session:destination()
  require("session-id.watch").redraw()
  require("session-id.codecompanion").refresh()
  ui.info(
    (pinned and "Pinned to %s" or "Unpinned. Now following %s"):format((destination or error(problem, 0)).id)
  )
end

local function listed()
  return conversations().listed
end

---@type table<string, SessionId.Subcommand>
M.subcommands = {
  info = {
    run = function(_, session)
      local info, lines = describe(session), {}
      for _, field in ipairs(INFO_FIELDS) do
        if info[field] ~= nil then
          table.insert(lines, ("%-16s %s"):format(field, ui.one_line(tostring(info[field]))))
        end
      end
      ui.info("\n" .. table.concat(lines, "\n"))
    end,
  },
  pin = {
    run = function(_, session)
      set_pinned(session, true)
    end,
  },
  unpin = {
    run = function(_, session)
      set_pinned(session, false)
    end,
  },
  new = {
    run = function(_, session)
      conversations().new(session)
    end,
  },
  list = {
    takes = function()
      return { "all" }
    end,
    run = function(argument, session)
      conversations().list(
        argument ~= nil and (argument == "all" or error("Usage: :SessionId list [all]", 0)),
        session
      )
    end,
  },
  attach = {
    takes = listed,
    run = function(id, session)
      conversations().attach(id or error("Usage: :SessionId attach {id}", 0), session)
    end,
  },
  adopt = {
    takes = listed,
    run = function(id, session)
      conversations().adopt(id, session)
    end,
  },
  prune = {
    run = function()
      conversations().prune()
    end,
  },
  build = {
    run = function()
      ui.info("Building the companion…")
      require("session-id.build")(require("session-id.root"), function(problem)
        if problem then
          return ui.error(problem)
        end
        require("session-id.companion").stop()
        ui.info("The companion is built.")
      end)
    end,
  },
}

---@return string[]
local function names()
  return vim.fn.sort(vim.tbl_keys(M.subcommands))
end

---@param line string What follows `:SessionId`.
function M.run(line)
  local name, argument = line:match("^%s*(%S*)%s*(.-)%s*$")
  local session, subcommand = Session.current(), M.subcommands[name]
  require("session-id.async").run(function()
    if name == "" then
      return ui.info(describe(session).id)
    elseif not subcommand then
      error(("Unknown subcommand `%s`. Use %s."):format(name, table.concat(names(), ", ")), 0)
    elseif argument ~= "" and not subcommand.takes then
      error(("`:SessionId %s` takes no argument."):format(name), 0)
    end
    subcommand.run(argument ~= "" and argument or nil, session)
  end, ui.error)
end

---@param line string The command line, up to the cursor.
---@return string[]
function M.complete(line)
  local words = vim.split(line:match("Sess%a*%s+(.*)$") or "", "%s+")
  local subcommand = M.subcommands[words[1]]
  local choices = #words == 1 and names()
    or #words == 2 and subcommand and subcommand.takes and subcommand.takes()
  return vim.tbl_filter(function(choice)
    return vim.startswith(choice, words[#words])
  end, choices or {})
end

return M
