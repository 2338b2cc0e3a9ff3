---What the companion can ask of the user in the course of a call.
local backends = require("session-id.chat.backends")
local ui = require("session-id.ui")

---@param chat? table The chat that the call is about.
---@return SessionId.Listeners
return function(chat)
  local on, adapters = { select = ui.select }, { chat and { adapter = chat.adapter } }
  function on.adapter_names()
    adapters = backends.all(chat)
    return vim.tbl_map(function(each)
      return each.adapter.name
    end, adapters)
  end
  ---@async
  function on.adapter(wanted)
    return backends.describe(adapters[wanted.position].adapter)
  end
  function on.warn(warning)
    ui.warn(warning.text)
  end
  function on.progress(progress)
    vim.api.nvim_echo({ { progress.text } }, false, {})
    vim.cmd.redraw()
  end
  return on
end
