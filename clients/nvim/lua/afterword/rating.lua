-- Changing a rating, and taking changes back. The daemon decides which reasons stay.

local following = require("afterword.following")
local rpc = require("afterword.rpc")
local View = require("afterword.view")

local M = {}

--- Returns the answer at the cursor, or from another buffer the latest, with the rating it shows.
function M.target()
  local shown = following.current()
  local id = shown:answer_at_cursor()
  if not id then
    local latest = rpc.call("feedback.latestAnswer", { sessionId = shown.id }).answer
    id = latest and latest.messageId or error("The session has no answer yet.", 0)
  end
  return { session = shown.id, message = id, seen = shown.items[id] }
end

--- Returns the params that make a change fail unless the rating is still the one that was seen.
local function params_of(target)
  local version = target.seen and target.seen.version or ""
  return { sessionId = target.session, messageId = target.message, ifVersion = version }
end

local function report_replaced(old)
  if old and (old.note or old.category or old.better) then
    vim.notify("That replaces " .. View.verdict(old) .. " (:AfterwordUndo brings it back).")
  end
end

local function report_warning(change)
  if change.warning then
    vim.notify("Afterword: " .. change.warning, vim.log.levels.WARN)
  end
end

--- Saves `fields`, which are those of `feedback.rate`. An error repeats the unsaved note.
function M.rate(target, fields)
  local params = vim.tbl_extend("error", params_of(target), fields)
  local ok, change = pcall(rpc.call, "feedback.rate", params)
  if not ok then
    error(change .. (fields.note and " Not saved: " .. fields.note or ""), 0)
  end
  following.rated(target.session)
  if change.replaced and change.replaced.rating ~= fields.rating then
    report_replaced(change.replaced)
  end
  report_warning(change)
end

function M.clear(target)
  local outcome = rpc.call("messageFeedback.delete", params_of(target))
  following.rated(target.session)
  if outcome.ok then
    report_replaced(target.seen)
  elseif outcome.error.code == "version-conflict" then
    error("The rating has been changed elsewhere, so it stays.", 0)
  else
    error("That session is no longer stored.", 0)
  end
end

--- Takes back the latest change in the open session, whichever program made it.
function M.undo()
  local change = rpc.call("feedback.undo", { sessionId = following.current().id })
  following.rated(change.sessionId)
  local answer = vim.fn.strcharpart(View.one_line(change.answer or ""), 0, 40)
  local now = change.item and View.verdict(change.item) or "unrated"
  local was = change.replaced and " It was " .. View.verdict(change.replaced) or ""
  vim.notify("“" .. answer .. "” is " .. now .. " again." .. was)
  report_warning(change)
end

return M
