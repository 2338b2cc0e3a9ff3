---Every private name of CodeCompanion's is in this file. It turns chats into plain data, and writes in them.
local encoding = require("session-id.chat.encoding")
local markdown = require("session-id.chat.markdown")
local ui = require("session-id.ui")

local M = {}

---Hermes refuses an id with a slash. The header has this if CodeCompanion sends a turn past our transport.
local BLOCKED = "session-id.nvim/unsupported-codecompanion"
local KIND_BY_ROLE = { llm = "answer", assistant = "answer", system = "system" }
local KIND_BY_TAG = { image = "image", compact_summary = "summary" }
---What the next parse makes again, from `#{…}` and links.
local MADE_AGAIN = { attachment = true, image = true, document = true }

---@class SessionId.Hooks
---@field kind fun(): string? What the chat's adapter is to us now.
---@field before_submit fun(): boolean Gives false to leave the text in the buffer.
---@field send fun(request: SessionId.Request): fun() Runs a turn on Hermes, and gives a way to stop it.
---@field header fun(): { destination: table, headers: table, only_new: boolean }?

---What the bridge keeps for a chat.
---@class SessionId.Link: SessionId.Hooks
---@field rules { directory: string, at: number, ids: table<string, true>, declined: table<string, true> }
---@field unseen table<string, true> Context items that CodeCompanion found no place to list.
---@field known table<table, true> The messages and context items from before this submit.
---@field typed? string|false The text of this submit. A follow-up has none.
---@field row integer Where the last typed message begins.
---@field put_back? string What the next prompt begins with.
---@field queued? string The follow-up among that.
---@field preface? string[]

---@type table<table, SessionId.Link> By chat.
local links = setmetatable({}, { __mode = "k" })
---@type table<table, { key: integer, kind?: string, origins: string[], decoded?: string }> By message.
local facts = setmetatable({}, { __mode = "k" })
---@type table<table, table> The chat of each payload that is a chat turn.
local turns = setmetatable({}, { __mode = "k" })
local last_key = 0
---@type table? The chat that submitted last.
local sender

---@param name string
---@param older string Where the module was in 19.0.
---@return table
local function require_either(name, older)
  local ok, module = pcall(require, "codecompanion." .. name)
  return ok and module or require("codecompanion." .. older)
end

---@param adapter table
---@param changes table
---@return table
local function copy_with(adapter, changes)
  return setmetatable(vim.tbl_extend("force", adapter, changes), getmetatable(adapter))
end

---@param ... any[]
---@return table<any, true>
local function to_set(...)
  local set = {}
  for _, list in ipairs({ ... }) do
    for _, value in pairs(list) do
      set[value] = true
    end
  end
  return set
end

-- Adapters ---------------------------------------------------------------------------------------------------

---@return string? version Absent if CodeCompanion is not installed.
function M.version()
  local ok, codecompanion = pcall(require, "codecompanion")
  return ok and tostring(codecompanion.version()) or nil
end

