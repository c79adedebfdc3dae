-- Changing a rating, and taking changes back. Neither replaces one that the user has not seen.

local following = require("afterword.following")
local rpc = require("afterword.rpc")
local View = require("afterword.view")

local M = {}

local REFUSALS = {
  ["version-conflict"] = "The rating was changed elsewhere. Look at it, and try again.",
  ["note-too-large"] = "The note is too long.",
  ["target-not-found"] = "That answer is no longer stored.",
  ["session-not-found"] = "That session is no longer stored.",
}

--- This editor's changes, oldest first. An answer without a rating has the item `{}`.
local changes = {}

--- Returns the new item, or nil and the refusal's code.
local function replace(session_id, message_id, seen, value)
  local params = { sessionId = session_id, messageId = message_id, ifVersion = seen.version }
  for _, key in ipairs({ "rating", "note", "category", "better" }) do
    params[key] = value[key]
  end
  local outcome = rpc.call("messageFeedback." .. (value.rating and "put" or "delete"), params)
  following.rated(session_id)
  if not outcome.ok then
    return nil, outcome.error.code
  end
  return value.rating and outcome.value or {}
end

--- Replaces `seen`, the item that the user had before them, with `value`.
function M.change(session_id, message_id, seen, value)
  local new, code = replace(session_id, message_id, seen, value)
  if not new then
    error((REFUSALS[code] or code) .. (value.note and " Not saved: " .. value.note or ""), 0)
  elseif new.version ~= seen.version then
    table.insert(changes, { session = session_id, message = message_id, old = seen, new = new })
  end
  if new.rating ~= seen.rating and (seen.note or seen.category or seen.better) then
    vim.notify("That replaces " .. View.verdict(seen) .. " (:AfterwordUndo brings it back).")
  end
end

function M.undo()
  local last = changes[#changes] or error("There is no change to take back.", 0)
  local restored, code = replace(last.session, last.message, last.new, last.old)
  table.remove(changes)
  if code == "version-conflict" then
    error("That rating has been changed elsewhere since, so it stays.", 0)
  elseif not restored then
    error(REFUSALS[code] or code, 0)
  end
  -- What came back has a new version, which the change before it must now expect.
  for _, earlier in ipairs(changes) do
    if last.old.version and earlier.new.version == last.old.version then
      earlier.new = restored
    end
  end
  vim.notify("It is " .. (restored.rating and View.verdict(restored) or "unrated") .. " again.")
end

return M
