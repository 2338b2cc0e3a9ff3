---Shapes a turn so that all of it reaches the agent. Hermes reads only the last message of a request,
---and silently cuts any text at 65,536 code points.
local M = {}

local MAX_TEXT = 65536
local MAX_PARTS = 1000
local MAX_BODY = 10000000
---Room for the body's other fields.
local ENVELOPE = 500
---JSON's longest escape of one byte, as in `\u001b`.
local MAX_ESCAPE = 6

---@class SessionId.Content
---@field system string[]
---@field attachments string[]
---@field images string[] Their URLs.
---@field question string

---Where the piece that starts at `first` ends, and where the next one starts.
---@param text string
---@param first integer
---@return integer last
---@return integer next
local function cut(text, first)
  local characters, newline = 0, nil
  for index = first, #text do
    local byte = text:byte(index)
    if byte == 10 and index > first and index < #text then
      newline = index
    end
    if byte < 0x80 or byte >= 0xC0 then
      characters = characters + 1
      if characters > MAX_TEXT then
        return (newline or index) - 1, newline and newline + 1 or index
      end
    end
  end
  return #text, #text + 1
end

---Splits at newlines and leaves them out, since Hermes joins the pieces with one.
---@param text string
---@return string[]
function M.split(text)
  local pieces, first = {}, 1
  while first <= #text do
    local last, next_first = cut(text, first)
    table.insert(pieces, text:sub(first, last))
    first = next_first
  end
  return pieces
end

---@param content SessionId.Content
---@return string
local function user_text(content)
  if #content.attachments == 0 then
    return content.question
  end
  -- The companion looks for these tags, to show the question alone in a restored chat.
  local attached = table.concat(content.attachments, "\n\n")
  return "<attached-context>\n" .. attached .. "\n</attached-context>\n\n" .. content.question
end

---@param content SessionId.Content
---@return table[]? messages
---@return string? problem
function M.fold(content)
  local system, text = table.concat(content.system, "\n"), user_text(content)
  local messages, parts, bytes = {}, {}, #system + #text
  for _, piece in ipairs(M.split(system)) do
    table.insert(messages, { role = "system", content = piece })
  end
  for _, piece in ipairs(M.split(text)) do
    table.insert(parts, { type = "text", text = piece })
  end
  for _, url in ipairs(content.images) do
    table.insert(parts, { type = "image_url", image_url = { url = url } })
    bytes = bytes + #url
  end
  table.insert(messages, { role = "user", content = #parts == 1 and parts[1].text or parts })

  local size = bytes * MAX_ESCAPE + ENVELOPE > MAX_BODY and #vim.json.encode(messages) + ENVELOPE or 0
  if size > MAX_BODY then
    return nil, ("The turn is %d bytes, and Hermes takes at most %d. Attach less."):format(size, MAX_BODY)
  elseif #parts > MAX_PARTS then
    return nil, ("The turn has %d parts, and Hermes reads at most %d. Attach less."):format(#parts, MAX_PARTS)
  end
  return messages
end

return M