---@return { key: string, adapter: table }[] adapters Those that the user has configured, the default first.
function M.configured()
  local config, found = require("codecompanion.config"), {}
  local default = config.interactions.chat.adapter
  default = type(default) == "table" and default.name or default
  for key, entry in vim.spairs(vim.tbl_extend("force", config.adapters.acp, config.adapters.http)) do
    -- A string stands for a built-in adapter.
    if key ~= "opts" and key ~= "extend" and type(entry) ~= "string" then
      local ok, adapter = pcall(require("codecompanion.adapters").resolve, key)
      if ok and adapter then
        table.insert(found, key == default and 1 or #found + 1, { key = key, adapter = adapter })
      end
    end
  end
  return found
end

---Works out `env` as the adapter's, and fills it into each value of `fields`.
---@param adapter table
---@param env table
---@param fields table<string, string|table>
---@return table filled
---@return table<string, any> env
function M.resolve(adapter, env, fields)
  local utils = require_either("adapters.utils", "utils.adapters")
  local resolved = utils.get_env_vars(copy_with(adapter, { env = env }))
  return vim.tbl_map(function(value)
    return utils.set_env_vars(resolved, value)
  end, fields),
    resolved.env_replaced
end

---@return { proxy?: string, allow_insecure?: boolean }
function M.http_options()
  return require("codecompanion.config").adapters.http.opts
end

-- Chats ------------------------------------------------------------------------------------------------------

---@param bufnr? integer Without it, the chat that was used last.
---@return table?
function M.chat(bufnr)
  local codecompanion = package.loaded.codecompanion or {}
  -- 19.0 raises an error for a buffer that is no chat.
  local ok, chat = pcall(bufnr and codecompanion.buf_get_chat or codecompanion.last_chat, bufnr)
  return ok and chat or nil
end

---@param key string A configured adapter's.
---@return table chat
function M.open(key)
  return require("codecompanion").chat({ params = { adapter = key } })
end

---@param chat table
---@param is_shown boolean
function M.show(chat, is_shown)
  require("codecompanion").restore(chat.bufnr)
  if not is_shown then
    require("codecompanion").toggle()
  end
end

---@param chat table
---@return integer? window The one that the chat was last opened or toggled from. A fork has none.
function M.opener(chat)
  return chat.buffer_context and chat.buffer_context.winnr
end

---@param chat table
---@return integer? index Of the last answer among the messages.
function M.last_answer(chat)
  for index = #chat.messages, 1, -1 do
    if chat.messages[index].role == "llm" then
      return index
    end
  end
end

---@param line string
---@return boolean
local function is_user_heading(line)
  return vim.startswith(
    line .. " ",
    "## " .. require("codecompanion.config").interactions.chat.roles.user .. " "
  )
end

---@param chat table
---@param from integer
---@return integer? row Of the first user heading from that row on.
local function find_heading(chat, from)
  for index, line in ipairs(vim.api.nvim_buf_get_lines(chat.bufnr, from - 1, -1, false)) do
    if is_user_heading(line) then
      return from + index - 1
    end
  end
end

---Where the next message is typed. CodeCompanion 20 can give that a buffer of its own.
---@param chat table
---@return integer bufnr
---@return integer row
function M.prompt(chat)
  if chat.ui.input then
    return chat.ui.input.bufnr, 1
  end
  return chat.bufnr, find_heading(chat, chat.header_line) or chat.header_line
end

---Puts lines above the user's first heading, in place of those put there before. They are no message.
---@param chat table
---@param lines string[]
function M.set_preface(chat, lines)
  local link, all = links[chat], vim.api.nvim_buf_get_lines(chat.bufnr, 0, -1, false)
  local old = link.preface or {}
  local first = vim.fn.index(all, old[1] or vim.NIL)
  if first < 0 or not vim.deep_equal(vim.list_slice(all, first + 1, first + #old), old) then
    old, first = {}, (find_heading(chat, 1) or 1) - 1
  end
  if not link.preface then
    -- CodeCompanion reads from `header_line`, which must follow the heading through `u` and other edits.
    vim.api.nvim_buf_attach(chat.bufnr, false, {
      on_lines = function(_, _, _, start, old_end, new_end)
        if link.preface and start < chat.header_line then
          chat.header_line = old_end < chat.header_line and chat.header_line + new_end - old_end or start + 1
        end
        return not link.preface
      end,
    })
  end
  link.preface = vim.tbl_map(function(line)
    return is_user_heading(line) and "#" .. line or line
  end, lines)
  chat.header_line = math.max(chat.header_line, first + #old + 1)
  markdown.set_lines(chat.bufnr, first, first + #old, link.preface)
end

-- What was typed and attached --------------------------------------------------------------------------------

---@param chat table
---@param line? string
---@return string? id That of the context item which this line lists.
local function id_on(chat, line)
  local item = line
    and vim.startswith(line, "> - ")
    and vim.iter(chat.context_items):find(function(each)
      return vim.endswith(vim.trim(line), each.id)
    end)
  return item and item.id or nil
end

---The text as typed. CodeCompanion's parser drops headings and quotations, and alters spacing.
---@param chat table
---@return string?
local function typed_text(chat)
  local heading, kept = find_heading(chat, chat.header_line), {}
  local lines = heading and vim.api.nvim_buf_get_lines(chat.bufnr, heading, -1, false) or {}
  for index, line in ipairs(lines) do
    local opens_block = line == "> Context:" and (#kept == 0 or id_on(chat, lines[index + 1]))
    if not opens_block and not id_on(chat, line) and (#kept > 0 or line ~= "") then
      table.insert(kept, line)
    end
  end
  return table.concat(kept, "\n"):match("^.*%S")
end

---@param chat table
---@return string[] ids The context items that the prompt lists.
local function listed_ids(chat)
  local bufnr, row = M.prompt(chat)
  local ids = {}
  for _, line in ipairs(vim.api.nvim_buf_get_lines(bufnr, row - 1, -1, false)) do
    ids[#ids + 1] = id_on(chat, line)
  end
  return ids
end

---@param message table
---@return string tag An empty string if it has none.
local function tag_of(message)
  return message._meta and message._meta.tag or ""
end

---@param message table
---@return string label Its entry in the Context block, or an empty string.
local function label_of(message)
  return message.context and message.context.id or ""
end

---@param chat table
---@param message table
---@return table item Its context item, or an empty table.
local function item_of(chat, message)
  for _, item in ipairs(message.context and chat.context_items or {}) do
    -- A synced file is named anew each time, relative to the current directory.
    local path = (item.opts or {}).sync_all
      and (item.path or vim.fn.expand(("#%d:p"):format(item.bufnr or -1)))
    if item.id == message.context.id or (path and path == message.context.path) then
      return item
    end
  end
  return {}
end

---@param message table
---@return string? kind Absent for what is of no use to an agent that has its own tools.
local function kind_of(message)
  local tag = tag_of(message)
  if message.role ~= "llm" and (type(message.content) ~= "string" or vim.startswith(tag, "tool")) then
    return nil
  elseif tag == "rules" or vim.startswith(label_of(message), "<rules>") then
    return "rules"
  elseif message.role ~= "user" or KIND_BY_TAG[tag] then
    return KIND_BY_ROLE[message.role] or KIND_BY_TAG[tag]
  elseif tag == "document" and message.context and message.context.mimetype then
    return "document"
  elseif not message.context and (message.opts or {}).visible ~= false then
    return "typed"
  end
  local is_change = tag == "" and message.content:find('^<attachment filepath="[^\n]*buffer_number=')
  return is_change and "update" or "attachment"
end

---The files or folders that a message was made from. Some are known only during its own submit.
---@param chat table
---@param message table
---@return string[]
local function origins_of(chat, message)
  local tag, terminal = tag_of(message), rawget(_G, "codecompanion_last_terminal") or -1
  if tag == "terminal" and vim.api.nvim_buf_is_valid(terminal) then
    local start, pid = vim.api.nvim_buf_get_name(terminal):match("^term://(.-)//(%d+):")
    return { start, pid and ("/proc/%s/cwd"):format(pid) }
  elseif tag == "diagnostics" or tag == "selection" then
    local source = (chat.buffer_context or {}).bufnr or -1
    return { vim.api.nvim_buf_is_valid(source) and vim.api.nvim_buf_get_name(source) or "." }
  end
  local path = (message.context or {}).path
    or tostring(message.content):sub(1, 4200):match('^<attachment filepath="(.-)"[ >]')
    or item_of(chat, message).path
  return { path or (tag ~= "" and message.role == "user") and "." or nil }
end

---@param chat table
---@param message table
---@return table facts As they were when the message was first seen.
local function facts_of(chat, message)
  if not facts[message] then
    last_key = last_key + 1
    local origins = vim.tbl_map(function(path)
      -- Plugins name a buffer after its file, behind a scheme such as `fugitive://`.
      return vim.fn.fnamemodify((path:gsub("^[%w+-]+://", "")), ":p")
    end, origins_of(chat, message))
    facts[message] = { key = last_key, kind = kind_of(message), origins = origins }
  end
  return facts[message]
end

---@param chat table
---@param unwanted table<string|table, boolean> Labels, messages and context items.
local function remove(chat, unwanted)
  chat.messages = vim.tbl_filter(function(message)
    return not (unwanted[message] or unwanted[label_of(message)])
  end, chat.messages)
  chat.context_items = vim.tbl_filter(function(item)
    return not (unwanted[item] or unwanted[item.id])
  end, chat.context_items)
end

---Adds a hidden message, which goes with the next one.
---@param chat table
---@param attachment { label: string, text: string, path: string } It replaces another with its label.
function M.attach(chat, attachment)
  local context = { id = attachment.label, path = attachment.path }
  chat.messages = vim.tbl_filter(function(message)
    return label_of(message) ~= context.id
  end, chat.messages)
  chat:add_message({ role = "user", content = attachment.text }, { visible = false, context = context })
  chat.context:add({ id = context.id, source = "session-id" })
end

-- Rules ------------------------------------------------------------------------------------------------------

---Notes which rules CodeCompanion has just loaded by itself, from the current directory.
---@param chat table
---@param known table<table, true> The messages that were there before.
local function note_rules(chat, known)
  local rules, seconds, microseconds = links[chat].rules, vim.uv.gettimeofday()
  rules.directory, rules.at, rules.ids = vim.fn.getcwd(), seconds * 1e3 + microseconds / 1e3, {}
  for _, message in ipairs(chat.messages) do
    if not known[message] and kind_of(message) == "rules" and label_of(message) ~= "" then
      rules.ids[label_of(message)] = true
      facts_of(chat, message)
    end
  end
end

---Swaps the rules that CodeCompanion loaded for those of `directory`. One that the user removed stays out.
---@param chat table
---@param directory string
local function reload_rules(chat, directory)
  local rules, present = links[chat].rules, to_set(vim.tbl_map(label_of, chat.messages))
  for id in pairs(rules.ids) do
    rules.declined[id] = not present[id] or nil
  end
  remove(chat, rules.ids)
  local helpers = require_either("interactions.shared.rules.helpers", "interactions.chat.rules.helpers")
  local known, previous = to_set(chat.messages), vim.fn.getcwd()
  vim.cmd("noautocmd call chdir(" .. vim.fn.string(directory) .. ")")
  local ok, problem = pcall(function()
    for load in vim.iter({ (helpers.add_callbacks({}) or {}).on_created }):flatten() do
      load(chat)
    end
    remove(chat, rules.declined)
    note_rules(chat, known)
    rules.directory = directory
  end)
  vim.cmd("noautocmd silent! call chdir(" .. vim.fn.string(previous) .. ")")
  assert(ok, problem)
end

---After `gx` a chat has no rules, and its next turn loads them.
---@param chat table
function M.cleared(chat)
  local link = links[chat]
  link.rules.at, link.rules.ids, link.preface = 0, {}, nil
end

-- One turn ---------------------------------------------------------------------------------------------------

---A chat's request to Hermes or to an agent.
---@class SessionId.Request
---@field adapter? table For Hermes, with the chat's settings in its `parameters`.
---@field package actions? table For Hermes. CodeCompanion runs an agent's turn by itself.
---@field package event? table
---@field package form? fun(messages: table[]): table[] For an agent, its adapter's way to make blocks.
---@field package chat table
---@field package copies table[] The payload's messages, which other plugins may have changed.
---@field package known table<table, true>
---@field package typed? string|false
---@field package entries table<integer, { message: table, text: string }> By key.
---@field package has_begun? boolean
local Request = {}
Request.__index = Request

---@param chat table
---@param fields table
---@return SessionId.Request
local function new_request(chat, fields)
  local link = links[chat]
  fields.chat, fields.known, fields.typed, fields.entries = chat, link.known, link.typed, {}
  link.known, link.typed = to_set(chat.messages), nil
  return setmetatable(fields, Request)
end

---@return table contents The chat as plain data, without the texts.
function Request:flatten()
  local chat, link = self.chat, links[self.chat]
  local messages, files, labels, listed, tools, originals = {}, {}, {}, {}, {}, {}
  for _, message in ipairs(chat.messages) do
    originals[message._meta or message] = message
  end
  for index, copy in ipairs(self.copies) do
    local message = originals[copy._meta] or #self.copies == #chat.messages and chat.messages[index] or copy
    local own, item, context = facts_of(chat, message), item_of(chat, message), message.context or {}
    if link.rules.ids[context.id] then
      files[#files + 1], labels[#labels + 1] = own.origins[1], context.id
    elseif own.kind then
      self.entries[own.key] = { message = message, text = copy.content or "" }
      table.insert(messages, {
        key = own.key,
        kind = own.kind,
        origins = own.origins,
        bytes = #self.entries[own.key].text,
        label = item.id or context.id,
        mimetype = context.mimetype,
        synced = (item.opts or {}).sync_all,
        is_new = not self.known[message],
      })
    end
  end
  for index, item in ipairs(chat.context_items) do
    listed[index], tools[#tools + 1] = item.id, item.id:match("^<tool>(.*)</tool>$")
  end
  return {
    messages = messages,
    listed = listed,
    tools = tools,
    rules = { directory = link.rules.directory, at = link.rules.at, files = files, labels = labels },
    queued = link.queued,
    is_follow_up = self.typed == nil,
    from_library = chat.from_prompt_library,
  }
end

---@param chat table
---@param message table
---@param text string
---@return string
local function decoded(chat, message, text)
  local own = facts_of(chat, message)
  if own.kind == "rules" or tag_of(message) == "file" then
    own.decoded = own.decoded or encoding.decode(text, own.origins[1])
  end
  return own.decoded or text
end

---@param keys integer[]
---@param rules_directory? string Where to load the rules from first.
---@return { texts: (string|table|false)[], rules: table[] } read An agent gets a block for each text.
function Request:read(keys, rules_directory)
  local chat, texts, rules = self.chat, {}, {}
  if rules_directory then
    reload_rules(chat, rules_directory)
  end
  for _, message in ipairs(chat.messages) do
    if links[chat].rules.ids[label_of(message)] then
      table.insert(rules, { label = label_of(message), text = decoded(chat, message, message.content) })
    end
  end
  for index, key in ipairs(keys) do
    local message = self.entries[key].message
    texts[index] = decoded(chat, message, self.entries[key].text)
    if self.form then
      -- A file goes as its path, which the agent would take from another directory.
      local changes =
        { content = texts[index], _meta = { sent = false }, context = { path = facts[message].origins[1] } }
      texts[index] = self.form({ vim.tbl_deep_extend("force", message, changes) })[1] or false
    end
  end
  return { texts = texts, rules = rules }
end

---@param labels string[] What to take off the Context block.
function Request:unlist(labels)
  local unwanted = to_set(labels)
  -- 19.0 lists a synced file again under each new name.
  for _, message in ipairs(#labels > 0 and self.chat.messages or {}) do
    if unwanted[item_of(self.chat, message).id] then
      unwanted[message.context.id or message] = true
    end
  end
  remove(self.chat, unwanted)
end

---@package
---@param name string
---@param status? string
function Request:fire(name, status)
  ui.fire("CodeCompanionRequest" .. name, vim.tbl_extend("force", self.event, { status = status }))
end

---Adds to the answer that CodeCompanion keeps. Without one such chunk, it cannot end the turn.
---@param text? string
---@param tokens? integer
function Request:answer(text, tokens)
  if not self.has_begun then
    self.has_begun = true
    self:fire("Streaming")
  end
  local delta, usage = { role = "assistant", content = text }, tokens and { total_tokens = tokens }
  self.actions.callback(
    nil,
    vim.json.encode({ choices = { { delta = delta, message = delta } }, usage = usage })
  )
end

---Draws text that is no part of the answer.
---@param text string
---@param is_thought? boolean
function Request:write(text, is_thought)
  local chat, types = self.chat, self.chat.MESSAGE_TYPES
  if not is_thought then
    chat:add_buf_message({ role = "llm", content = text }, { type = types.LLM_MESSAGE })
    -- This makes CodeCompanion 20 write what it has queued.
    chat:add_buf_message({ role = "llm" }, { type = types.LLM_MESSAGE })
  elseif require("codecompanion.config").display.chat.show_reasoning then
    chat:add_buf_message({ role = "llm", content = text }, { type = types.REASONING_MESSAGE })
  end
end

---Takes a message that the agent does not have out of the chat, and gives its text.
---@package
---@param earlier integer[] The keys of an earlier message that never arrived either.
---@return string[]
function Request:take_back(earlier)
  local chat, texts, unwanted = self.chat, {}, {}
  for _, message in ipairs(chat.messages) do
    local own, is_new = facts[message] or { kind = kind_of(message) }, not self.known[message]
    if own.kind == "typed" and (is_new or vim.list_contains(earlier, own.key)) then
      unwanted[message], texts[#texts + 1] = true, is_new and self.typed or message.content
    elseif is_new and self.typed and MADE_AGAIN[own.kind] then
      unwanted[message] = tag_of(message) ~= "terminal" -- Its output comes only once.
    end
  end
  for _, item in ipairs(self.typed and chat.context_items or {}) do
    unwanted[item] = not self.known[item] and not links[chat].rules.ids[item.id]
  end
  remove(chat, unwanted)
  return texts
end

---Ends the answer, and notes what the next prompt begins with because the agent does not have it.
---@package
---@param outcome SessionId.Outcome
function Request:close(outcome)
  local chat, link = self.chat, links[self.chat]
  local texts = outcome.status == "refused" and self:take_back(outcome.returned or {}) or {}
  if outcome.status ~= "done" and chat._btw then
    -- A follow-up that was queued would otherwise go out alone.
    link.queued, texts[#texts + 1], chat._btw = chat._btw, chat._btw, nil
  end
  link.put_back = texts[1] and table.concat(texts, "\n\n")
  self:write("")
  self:write(markdown.ending(vim.api.nvim_buf_get_lines(chat.bufnr, link.row - 1, -1, false), outcome.note))
end

---Ends the turn, and leaves the buffer fit for the next message.
---@param outcome SessionId.Outcome
function Request:finish(outcome)
  local is_loaded, is_done = vim.api.nvim_buf_is_loaded(self.chat.bufnr), outcome.status == "done"
  links[self.chat].queued = not is_done and links[self.chat].queued or nil
  if self.actions then
    if is_loaded then
      self:answer(nil, outcome.tokens)
      self:close(outcome)
      self.actions.done()
    end
    self:fire("Finished", outcome.stopped and "cancelled" or is_done and "success" or "error")
  elseif is_loaded and not is_done then
    self:close(outcome)
  end
end

---CodeCompanion's HTTP client calls this in place of its own `request`.
---@param client table
---@param payload table
---@param actions table
---@param opts table
---@return table job
local function transport(client, payload, actions, opts)
  local chat, shared = turns[payload], client.adapter
  local link = links[chat]
  shared.session_id = nil
  -- Forks and compaction share the chat's adapter, so the id goes on this request's own copy.
  local adapter =
    copy_with(shared, { opts = vim.tbl_extend("force", shared.opts, { request = shared.opts.own_request }) })
  client.adapter = adapter

  if link and link.kind() == "hermes" then
    adapter.opts.stream = true
    local described =
      { name = shared.name, formatted_name = shared.formatted_name, model = (shared.parameters or {}).model }
    local event = { id = opts.id, bufnr = opts.bufnr, interaction = opts.interaction, adapter = described }
    local request =
      new_request(chat, { adapter = adapter, actions = actions, event = event, copies = payload.messages })
    request:fire("Started")
    return { shutdown = link.send(request) }
  end

  local header = link and link.header()
  if header then
    adapter.session_id, payload.session_id = header.destination.id, header.destination.id
    adapter.headers = vim.tbl_extend("force", shared.headers, header.headers)
    for index = header.only_new and M.last_answer(chat) or 0, 1, -1 do
      if payload.messages[index] and payload.messages[index].role ~= "system" then
        table.remove(payload.messages, index)
      end
    end
  end
  return client:request(payload, actions, opts)
end

---@param adapter any The copy that CodeCompanion makes for one request.
---@return string?
function M.bound_id(adapter)
  return type(adapter) == "table" and adapter.session_id or nil
end

---Makes Hermes refuse this adapter's requests.
---@param adapter table
function M.block_requests(adapter)
  adapter.session_id = BLOCKED
end

-- Agents -----------------------------------------------------------------------------------------------------

---Makes `adapter` hand each chat's request to `prompt`, and say when its process has ended.
---@param adapter table An agent's.
---@param prompt fun(chat: table, request: SessionId.Request): table[]? Gives the blocks to send.
---@param exited fun(env: table<string, string>)
function M.join_agent(adapter, prompt, exited)
  -- CodeCompanion 20 nests an adapter's handlers, and still prefers flat ones.
  local handlers = adapter.handlers
  local form_messages = handlers.form_messages or require("codecompanion.adapters.acp.helpers").form_messages
  local on_exit = handlers.on_exit or vim.tbl_get(handlers, "lifecycle", "on_exit")
  function handlers.form_messages(self, messages, capabilities)
    local function form(some)
      return form_messages(self, some, capabilities)
    end
    local chat = sender and sender.adapter == self and sender
    sender = nil
    return chat and prompt(chat, new_request(chat, { copies = messages, form = form })) or form(messages)
  end
  function handlers.on_exit(self, code)
    -- CodeCompanion calls this on `q` too, with no code.
    if code then
      exited(self.env_replaced)
    end
    return on_exit and on_exit(self, code)
  end
end

---@param name string
---@return table?
function M.stock_agent(name)
  local ok, adapter = pcall(require, "codecompanion.adapters.acp." .. name)
  return ok and adapter.commands and adapter or nil
end

---@return { chat: table }[]
function M.chats()
  return require("codecompanion").buf_get_chat()
end

---@param chat table
---@return table? connection
---@return boolean has_session
function M.connection(chat)
  return chat.acp_connection, chat.acp_connection ~= nil and chat.acp_connection.session_id ~= nil
end

---Starts the chat's agent again, as `/command` does.
---@param chat table
function M.reconnect(chat)
  chat.acp_connection = nil
  require("codecompanion.interactions.chat.helpers").create_acp_connection(chat)
end

-- Joining a chat ---------------------------------------------------------------------------------------------

---For Hermes chats, replaces the three places where CodeCompanion loses typed text or attachments.
---@param chat table
---@param link SessionId.Link
local function keep_text_whole(chat, link)
  local parser, context = require("codecompanion.interactions.chat.parser"), chat.context
  if not parser.messages_unwrapped then
    parser.messages_unwrapped = parser.messages
    parser.messages = function(any_chat, ...)
      if not (links[any_chat] and links[any_chat].kind() == "hermes") then
        return parser.messages_unwrapped(any_chat, ...)
      end
      local text = typed_text(any_chat)
      return text and { content = text }
    end
  end

  local add, remove_block, get_from_chat = context.add, context.remove, context.get_from_chat
  function context.add(self, item)
    local result, id = add(self, item), item and item.id
    if id and link.kind() == "hermes" and not vim.list_contains(listed_ids(chat), id) then
      link.unseen[id] = true
    end
    return result
  end
  function context.remove(self, message)
    return link.kind() == "hermes" and message or remove_block(self, message)
  end
  function context.get_from_chat(self)
    return link.kind() == "hermes" and vim.list_extend(listed_ids(chat), vim.tbl_keys(link.unseen))
      or get_from_chat(self)
  end
end

---Every chat is joined, since `ga` can make it ours later.
---@param chat table
---@param hooks SessionId.Hooks
---@param is_new boolean Whether it was made just now, with the rules of the current directory.
function M.join(chat, hooks, is_new)
  local link = vim.tbl_extend("error", hooks, { rules = { declined = {} }, unseen = {}, known = {}, row = 1 })
  links[chat] = link
  note_rules(chat, {})
  if not is_new or M.last_answer(chat) then
    link.rules.at = 0
  end
  keep_text_whole(chat, link)

  chat:add_callback("on_before_submit", function()
    link.known, link.row = to_set(chat.messages, chat.context_items), chat.header_line
    link.typed = link.kind() and typed_text(chat) or false
    return link.before_submit()
  end)
  chat:add_callback("on_submitted", function(_, event)
    local opts = chat.adapter.opts
    link.preface, sender = nil, chat
    if link.kind() and chat.adapter.type == "http" then
      if opts.request ~= transport then
        opts.own_request, opts.request = opts.request or false, transport
      end
      turns[event.payload] = chat
      M.block_requests(chat.adapter)
    end
  end)
  chat:add_callback("on_completed", function()
    if link.put_back then
      local bufnr = M.prompt(chat)
      local first = vim.api.nvim_buf_get_lines(bufnr, -2, -1, false)[1] == "" and -2 or -1
      markdown.set_lines(bufnr, first, -1, vim.split(link.put_back, "\n"))
    end
    link.put_back, link.typed, link.unseen = nil, nil, {}
  end)
end

return M
