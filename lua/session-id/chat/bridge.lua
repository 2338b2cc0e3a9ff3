---Every private name of CodeCompanion's is in this file. It turns chats into plain data, and writes in them.
local async = require("session-id.async")
local encoding = require("session-id.chat.encoding")
local markdown = require("session-id.chat.markdown")

local M = {}

---Hermes refuses an id with a slash. The header has this if CodeCompanion sends a turn past our transport.
local BLOCKED = "session-id.nvim/unsupported-codecompanion"
local KINDS = { image = "image", compact_summary = "summary" }

---@class SessionId.Hooks
---@field kind fun(): string? What the chat's adapter is to us now.
---@field before_submit fun(): boolean Gives false to leave the text in the buffer.
---@field send fun(request: SessionId.Request): fun() Runs a turn on Hermes, and gives a way to stop it.
---@field header fun(): { destination: table, headers: table, only_new: boolean }?

---What the bridge keeps for a chat.
---@class SessionId.Link
---@field hooks SessionId.Hooks
---@field facts table<table, { key: integer, origins: string[], settled?: boolean, decoded?: string }> By message.
---@field rules { directory: string, at: number, ids: table<string, true>, declined: table<string, true> }
---@field unseen table<string, true> Context items that CodeCompanion found no place to list.
---@field before? { text?: string, row: integer, known: table<table, true> } The chat as the user sent it.
---@field row? integer Where the last typed message begins.
---@field has_sent? boolean
---@field put_back? string
---@field queued? string The follow-up among what was put back.
---@field preface? string[]

---@type table<table, SessionId.Link> By chat.
local links = setmetatable({}, { __mode = "k" })
---@type table<table, table> The chat of each payload that is a chat turn.
local turns = setmetatable({}, { __mode = "k" })
local last_key = 0
---@type table? The chat that submitted last.
local sender

---Some modules moved within version 19.
---@param name string
---@param older string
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

---@param chat table
---@param row integer
---@return string[]
local function lines_from(chat, row)
  return vim.api.nvim_buf_get_lines(chat.bufnr, row - 1, -1, false)
end

---@param line string
---@return boolean
local function is_user_heading(line)
  local heading = "## " .. require("codecompanion.config").interactions.chat.roles.user
  return vim.startswith(line .. " ", heading .. " ")
end

---@param message table
---@return string?
local function tag_of(message)
  return message._meta and message._meta.tag
end

---@param message table
---@return string?
local function label_of(message)
  return message.context and message.context.id
end

---@param message table
---@return boolean
local function is_rules(message)
  return tag_of(message) == "rules" or vim.startswith(label_of(message) or "", "<rules>")
end

---@param chat table
---@return integer? index Of the last answer among the messages.
local function last_answer(chat)
  return (
    vim.iter(chat.messages):enumerate():rfind(function(_, message)
      return message.role == "llm"
    end)
  )
end

-- Adapters ---------------------------------------------------------------------------------------------------

---@return string? version Absent if CodeCompanion is not installed.
function M.version()
  local ok, codecompanion = pcall(require, "codecompanion")
  return ok and tostring(codecompanion.version()) or nil
end

---The adapters that the user has configured, by their keys, and the key of the default for chats.
---@return table<string, table> adapters
---@return string? default
function M.configured()
  local config, found = require("codecompanion.config"), {}
  for key, entry in pairs(vim.tbl_extend("force", config.adapters.acp, config.adapters.http)) do
    -- A string stands for a built-in adapter.
    if key ~= "opts" and key ~= "extend" and type(entry) ~= "string" then
      local ok, adapter = pcall(require("codecompanion.adapters").resolve, key)
      found[key] = ok and adapter or nil
    end
  end
  local default = config.interactions.chat.adapter
  return found, type(default) == "table" and default.name or default
end

