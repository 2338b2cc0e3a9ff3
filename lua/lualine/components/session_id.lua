---@return string
return function()
  -- lualine puts the result into 'statusline' as it is.
  return (require("session-id").status():gsub("%%", "%%%%"))
end
