---Shows a working agent in the chat: its tools, its status and its requests for approval.
---None of it enters `chat.messages`.
local async = require("session-id.async")
local companion = require("session-id.companion")
local markdown = require("session-id.markdown")
local ui = require("session-id.ui")

local M = {}

local CHOICES = {
  once = "Allow once",
  session = "Allow for this conversation",
  always = "Allow always",
  deny = "Deny",
}

---Adds a block of its own to the answer.
---@param chat table
---@param text string
---@param status? string Picks the icon.
---@return integer line
---@return integer? icon
local function show(chat, text, status)
  -- A status also keeps CodeCompanion from folding the block away.
  local opts =
    { type = chat.MESSAGE_TYPES.TOOL_MESSAGE, status = status or "pending", virt_text_pos = "inline" }
  return chat:add_buf_message({ role = "llm", content = text }, opts)
end

---@param chat table
---@param text string One line.
function M.note(chat, text)
  show(chat, "session-id: " .. text)
end

---@param turn SessionId.Turn
---@param key string
---@param status string
local function settle_tool(turn, key, status)
  local tool = turn.tools[key]
  turn.tools[key] = nil
  turn.chat:update_buf_line(
    tool.line,
    tool.text,
    { status = status, icon_id = tool.icon, virt_text_pos = "inline" }
  )
end

---Leaves the buffer fit for the next message: an open fence would swallow it.
---@param turn SessionId.Turn
---@param note? string
function M.conclude(turn, note)
  for key in pairs(turn.tools) do
    settle_tool(turn, key, "failed")
  end
  local fence = markdown.open_fence(table.concat(turn.answer))
  if fence then
    turn.chat:add_buf_message(
      { role = "llm", content = "\n" .. fence },
      { type = turn.chat.MESSAGE_TYPES.LLM_MESSAGE }
    )
  end
  if note then
    M.note(turn.chat, note)
  end
end

---@type table<string, fun(turn: SessionId.Turn, data: table)>
local handlers = {}

handlers["hermes.tool.progress"] = function(turn, data)
  local key = tostring(data.toolCallId)
  if data.status == "running" then
    local text = markdown.inline(("%s: %s"):format(data.tool, data.label or "…"))
    local line, icon = show(turn.chat, text, "in_progress")
    turn.tools[key] = { text = text, line = line, icon = icon }
  elseif turn.tools[key] then
    settle_tool(turn, key, data.status == "completed" and "completed" or "failed")
  end
end

handlers["hermes.status"] = function(turn, data)
  show(turn.chat, markdown.inline(tostring(data.text)))
end

handlers["approval.request"] = function(turn, data)
  local command = tostring(data.command)
  -- A picker may cut its title short, so the chat has the command too.
  show(turn.chat, "Hermes asks to run:\n" .. markdown.fenced(command, "sh"))
  vim.cmd.redraw()
  async.run(function()
    local prompt = "Hermes asks to run: " .. vim.fn.strtrans((command:gsub("\n", " ⏎ "):gsub("%z", "^@")))
    local choice = ui.select(
      prompt,
      vim.islist(data.choices) and data.choices or { "once", "deny" },
      function(item)
        return CHOICES[item] or ui.one_line(tostring(item))
      end
    ) or "deny"
    if not turn.ended and turn.submit.session:is_open() then
      show(
        turn.chat,
        CHOICES[choice] or markdown.inline(choice),
        choice == "deny" and "failed" or "completed"
      )
    end
    companion.await("hermes.approve", {
      home = turn.submit.route.home,
      run = data.run_id or turn.exchange.run,
      answer = {
        choice = choice,
        request_id = data.request_id,
        execution_generation = data.execution_generation,
      },
    })
  end, ui.error)
end

---@param turn SessionId.Turn
---@param event string
---@param data table
function M.on_event(turn, event, data)
  if handlers[event] then
    handlers[event](turn, data)
  end
end

return M