---An adapter with its `env` worked out, and a function that fills it into a value. A `cmd:` does not block.
---@async
---@param adapter table
---@return fun(value: any): any resolve
---@return table<string, any> env
function M.resolver(adapter)
  local env = {}
  for name, value in pairs(adapter.env or {}) do
    env[name] = value
    if type(value) == "string" and vim.startswith(value, "cmd:") then
      local result = async.await(function(resume)
        vim.system({ "sh", "-c", value:sub(5) }, { text = true }, resume)
      end)
      if result.code ~= 0 then
        error(("The command for `%s` in the adapter `%s` failed."):format(name, adapter.name), 0)
      end
      env[name] = function()
        return vim.trim(result.stdout)
      end
    end
  end
  local utils = require_either("adapters.utils", "utils.adapters")
  local resolved = utils.get_env_vars(copy_with(adapter, { env = env }))
  return function(value)
    return utils.set_env_vars(resolved, value)
  end, resolved.env_replaced or {}
end

---@return { proxy?: string, allow_insecure?: boolean }
function M.http_options()
  return require("codecompanion.config").adapters.http.opts
end

-- Chats ------------------------------------------------------------------------------------------------------

---@param bufnr? integer Without it, the chat that was used last.
---@return table?
function M.chat(bufnr)
  local codecompanion = package.loaded.codecompanion
  if codecompanion and bufnr then
    -- 19.0 raises an error for a buffer that is no chat.
    local ok, chat = pcall(codecompanion.buf_get_chat, bufnr)
    return ok and chat or nil
  end
  return codecompanion and codecompanion.last_chat()
end

---@param key string A configured adapter's.
---@return table chat
function M.open(key)
  return require("codecompanion").chat({ params = { adapter = key } })
end

---@param chat table
function M.show(chat)
  require("codecompanion").restore(chat.bufnr)
end

---@param chat table One that is visible.
function M.hide(chat)
  M.show(chat)
  require("codecompanion").toggle()
end

---@param chat table
---@return integer? window The one that the chat was last opened or toggled from. A fork has none.
function M.opener(chat)
  return chat.buffer_context and chat.buffer_context.winnr
end

---@param chat table
---@return boolean
function M.has_answer(chat)
  return last_answer(chat) ~= nil
end

---Where the next message is typed. CodeCompanion 20 can give that a buffer of its own.
---@param chat table
---@return integer bufnr
---@return integer row
function M.prompt(chat)
  if chat.ui.input then
    return chat.ui.input.bufnr, 1
  end
  local offset = vim.iter(ipairs(lines_from(chat, chat.header_line))):find(function(_, line)
    return is_user_heading(line)
  end)
  return chat.bufnr, chat.header_line + (offset or 1) - 1
end

---Adds a hidden message, which goes with the next one.
---@param chat table
---@param attachment { label: string, text: string, path: string } It replaces another with its label.
function M.attach(chat, attachment)
  local label, text, path = attachment.label, attachment.text, attachment.path
  chat.messages = vim.tbl_filter(function(message)
    return label_of(message) ~= label
  end, chat.messages)
  chat:add_message(
    { role = "user", content = text },
    { visible = false, context = { id = label, path = path } }
  )
  chat.context:add({ id = label, source = "session-id" })
end

