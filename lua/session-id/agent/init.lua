---Makes the adapter that runs an agent behind the proxy. It only sets what any adapter may.
local bridge = require("session-id.chat.bridge")
local command = require("session-id.agent.command")
local link = require("session-id.agent.link")

---CodeCompanion has no adapter for Hermes. The name `hermes` is the gateway's.
local HERMES =
  { name = "hermes_acp", formatted_name = "Hermes", commands = { default = { "hermes", "acp" } } }

---@param name string
---@param overrides? table
---@return table
return function(name, overrides)
  vim.validate("session-id: the agent's name", name, "string")
  vim.validate("session-id: overrides", overrides, "table", true)
  local extend = require("codecompanion.adapters").extend
  local stock = bridge.stock_agent(name == "hermes" and "opencode" or name)
  if not stock then
    error(
      ("session-id: CodeCompanion has no ACP adapter `%s`. See `:help session-id-agents`."):format(name),
      0
    )
  end
  local adapter = extend(name == "hermes" and extend(stock, HERMES) or stock, overrides)
  adapter.commands = vim.tbl_map(command.wrap, adapter.commands)
  adapter.env = vim.tbl_extend("force", adapter.env or {}, { [command.LINK] = link.create })
  bridge.join_agent(adapter, link.prompt, link.exited)
  return adapter
end
