---What the companion can ask of the user in the course of a call.
local backends = require("session-id.chat.backends")
local ui = require("session-id.ui")

---@param chat? table The chat that the call is about.
---@return SessionId.Listeners
return function(chat)
  return {
    select = ui.select,
    adapters = function(request)
      return backends.describe_all(chat, request.wanted)
    end,
    warn = function(warning)
      ui.warn(warning.text)
    end,
    progress = function(progress)
      vim.api.nvim_echo({ { progress.text } }, false, {})
      vim.cmd.redraw()
    end,
  }
end
