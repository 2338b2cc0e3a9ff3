---Reads what Hermes answers to a turn: the lines of its stream, and its failures.
local ui = require("session-id.ui")

local M = {}

---@class SessionId.Failure
---@field message string
---@field code? string Hermes's word for it.
---@field refused? boolean Set when the agent certainly does not have the turn.

---The new engine's words for a turn that it did not take, each with its cure.
local REFUSALS = {
  not_found = "Hermes has deleted this conversation.",
  permission_denied = "This conversation belongs to another Hermes client.",
  admission_conflict = "Hermes did not admit the turn. Send it again.",
  queue_full = "Too many turns are waiting in this conversation. Send it again later.",
}

local PAUSED = "Hermes paused this conversation after a crash, and has queued the turn. "
  .. "Resolve it on the gateway, or use `:SessionId new`."

local UNREACHABLE =
  "cannot be reached. Start Hermes with API_SERVER_ENABLED=true, or check the adapter's URL."

---curl's exit codes for a request that no agent saw.
local UNSENT = {
  [1] = "has a URL that does not begin with http:// or https://.",
  [3] = "has a URL that is not valid.",
  [5] = "is behind a proxy that cannot be found.",
  [6] = UNREACHABLE,
  [7] = UNREACHABLE,
  [35] = "did not complete a TLS handshake. Check the adapter's URL.",
  [47] = "redirects, which a key never follows. Use the final URL.",
  [60] = "has a certificate that is not trusted.",
}

---@param text? string
---@return table?
function M.decode(text)
  local ok, value = pcall(vim.json.decode, text, { luanil = { object = true, array = true } })
  return ok and type(value) == "table" and value or nil
end

---Returns a function that takes a stream line by line, and gives each frame's data and event name.
---@return fun(line: string): table?, string?
function M.reader()
  local event
  return function(line)
    local field, value = line:match("^(%a+): ?(.-)\r?$")
    if field == "event" then
      event = value
    elseif field == "data" then
      local name = event
      event = nil
      return M.decode(value), name
    end
  end
end

---@param body? table
---@return string? message
---@return string? code
local function error_in(body)
  local found = body and body.error
  local message = type(found) == "table" and found.message or found
  if type(message) == "string" then
    return ui.one_line(message), type(found) == "table" and found.code or message
  end
end

---@param code? string
---@return SessionId.Failure?
local function engine_failure(code)
  if code == "unknown_execution" then
    return { message = PAUSED }
  end
  return REFUSALS[code] and { message = REFUSALS[code], code = code, refused = true }
end

---@param chunk table A stream's last chunk, or an unstreamed answer.
---@param finish_reason string
---@return SessionId.Failure?
function M.ending_failure(chunk, finish_reason)
  local message, code = error_in(chunk)
  if finish_reason == "length" then
    return { message = "The answer was cut short. " .. (message or "Ask Hermes to go on.") }
  elseif finish_reason == "error" then
    return engine_failure(code)
      or { message = "Hermes failed in this turn: " .. (message or "it gave no reason.") }
  end
end

---@param name string The adapter's.
---@param status integer
---@param body? string
---@return SessionId.Failure
function M.http_failure(name, status, body)
  local message, code = error_in(M.decode(body))
  local what = message and ("answered %d: %s"):format(status, message)
    or ("answered %d with something other than a Hermes reply. Check the adapter's URL."):format(status)
  if status == 401 then
    what = "refused the key. Check API_SERVER_KEY or api_key."
  end
  return engine_failure(code)
    or { message = ("The gateway `%s` %s"):format(name, what), refused = status < 500 or status == 503 }
end

---@param name string The adapter's.
---@param exit? integer curl's.
---@param stderr? string
---@return SessionId.Failure
function M.connection_failure(name, exit, stderr)
  local never_connected = exit == 28 and tostring(stderr):lower():find("connect") and UNREACHABLE
  local unsent = UNSENT[exit] or never_connected
  return {
    message = ("The gateway `%s` %s"):format(
      name,
      unsent or "hung up before it had finished. Check its logs."
    ),
    refused = unsent and true,
  }
end

return M
