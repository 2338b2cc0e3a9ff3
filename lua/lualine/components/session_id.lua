---@return string
return function()
  local session_id = require("session-id")
  local state = session_id.state()
  -- lualine puts the result into 'statusline' as it is.
  return session_id.status():gsub("%%", "%%%%") .. (state == "idle" and "" or (" (%s)"):format(state))
end
