-- The commands, and keeping the open session up to date.

local rpc = require("afterword.rpc")
local View = require("afterword.view")

local M = {
  categories = {
    "task-result",
    "instruction-following",
    "product-interaction",
    "service-stability",
    "resource-cost",
    "security-privacy-permission",
    "other",
  },
}

local RETRY_MS = 1000
local REFUSALS = {
  ["version-conflict"] = "The rating was changed elsewhere. Look at it, and try again.",
  ["note-too-large"] = "The note is too long.",
  ["target-not-found"] = "That answer is no longer stored.",
  ["session-not-found"] = "That session is no longer stored.",
}

local max_messages = 500
local view, following

--- `command`: the program, as a string or a list. `home`: its folder. `max_messages`: how many of
--- a session's last messages to open.
function M.setup(options)
  options = options or {}
  local command = options.command or "afterword"
  rpc.command = vim.list_extend({}, type(command) == "table" and command or { command })
  vim.list_extend(rpc.command, { "connect", options.home and "--home", options.home })
  max_messages = options.max_messages or max_messages
end

local function current()
  if not (view and view:is_open()) then
    error("Open a session first, with :Afterword.", 0)
  end
  return view
end

local function load_ratings(shown)
  local outcome = rpc.call("messageFeedback.list", { sessionId = shown.id })
  if shown:is_open() then
    shown:show_ratings(outcome.ok and outcome.value.items or {})
  end
end

--- Reads well-formed messages rather than events: Neovim's JSON parser refuses lone surrogates.
local function load(shown, summary)
  shown:belong_to(summary or rpc.call("session.get", { sessionId = shown.id }))
  local params = { sessionId = shown.id, order = "desc", wellFormed = true }
  local opening, newest_first = shown.seq < 0, {}
  repeat
    params.limit = opening and max_messages - #newest_first or 10
    local page = rpc.call("session.messages", params)
    vim.list_extend(newest_first, page.messages)
    params.cursor = page.nextCursor
    local oldest = newest_first[#newest_first]
  until not params.cursor or oldest.seq <= shown.seq or opening and #newest_first >= max_messages
  if not shown:is_open() then
    return
  end
  if params.cursor and shown.seq < 0 then
    shown:append("Earlier messages are left out.", "Comment", {})
  end
  for index = #newest_first, 1, -1 do
    shown:add(newest_first[index])
  end
  load_ratings(shown)
end

local function follow()
  if not following then
    rpc.call("session.watch", vim.empty_dict())
    rpc.call("feedback.subscribe", vim.empty_dict())
    following = true
  end
  load(current())
end

function rpc.on_notification(method, params)
  local about = params.sessionId or params.row and params.row.sessionId
  if not (view and view:is_open() and about == view.id) then
    return
  elseif method == "session.changed" and type(params.summary) ~= "table" then
    view:start("This session has been deleted.")
  else
    rpc.run(function()
      (method == "session.changed" and load or load_ratings)(view, params.summary)
    end)
  end
end

function rpc.on_disconnect()
  following = false
  vim.defer_fn(function()
    if view and view:is_open() and not following then
      -- A failure ends the process again, which leads back here.
      rpc.run(follow, function() end)
    end
  end, RETRY_MS)
end

function M.open(session_id)
  rpc.in_turn(function()
    local summary
    if session_id and session_id ~= "" then
      local matches = rpc.call("session.list", { idPrefix = session_id, limit = 2 }).sessions
      summary = matches[1] or error("No session's id starts with " .. session_id .. ".", 0)
      if #matches > 1 then
        local exact, found = pcall(rpc.call, "session.get", { sessionId = session_id })
        summary = exact and found or error("Several ids start with " .. session_id .. ".", 0)
      end
    else
      local here = { cwd = vim.fn.getcwd(), subagents = false, limit = 1 }
      summary = rpc.call("session.list", here).sessions[1]
        or error("There is no session in " .. here.cwd .. ".", 0)
    end
    if view and vim.api.nvim_buf_is_valid(view.buffer) then
      vim.api.nvim_buf_delete(view.buffer, { force = true })
    end
    view = View.new(summary)
    local function reload()
      view:start("")
      rpc.in_turn(follow)
    end
    vim.api.nvim_create_autocmd("BufReadCmd", { buffer = view.buffer, callback = reload })
    vim.cmd("sbuffer " .. view.buffer)
    vim.api.nvim_win_set_cursor(0, { 2, 0 })
    follow()
  end)
end

--- Replaces `seen`, the item that the user had before them, and nothing newer.
local function change(shown, message_id, seen, value)
  local params = { sessionId = shown.id, messageId = message_id, ifVersion = seen.version }
  local method = value.rating and "messageFeedback.put" or "messageFeedback.delete"
  local outcome = rpc.call(method, vim.tbl_extend("error", params, value))
  load_ratings(shown)
  if not outcome.ok then
    local unsaved = value.note and " Not saved: " .. value.note or ""
    error((REFUSALS[outcome.error.code] or outcome.error.code) .. unsaved, 0)
  end
end

function M.rate(words)
  rpc.in_turn(function()
    local verdict, category = words:match("^(%S*)%s*(.*)$")
    local rating = ({ up = "positive", down = "negative" })[verdict]
    if not rating and verdict ~= "clear" then
      error("Say up, down or clear.", 0)
    elseif category ~= "" and not vim.tbl_contains(M.categories, category) then
      error("The categories are " .. table.concat(M.categories, ", ") .. ".", 0)
    end
    local id = current():chosen_answer()
    local seen = view.items[id] or {}
    local kept = seen.rating == rating and seen or {}
    category = category ~= "" and category or kept.category
    local value = { rating = rating, note = kept.note, category = category }
    change(view, id, seen, rating and value or {})
  end)
end

--- Calls `use` with the text, asking for it if none was given.
local function with_text(text, prompt, use)
  if text and text ~= "" then
    return use(text)
  end
  vim.ui.input(prompt, function(answer)
    if answer then
      rpc.in_turn(function()
        use(answer)
      end)
    end
  end)
end

function M.annotate(text)
  rpc.in_turn(function()
    local shown = current()
    local id = shown:chosen_answer()
    local seen = shown.items[id] or error("Rate the answer first, with :AfterwordRate.", 0)
    with_text(text, { prompt = "Note: ", default = seen.note }, function(note)
      note = note:find("%S") and note or nil
      change(shown, id, seen, { rating = seen.rating, category = seen.category, note = note })
    end)
  end)
end

function M.remark(text)
  rpc.in_turn(function()
    local params = { sessionId = current().id }
    with_text(text, { prompt = "Remark: " }, function(remark)
      params.line = "/feedback " .. remark
      local result = rpc.call("command.execute", params).result
      vim.notify(result.text, vim.log.levels[result.kind == "error" and "ERROR" or "INFO"])
    end)
  end)
end

return M