---Puts lines above the user's first heading, in place of those put there before. They are no message.
---@param chat table
---@param lines string[]
function M.set_preface(chat, lines)
  local link, all = links[chat], lines_from(chat, 1)
  local old = link.preface or {}
  local first = vim.fn.index(all, old[1] or vim.NIL)
  if first < 0 or not vim.deep_equal(vim.list_slice(all, first + 1, first + #old), old) then
    old, first =
      {}, (vim.iter(ipairs(all)):find(function(_, line)
        return is_user_heading(line)
      end) or 1) - 1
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
---@param line string
---@return table? item The context item that this line lists.
local function item_on(chat, line)
  return vim.startswith(line, "> - ")
      and vim.iter(chat.context_items):find(function(item)
        return vim.endswith(vim.trim(line), item.id)
      end)
    or nil
end

---The text as typed. CodeCompanion's parser drops headings and quotations, and alters spacing.
---@param chat table
---@return string?
local function typed_text(chat)
  local lines, kept = lines_from(chat, chat.header_line), nil
  for index, line in ipairs(lines) do
    if not kept then
      kept = is_user_heading(line) and {} or nil
    elseif #kept > 0 or line ~= "" then
      local opens_block = line == "> Context:" and (#kept == 0 or item_on(chat, lines[index + 1] or ""))
      if not opens_block and not item_on(chat, line) then
        table.insert(kept, line)
      end
    end
  end
  return table.concat(kept or {}, "\n"):match("^.*%S")
end

---@param chat table
---@return string[] ids The context items that the prompt lists.
local function listed_ids(chat)
  local bufnr, row = M.prompt(chat)
  local ids = {}
  for _, line in ipairs(vim.api.nvim_buf_get_lines(bufnr, row - 1, -1, false)) do
    ids[#ids + 1] = (item_on(chat, line) or {}).id
  end
  return ids
end

---@param chat table
---@param message table
---@return table
local function item_of(chat, message)
  local context = message.context or {}
  return vim.iter(chat.context_items):find(function(item)
    -- A synced file is named anew each time, relative to the current directory.
    local path = (item.opts or {}).sync_all
      and (item.path or vim.fn.expand(("#%d:p"):format(item.bufnr or -1)))
    return item.id == context.id or (path and path == context.path)
  end) or {}
end

---The files or folders that a message was made from. Some are known only during its own submit.
---@param chat table
---@param message table
---@return string[]
local function origins_of(chat, message)
  local tag, head = tag_of(message), message.content:sub(1, 4200)
  local path = message.context and message.context.path
    or head:match('^<attachment filepath="(.-)"[ >]')
    or item_of(chat, message).path
  local paths, terminal = { path }, rawget(_G, "codecompanion_last_terminal") or -1
  if tag == "terminal" and vim.api.nvim_buf_is_valid(terminal) then
    local start, pid = vim.api.nvim_buf_get_name(terminal):match("^term://(.-)//(%d+):")
    paths = { start, pid and ("/proc/%s/cwd"):format(pid) }
  elseif tag == "diagnostics" or tag == "selection" then
    local source = chat.buffer_context and chat.buffer_context.bufnr
    paths = { source and vim.api.nvim_buf_is_valid(source) and vim.api.nvim_buf_get_name(source) or "." }
  elseif not path and tag and message.role == "user" then
    paths = { "." }
  end
  return vim.tbl_map(function(each)
    return vim.fn.fnamemodify(each, ":p")
  end, paths)
end

---@param message table
---@return string? kind Absent for what is of no use to an agent that has its own tools.
local function kind_of(message)
  local tag = tag_of(message)
  if type(message.content) ~= "string" or message.role == "tool" or vim.startswith(tag or "", "tool") then
    return nil
  elseif is_rules(message) then
    return "rules"
  elseif message.role ~= "user" then
    return message.role == "system" and "system" or "answer"
  elseif KINDS[tag] then
    return KINDS[tag]
  elseif tag == "document" and message.context and message.context.mimetype then
    return "document"
  elseif not message.context and not (message.opts and message.opts.visible == false) then
    return "typed"
  end
  local is_change = not tag and message.content:find('^<attachment filepath="[^\n]*buffer_number=')
  return is_change and "update" or "attachment"
end

---@param chat table
---@param message table
---@return { key: integer, origins: string[], settled?: boolean, decoded?: string }
local function facts_of(chat, message)
  local facts = links[chat].facts
  if not facts[message] then
    last_key = last_key + 1
    facts[message] = { key = last_key, origins = origins_of(chat, message) }
  end
  return facts[message]
end

---@param chat table
---@param labels table<string, true>
local function remove_context(chat, labels)
  chat.messages = vim.tbl_filter(function(message)
    return not labels[label_of(message)]
  end, chat.messages)
  chat.context_items = vim.tbl_filter(function(item)
    return not labels[item.id]
  end, chat.context_items)
end

---Notes which rules CodeCompanion has just loaded by itself.
---@param chat table
---@param known table<table, true> The messages that were there before.
local function note_rules(chat, known)
  local rules, seconds, microseconds = links[chat].rules, vim.uv.gettimeofday()
  rules.directory, rules.at, rules.ids = vim.fn.getcwd(), seconds * 1e3 + microseconds / 1e3, {}
  for _, message in ipairs(chat.messages) do
    if is_rules(message) and label_of(message) and not known[message] then
      rules.ids[label_of(message)] = true
      facts_of(chat, message)
    end
  end
end

---@param list any[]
---@param set? table<any, true>
---@return table<any, true>
local function to_set(list, set)
  set = set or {}
  for _, value in ipairs(list) do
    set[value] = true
  end
  return set
end

---Swaps the rules that CodeCompanion loaded for those of `directory`. One that the user removed stays out.
---@param chat table
---@param directory string
local function reload_rules(chat, directory)
  local rules, present =
    links[chat].rules, to_set(vim.tbl_map(label_of, vim.tbl_filter(label_of, chat.messages)))
  for id in pairs(rules.ids) do
    rules.declined[id] = not present[id] or nil
  end
  remove_context(chat, rules.ids)
  local known = to_set(chat.messages)
  local helpers = require_either("interactions.shared.rules.helpers", "interactions.chat.rules.helpers")
  local previous = vim.fn.getcwd()
  vim.cmd("noautocmd call chdir(" .. vim.fn.string(directory) .. ")")
  local ok, problem = pcall(function()
    for _, load in ipairs(vim.iter({ (helpers.add_callbacks({}) or {}).on_created }):flatten():totable()) do
      load(chat)
    end
    remove_context(chat, rules.declined)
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
---@field adapter table With the chat's settings in its `parameters`.
---@field private payload table
---@field private chat table
---@field private actions table
---@field private event table
---@field private before? table
---@field private row integer Where the turn begins in the buffer.
---@field private entries table<integer, { message: table, text: string, kind: string }> By key.
---@field private has_begun? boolean
local Request = {}
Request.__index = Request

---Lists what may have to go. The texts are the payload's, which other plugins may have changed.
---@return table submission
function Request:flatten()
  local chat, link, payload = self.chat, links[self.chat], self.payload
  local items, files, tools, originals, question = {}, {}, {}, {}, nil
  for _, message in ipairs(chat.messages) do
    originals[message._meta or message] = message
  end
  -- The answers in a prompt from the library are examples.
  local is_example = chat.from_prompt_library and not link.has_sent
  local answer_at = not is_example and last_answer(chat) or 0
  local answered = to_set(vim.list_slice(chat.messages, 1, answer_at))

  for index, copy in ipairs(payload.messages) do
    local message = originals[copy._meta]
      or #payload.messages == #chat.messages and chat.messages[index]
      or copy
    local kind = kind_of(message)
    local facts = kind and facts_of(chat, message) or {}
    if kind == "rules" and link.rules.ids[label_of(message)] then
      vim.list_extend(files, facts.origins)
    elseif kind and (kind ~= "answer" or is_example) then
      self.entries[facts.key] = { message = message, text = copy.content, kind = kind }
      local listing = item_of(chat, message)
      local item = {
        key = facts.key,
        kind = kind,
        bytes = #copy.content,
        label = listing.id or label_of(message),
        origins = facts.origins,
        mimetype = message.context and message.context.mimetype,
        synced = (listing.opts or {}).sync_all,
        answered = answered[message] and not facts.settled,
        delivered = facts.settled,
      }
      question = kind == "typed" and item or question
      if not facts.settled or kind == "system" or kind == "rules" or kind == "image" then
        table.insert(items, item)
      end
    end
  end

  local cause = self.before and "typed" or "follow_up"
  -- `gr` adds no message. It means the last question again.
  if question and self.before and self.before.known[self.entries[question.key].message] then
    items[#items + 1] = question.delivered and question or nil
    cause, question.answered, self.before.text = "again", nil, nil
  end
  local listed = vim.tbl_map(function(item)
    tools[#tools + 1] = item.id:match("^<tool>(.*)</tool>$")
    return item.id
  end, chat.context_items)
  local rules = { directory = link.rules.directory, at = link.rules.at, files = files }
  return { items = items, listed = listed, tools = tools, rules = rules, cause = cause, queued = link.queued }
end

---@param keys integer[]
---@param rules_directory? string Where to load the rules from first.
---@return { texts: string[], rules: string[] }
function Request:read(keys, rules_directory)
  local chat, rules = self.chat, {}
  local function decoded(message, text)
    local facts = facts_of(chat, message)
    if tag_of(message) == "file" or is_rules(message) then
      facts.decoded = facts.decoded or encoding.decode(text, facts.origins[1])
    end
    return facts.decoded or text
  end
  if rules_directory then
    reload_rules(chat, rules_directory)
  end
  for _, message in ipairs(chat.messages) do
    if links[chat].rules.ids[label_of(message)] then
      table.insert(rules, decoded(message, message.content))
    end
  end
  local texts = vim.tbl_map(function(key)
    return decoded(self.entries[key].message, self.entries[key].text)
  end, keys)
  return { texts = texts, rules = rules }
end

---@param keys integer[] The messages that never need to go again.
function Request:settle(keys)
  for _, key in ipairs(keys) do
    if self.entries[key] then
      links[self.chat].has_sent, facts_of(self.chat, self.entries[key].message).settled = true, true
    end
  end
end

---@param labels string[] What to take off the Context block.
function Request:unlist(labels)
  local unwanted = to_set(labels)
  -- 19.0 lists a synced file again under each new name.
  for _, message in ipairs(#labels > 0 and self.chat.messages or {}) do
    if unwanted[item_of(self.chat, message).id] then
      unwanted[label_of(message) or ""] = true
    end
  end
  remove_context(self.chat, unwanted)
end

---@package
---@param name string
---@param status? string
function Request:fire(name, status)
  local data = vim.tbl_extend("force", self.event, { status = status })
  vim.api.nvim_exec_autocmds(
    "User",
    { pattern = "CodeCompanionRequest" .. name, data = data, modeline = false }
  )
end

---Adds to the answer that CodeCompanion keeps. Without one such chunk, it cannot end the turn.
---@param text? string
---@param tokens? integer
function Request:answer(text, tokens)
  if not self.has_begun then
    self.has_begun = true
    self:fire("Streaming")
  end
  local delta = { role = "assistant", content = text }
  local chunk =
    { choices = { { delta = delta, message = delta } }, usage = tokens and { total_tokens = tokens } }
  self.actions.callback(nil, vim.json.encode(chunk))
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
  local chat, before, texts, gone = self.chat, self.before, {}, {}
  for _, message in ipairs(chat.messages) do
    local kind, facts = kind_of(message), links[chat].facts[message]
    local is_new = before and not before.known[message]
    if kind == "typed" and facts and not facts.settled then
      if is_new or not before or vim.list_contains(earlier, facts.key) then
        gone[message], texts[#texts + 1] = true, is_new and before and before.text or message.content
      end
    -- The next parse makes `#{…}` and linked files again. Terminal output and a watcher's diff come only once.
    elseif is_new and kind ~= "update" and kind ~= "rules" and kind ~= "system" then
      gone[message] = tag_of(message) ~= "terminal"
    end
  end
  chat.messages = vim.tbl_filter(function(message)
    return not gone[message]
  end, chat.messages)
  chat.context_items = vim.tbl_filter(function(item)
    return not before or before.known[item] or links[chat].rules.ids[item.id] == true
  end, chat.context_items)
  return texts
end

---Notes what the next prompt begins with, because the agent does not have it.
---@param outcome { status: "done"|"failed"|"refused", returned?: integer[] }
function Request:put_back(outcome)
  local texts = outcome.status == "refused" and self:take_back(outcome.returned or {}) or {}
  links[self.chat].queued = outcome.status ~= "done" and self.chat._btw or nil
  if outcome.status ~= "done" then
    -- A follow-up that was queued would otherwise go out alone.
    texts[#texts + 1], self.chat._btw = self.chat._btw, nil
  end
  links[self.chat].put_back = table.concat(texts, "\n\n")
end

---Closes whatever the answer left open, so that it cannot swallow the next message.
---@param note? string
function Request:end_with(note)
  self:write("")
  self:write(markdown.closer(lines_from(self.chat, self.row)) .. (note and "\n\n" .. note or ""))
end

---Ends the turn, and leaves the buffer fit for the next message.
---@param outcome { status: "done"|"failed"|"refused", stopped?: boolean, returned?: integer[], tokens?: integer }
---@param note? string
function Request:finish(outcome, note)
  if vim.api.nvim_buf_is_loaded(self.chat.bufnr) then
    self:put_back(outcome)
    self:answer(nil, outcome.tokens)
    self:end_with(note)
    self.actions.done()
  end
  self:fire("Finished", outcome.stopped and "cancelled" or outcome.status == "done" and "success" or "error")
end

---@param chat table
---@param fields table
---@return SessionId.Request
local function new_request(chat, fields)
  local link = links[chat]
  link.row = link.before and link.before.row or link.row or 1
  fields.chat, fields.before, fields.row, fields.entries = chat, link.before, link.row, {}
  link.before = nil
  return setmetatable(fields, Request)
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
  local own_opts = vim.tbl_extend("force", shared.opts, { request = shared.opts.own_request })
  client.adapter = copy_with(shared, { opts = own_opts })

  if link and link.hooks.kind() == "hermes" then
    own_opts.stream = true
    local model = shared.parameters and shared.parameters.model
    local described = { name = shared.name, formatted_name = shared.formatted_name, model = model }
    local request = new_request(chat, {
      adapter = client.adapter,
      actions = actions,
      event = { id = opts.id, bufnr = opts.bufnr, interaction = opts.interaction, adapter = described },
      payload = payload,
    })
    request:fire("Started")
    return { shutdown = link.hooks.send(request) }
  end

  local header = link and link.hooks.header()
  if header then
    client.adapter.session_id, payload.session_id = header.destination.id, header.destination.id
    client.adapter.headers = vim.tbl_extend("force", shared.headers, header.headers)
    if header.only_new then
      local answer_at = last_answer(chat) or 0
      payload.messages = vim
        .iter(ipairs(payload.messages))
        :map(function(index, message)
          return (index > answer_at or message.role == "system") and message or nil
        end)
        :totable()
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

---@param name string
---@return table?
function M.stock_agent(name)
  local ok, adapter = pcall(require, "codecompanion.adapters.acp." .. name)
  return ok and adapter.commands and adapter or nil
end

---CodeCompanion 20 nests an adapter's handlers, and still prefers flat ones.
---@param adapter table
---@return fun(adapter: table, messages: table[], capabilities: table): table[] form_messages
---@return function? on_exit
function M.agent_handlers(adapter)
  local handlers = adapter.handlers
  return handlers.form_messages or require("codecompanion.adapters.acp.helpers").form_messages,
    handlers.on_exit or vim.tbl_get(handlers, "lifecycle", "on_exit")
end

---@return table[]
function M.chats()
  return vim.tbl_map(function(entry)
    return entry.chat
  end, require("codecompanion").buf_get_chat() --[[@as table[] ]])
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

---@param adapter table
---@return table? chat The one that is submitting with this adapter now.
function M.take_sender(adapter)
  local chat = sender
  sender = nil
  return chat and chat.adapter == adapter and chat or nil
end

---Lists what may have to go to an agent, each with the block that `form` makes of it.
---@param chat table
---@param messages table[]
---@param form fun(messages: table[]): table[]
---@return SessionId.Request
---@return table submission
function M.agent_request(chat, messages, form)
  return new_request(chat, { payload = { messages = messages } }):with_blocks(form)
end

---@package
---@param form fun(messages: table[]): table[]
---@return SessionId.Request
---@return table submission
function Request:with_blocks(form)
  local submission = self:flatten()
  for _, item in ipairs(submission.items) do
    local entry = self.entries[item.key]
    -- A file goes as its path, which the agent would take from another directory.
    local changes = { content = entry.text, _meta = { sent = false }, context = { path = item.origins[1] } }
    item.block = form({ vim.tbl_deep_extend("force", entry.message, changes) })[1]
  end
  submission.rule_texts = self:read({}).rules
  return self, submission
end

-- Joining a chat ---------------------------------------------------------------------------------------------

---For Hermes chats, replaces the three places where CodeCompanion loses typed text or attachments.
---@param chat table
---@param link SessionId.Link
local function keep_text_whole(chat, link)
  local parser = require("codecompanion.interactions.chat.parser")
  if not parser.messages_unwrapped then
    parser.messages_unwrapped = parser.messages
    parser.messages = function(any_chat, ...)
      if not (links[any_chat] and links[any_chat].hooks.kind() == "hermes") then
        return parser.messages_unwrapped(any_chat, ...)
      end
      local text = typed_text(any_chat)
      return text and { content = text }
    end
  end

  local context = chat.context
  local add, remove, get_from_chat = context.add, context.remove, context.get_from_chat
  function context.add(self, item)
    local result = add(self, item)
    if
      item
      and item.id
      and link.hooks.kind() == "hermes"
      and not vim.list_contains(listed_ids(chat), item.id)
    then
      link.unseen[item.id] = true
    end
    return result
  end
  function context.remove(self, message)
    return link.hooks.kind() == "hermes" and message or remove(self, message)
  end
  function context.get_from_chat(self)
    if link.hooks.kind() ~= "hermes" then
      return get_from_chat(self)
    end
    return vim.list_extend(listed_ids(chat), vim.tbl_keys(link.unseen))
  end
end

---Every chat is joined, since `ga` can make it ours later.
---@param chat table
---@param hooks SessionId.Hooks
---@param is_new boolean Whether it was made just now, with the rules of the current directory.
function M.join(chat, hooks, is_new)
  local link = { hooks = hooks, facts = setmetatable({}, { __mode = "k" }), unseen = {} }
  links[chat], link.rules = link, { declined = {} }
  note_rules(chat, {})
  if not is_new or last_answer(chat) then
    link.rules.at = 0
  end
  keep_text_whole(chat, link)

  chat:add_callback("on_before_submit", function()
    local known = to_set(chat.messages, to_set(chat.context_items))
    link.before = { text = hooks.kind() and typed_text(chat), row = chat.header_line, known = known }
    return hooks.before_submit()
  end)
  chat:add_callback("on_submitted", function(_, event)
    local opts = chat.adapter.opts
    link.preface, sender = nil, chat
    if hooks.kind() and chat.adapter.type == "http" then
      if opts.request ~= transport then
        opts.own_request, opts.request = opts.request or false, transport
      end
      turns[event.payload] = chat
      M.block_requests(chat.adapter)
    end
  end)
  chat:add_callback("on_completed", function()
    local text = link.put_back or ""
    link.put_back, link.before, link.unseen = nil, nil, {}
    if text ~= "" then
      local bufnr = M.prompt(chat)
      local last = vim.api.nvim_buf_get_lines(bufnr, -2, -1, false)[1]
      markdown.set_lines(bufnr, last == "" and -2 or -1, -1, vim.split(text, "\n", { plain = true }))
    end
  end)
end

return M
