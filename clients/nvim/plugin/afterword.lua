local function command(name, action, options)
  vim.api.nvim_create_user_command(name, function(given)
    require("afterword")[action](vim.trim(given.args), given.bang)
  end, options)
end

local function complete_rating(lead, line)
  local first = line:match("Rate%s+%S*$")
  local words = first and { "up", "down", "clear" } or require("afterword").categories
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words)
end

command("Afterword", "open", { nargs = "?", desc = "Open a session, by default the latest here" })
command("AfterwordList", "list", { desc = "Choose one of this project's sessions, from any agent" })
command("AfterwordSearch", "search", { nargs = "?", desc = "Search all prompts and answers" })
command("AfterwordRate", "rate", {
  nargs = "+",
  complete = complete_rating,
  desc = "Rate the answer at the cursor: up, down or clear, then a category if you like",
})
command("AfterwordNote", "annotate", { nargs = "?", desc = "Set the note of that answer's rating" })
command("AfterwordUndo", "undo", { desc = "Take back the session's last change to a rating" })
command("AfterwordRemark", "remark", { nargs = "?", desc = "Leave a remark on the session" })
command("AfterwordLessons", "lessons", { desc = "List this project's lessons and their results" })
command("AfterwordAddLesson", "add_lesson", {
  nargs = "?",
  bang = true,
  desc = "Add a lesson for this project, or with ! for all projects",
})
