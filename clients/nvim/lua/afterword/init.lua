-- The commands. Each runs after the one before it, so that a mapping can chain them.

local finding = require("afterword.finding")
local following = require("afterword.following")
local lessons = require("afterword.lessons")
local rating = require("afterword.rating")
local rpc = require("afterword.rpc")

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

--- `command`: the program, as a string or a list. `home`: its folder. `max_messages`: how many of
--- a session's last messages to open.
function M.setup(options)
  options = options or {}
  local command = options.command or "afterword"
  rpc.command = vim.list_extend({}, type(command) == "table" and command or { command })
  vim.list_extend(rpc.command, { "connect", options.home and "--home", options.home })
  following.max_messages = options.max_messages or following.max_messages
end

--- Calls `use` with the text, asking for it if none was given.
local function with_text(text, prompt, use)
  if text and text ~= "" then
    return use(text)
  end
  vim.ui.input(prompt, rpc.on_answer(use))
end

function M.open(session_id)
  rpc.in_turn(function()
    finding.open(session_id)
  end)
end

function M.list()
  rpc.in_turn(finding.list)
end

function M.search(words)
  rpc.in_turn(function()
    with_text(words, { prompt = "Search conversations: " }, finding.search)
  end)
end

function M.rate(words)
  rpc.in_turn(function()
    local verdict, category = words:match("^(%S*)%s*(.*)$")
    local thumb = ({ up = "positive", down = "negative" })[verdict]
    if not thumb and verdict ~= "clear" then
      error("Say up, down or clear.", 0)
    elseif category ~= "" and not vim.tbl_contains(M.categories, category) then
      error("The categories are " .. table.concat(M.categories, ", ") .. ".", 0)
    end
    local target = rating.target()
    if thumb then
      rating.rate(target, { rating = thumb, category = category ~= "" and category or nil })
    else
      rating.clear(target)
    end
  end)
end

function M.annotate(text)
  rpc.in_turn(function()
    local target = rating.target()
    local seen = target.seen or error("Rate the answer first, with :AfterwordRate.", 0)
    with_text(text, { prompt = "Note: ", default = seen.note }, function(note)
      rating.rate(target, { rating = seen.rating, note = note })
    end)
  end)
end

function M.undo()
  rpc.in_turn(rating.undo)
end

function M.remark(text)
  rpc.in_turn(function()
    local params = { sessionId = following.current().id }
    with_text(text, { prompt = "Remark: " }, function(remark)
      params.line = "/feedback " .. remark
      local result = rpc.call("command.execute", params).result
      vim.notify(result.text, vim.log.levels[result.kind == "error" and "ERROR" or "INFO"])
    end)
  end)
end

function M.lessons()
  rpc.in_turn(lessons.list)
end

--- Adds a lesson for this project, or with `everywhere` for all projects.
function M.add_lesson(text, everywhere)
  rpc.in_turn(function()
    with_text(text, { prompt = "Lesson: " }, function(rule)
      lessons.add(rule, everywhere)
    end)
  end)
end

return M
