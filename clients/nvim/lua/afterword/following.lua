-- The one open session, and keeping its buffer up to date through any change or restart.

local rpc = require("afterword.rpc")
local View = require("afterword.view")

local M = { max_messages = 500 }

local RETRY_MS = 1000

local view, subscribed

function M.current()
  if not (view and view:is_open()) then
    error("Open a session first, with :Afterword.", 0)
  end
  return view
end

local function load_ratings(shown)
  local params, items = { sessionId = shown.id }, {}
  repeat
    local value = rpc.call("messageFeedback.list", params).value or { items = {} }
    vim.list_extend(items, value.items)
    params.cursor = value.nextCursor
  until not params.cursor
  if shown:is_open() then
    shown:show_ratings(items)
  end
end

--- Shows the ratings afresh, if this is the open session.
function M.rated(session_id)
  if view and view.id == session_id then
    load_ratings(view)
  end
end

--- The messages back to the last one shown, or enough to open with; and whether there are more.
--- They are well-formed messages rather than events: Neovim's JSON parser refuses lone surrogates.
local function newest_messages(shown)
  local params, found = { sessionId = shown.id, order = "desc", wellFormed = true }, {}
  local wanted = shown.last and 0 or M.max_messages
  local back_to = shown.last and shown.last.seq or shown.opened_at or math.huge
  repeat
    params.limit = #found < wanted and wanted - #found or shown.last and 10 or 200
    local page = rpc.call("session.messages", params)
    vim.list_extend(found, page.messages)
    params.cursor = page.nextCursor
  until not params.cursor or #found >= wanted and found[#found].seq <= back_to
  return found, params.cursor ~= nil
end

local function load_once(shown, summary)
  shown:belong_to(summary or rpc.call("session.get", { sessionId = shown.id }))
  local found, has_earlier = newest_messages(shown)
  local place
  -- An agent may add to an answer that is shown, or take turns back.
  if shown:is_open() and not shown:is_continued_by(found) then
    place = shown:restart()
    found, has_earlier = newest_messages(shown)
  end
  if not shown:is_open() then
    return
  end
  if has_earlier and not shown.last then
    shown:append("Earlier messages are left out.", "Comment", {})
  end
  for index = #found, 1, -1 do
    shown:add(found[index])
  end
  View.return_to(place or {})
  load_ratings(shown)
end

--- One load at a time. Changes that come meanwhile are covered by one more.
local function load(shown, summary)
  if shown.loading then
    shown.stale = true
    return
  end
  shown.loading = true
  local ok, failure = pcall(load_once, shown, summary)
  shown.loading = false
  if shown.stale then
    shown.stale = false
    load(shown)
  elseif not ok then
    error(failure, 0)
  end
end

local function follow()
  if not subscribed then
    rpc.call("session.watch", vim.empty_dict())
    rpc.call("feedback.subscribe", vim.empty_dict())
    subscribed = true
  end
  load(M.current())
end

--- Replaces the open session. With `seq`, the cursor goes to that message.
function M.show(summary, seq)
  if view and vim.api.nvim_buf_is_valid(view.buffer) then
    vim.api.nvim_buf_delete(view.buffer, { force = true })
  end
  view = View.new(summary)
  view.opened_at = seq
  local function reload()
    view:start("")
    rpc.in_turn(follow)
  end
  vim.api.nvim_create_autocmd("BufReadCmd", { buffer = view.buffer, callback = reload })
  vim.cmd("sbuffer " .. view.buffer)
  vim.api.nvim_win_set_cursor(0, { 2, 0 })
  follow()
  if seq and view.rows[seq] then
    View.return_to({ [vim.fn.bufwinid(view.buffer)] = view.rows[seq] })
  end
end

function rpc.on_notification(method, params)
  local about = params.sessionId or params.row and params.row.sessionId
  if not (view and view:is_open() and about == view.id) then
    return
  elseif method == "session.changed" and type(params.summary) ~= "table" then
    view:start("This session has been " .. (view.attached and "detached or " or "") .. "deleted.")
  else
    rpc.run(function()
      (method == "session.changed" and load or load_ratings)(view, params.summary)
    end)
  end
end

function rpc.on_disconnect()
  subscribed = false
  vim.defer_fn(function()
    if view and view:is_open() and not subscribed then
      -- A failure ends the process again, which leads back here.
      rpc.run(follow, function() end)
    end
  end, RETRY_MS)
end

return M
