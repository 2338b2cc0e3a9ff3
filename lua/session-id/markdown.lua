---Keeps a gateway's text inert in a chat buffer, where a heading or an open fence changes what is sent.
local M = {}

---@param text string
---@param least integer
---@return string
local function ticks_around(text, least)
  for run in text:gmatch("`+") do
    least = math.max(least, #run + 1)
  end
  return ("`"):rep(least)
end

---@param text string
---@param language string
---@return string
function M.fenced(text, language)
  local fence = ticks_around(text, 4)
  return ("%s%s\n"):format(fence, language) .. text .. "\n" .. fence
end

---@param text string
---@return string
function M.inline(text)
  local line = text:gsub("%c+", " ")
  local ticks = ticks_around(line, 1)
  local padding = #ticks > 1 and " " or ""
  return ticks .. padding .. line .. padding .. ticks
end

---The fence that `text` leaves open, if any.
---@param text string
---@return string?
function M.open_fence(text)
  local open
  for line in vim.gsplit(text, "\n", { plain = true }) do
    local fence, rest = line:match("^ ? ? ?(```+)([^`]*)$")
    if not fence then
      fence, rest = line:match("^ ? ? ?(~~~+)(.*)$")
    end
    if fence and not open then
      open = fence
    elseif fence and vim.startswith(fence, open) and vim.trim(rest) == "" then
      open = nil
    end
  end
  return open
end

return M
