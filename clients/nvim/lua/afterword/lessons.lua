-- Listing the project's lessons with their results, and adding one with an optional check.

local one_line = require("afterword.view").one_line
local rpc = require("afterword.rpc")

local M = {}

--- The kinds of check. A pattern goes in `field`, and `flag` is a field that must be true too.
local CONDITIONS = {
  { label = "Runs", field = "command", asks = "Command, such as git push --force*" },
  { label = "Adds text", field = "adds", asks = "Regular expression" },
  { label = "Removes text", field = "removes", asks = "Regular expression" },
  { label = "Edits files", field = "path", flag = "edits", asks = "Files, such as dist/**" },
  { label = "Finishes without", field = "finishWith", asks = "Command, such as npm test" },
}
local MODES = {
  { mode = "remind", label = "Remind: stop the call, but let a second try through" },
  { mode = "block", label = "Block: always stop the call" },
  { mode = "watch", label = "Watch: only count the call" },
}

local headings = vim.api.nvim_create_namespace("afterword-lessons")
local buffer

local function counted(count, noun)
  return count .. " " .. noun .. (count == 1 and "" or "s")
end

local function in_sessions(matches)
  return "in " .. matches.sessions .. " of " .. counted(matches.ofSessions, "session")
end

--- Returns the lines under a lesson's text: its scope and check, and then its results.
local function details_of(lesson)
  local terms = { lesson.scope == "global" and "All projects" or "This project" }
  for _, condition in ipairs(CONDITIONS) do
    local patterns = table.concat(lesson[condition.field] or {}, ", ")
    if condition.flag and lesson[condition.flag] then
      table.insert(terms, condition.label .. ": " .. (patterns == "" and "any" or patterns))
    elseif patterns ~= "" then
      table.insert(terms, (condition.flag and "In files" or condition.label) .. ": " .. patterns)
    end
  end
  local results = lesson.results
  table.insert(terms, results and (lesson.mode or "remind") or "not checked")
  local lines = { table.concat(terms, " · ") }
  if results then
    local before, since = results.before, results.since
    local figures = {
      counted(before.calls, "call") .. " before, " .. in_sessions(before),
      since.calls .. " since, " .. in_sessions(since),
      results.stopped .. " stopped",
      results.retried .. " retried",
    }
    table.insert(lines, table.concat(figures, " · "))
  end
  if lesson.before + lesson.since > 0 then
    local before = counted(lesson.before, "thumbs-down")
    table.insert(lines, before .. " before, " .. lesson.since .. " since")
  end
  return lines
end

local function is_open()
  return buffer and vim.api.nvim_buf_is_loaded(buffer)
end

--- Loads the lessons into their buffer, if that is open.
local function refresh()
  local lessons = is_open() and rpc.call("lesson.list", { cwd = vim.b[buffer].afterword_cwd })
  if not (lessons and is_open()) then
    return
  end
  local lines, rows = {}, {}
  for _, lesson in ipairs(lessons.lessons) do
    table.insert(rows, #lines)
    table.insert(lines, one_line(lesson.text))
    for _, detail in ipairs(details_of(lesson)) do
      table.insert(lines, "  " .. one_line(detail))
    end
    table.insert(lines, "")
  end
  lines[1] = lines[1] or "No lessons yet. :AfterwordAddLesson adds one."
  vim.api.nvim_buf_clear_namespace(buffer, headings, 0, -1)
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  vim.bo[buffer].modifiable = false
  for _, row in ipairs(rows) do
    local mark = { end_col = #lines[row + 1], hl_group = "Title" }
    vim.api.nvim_buf_set_extmark(buffer, headings, row, 0, mark)
  end
end

--- Opens the lessons that apply in the current directory. `:edit` loads them again.
function M.list()
  local cwd = vim.fn.getcwd()
  if buffer and vim.api.nvim_buf_is_valid(buffer) then
    vim.api.nvim_buf_delete(buffer, { force = true })
  end
  buffer = vim.api.nvim_create_buf(true, true)
  vim.api.nvim_buf_set_name(buffer, "afterword-lessons://")
  vim.b[buffer].afterword_cwd = cwd
  vim.bo[buffer].modeline = false
  vim.bo[buffer].filetype = "afterword-lessons"
  local function reload()
    rpc.in_turn(refresh)
  end
  vim.api.nvim_create_autocmd("BufReadCmd", { buffer = buffer, callback = reload })
  vim.cmd("sbuffer " .. buffer)
  refresh()
end

local function choose(prompt, choices, use)
  local function label(choice)
    return choice.label
  end
  vim.ui.select(choices, { prompt = prompt, format_item = label }, rpc.on_answer(use))
end

--- Asks for a pattern, replays it on history, and saves it once the user has chosen a mode.
local function ask_for_pattern(lesson, condition, default)
  local function replay(pattern)
    if not pattern:find("%S") then
      return
    end
    local check = { lessonId = lesson.id, [condition.field] = { pattern } }
    if condition.flag then
      check[condition.flag] = true
    end
    local ok, found = pcall(rpc.call, "lesson.try", check)
    if not ok then
      rpc.complain(found)
      return ask_for_pattern(lesson, condition, pattern)
    end
    local matches = "It matches " .. counted(found.total, "past call") .. ", " .. in_sessions(found)
    choose(matches .. ". From now on:", MODES, function(choice)
      check.mode, check.ifVersion = choice.mode, lesson.version
      rpc.call("lesson.edit", check)
      refresh()
      vim.notify("The check is saved.")
    end)
  end
  vim.ui.input({ prompt = condition.asks .. ": ", default = default }, rpc.on_answer(replay))
end

--- Saves a lesson and then offers a check, so that leaving the questions loses nothing.
function M.add(text, everywhere)
  local params = { text = text, scope = everywhere and "global" or "project" }
  params.cwd = not everywhere and vim.fn.getcwd() or nil
  local ok, added = pcall(rpc.call, "lesson.add", params)
  if not ok then
    error(added .. " Not saved: " .. text, 0)
  end
  refresh()
  for _, other in ipairs(added.related or {}) do
    local relation = other.relation == "duplicate" and "repeat" or "contradict"
    vim.notify("It seems to " .. relation .. ": " .. one_line(other.text), vim.log.levels.WARN)
  end
  if added.lesson.results then
    return vim.notify("That lesson exists already, and has a check.")
  end
  local choices = vim.list_extend({ { label = "No check" } }, CONDITIONS)
  choose("The lesson is saved. Catch an agent that:", choices, function(condition)
    if condition.field then
      ask_for_pattern(added.lesson, condition)
    end
  end)
end

return M
