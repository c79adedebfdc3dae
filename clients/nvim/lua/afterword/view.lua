-- A transcript in a buffer. Ratings are virtual lines, so a change never moves the text.

local View = {}
View.__index = View

local headings = vim.api.nvim_create_namespace("afterword-headings")
local verdicts = vim.api.nvim_create_namespace("afterword-ratings")

local function one_line(text)
  return (text:gsub("[%c%s]+", " "))
end

View.one_line = one_line

function View.verdict(item)
  return (item.rating == "positive" and "👍" or "👎")
    .. (item.category and " [" .. item.category .. "]" or "")
    .. (item.note and " " .. one_line(item.note) or "")
end

local function field(value, key)
  return type(value) == "table" and value[key] ~= vim.NIL and value[key] or nil
end

local function lines_of(message)
  local lines = {}
  for _, block in ipairs(type(message.content) == "table" and message.content or {}) do
    if field(block, "type") == "text" and type(block.text) == "string" then
      vim.list_extend(lines, vim.split(block.text, "\r?\n"))
    elseif field(block, "type") == "tool-call" then
      table.insert(lines, "(calls " .. one_line(tostring(block.name)) .. ")")
    end
  end
  return lines
end

function View.new(summary)
  local buffer = vim.api.nvim_create_buf(true, true)
  local view = setmetatable({ buffer = buffer, id = summary.header.id }, View)
  vim.api.nvim_buf_set_name(buffer, "afterword://" .. one_line(view.id))
  vim.bo[buffer].modeline = false
  vim.bo[buffer].filetype = "afterword"
  view:belong_to(summary)
  return view
end

--- Leaves only a first line.
function View:start(title)
  self.log, self.last, self.rows, self.answers, self.items = nil, nil, {}, {}, {}
  vim.api.nvim_buf_clear_namespace(self.buffer, -1, 0, -1)
  vim.bo[self.buffer].modifiable = true
  vim.api.nvim_buf_set_lines(self.buffer, 0, -1, false, { one_line(title), "" })
  vim.bo[self.buffer].modifiable = false
end

--- Starts again if what is shown is not of this session, as when its id has been used again,
--- or if an upgrade has renumbered the events.
function View:belong_to(summary)
  local log = { summary.header.createdAt, summary.header.version }
  self.attached = summary.readOnly and not summary.kept
  if not vim.deep_equal(self.log, log) and self:is_open() then
    self:start(summary.title or self.id)
    self.log = log
    for _, window in ipairs(vim.fn.win_findbuf(self.buffer)) do
      vim.api.nvim_win_set_cursor(window, { 2, 0 })
    end
  end
end

--- Whether the last message shown is among `entries`, as it was.
function View:is_continued_by(entries)
  for _, entry in ipairs(entries) do
    if vim.deep_equal(entry, self.last) then
      return true
    end
  end
  return not self.last
end

--- Empties the transcript, and returns the row of each window that was not following its end.
function View:restart()
  local log, place = self.log, {}
  local windows = vim.fn.win_findbuf(self.buffer)
  for _, window in ipairs(windows) do
    local row = vim.api.nvim_win_get_cursor(window)[1]
    place[window] = row < vim.api.nvim_buf_line_count(self.buffer) and row or nil
  end
  self:start(vim.api.nvim_buf_get_lines(self.buffer, 0, 1, false)[1])
  self.log = log
  for _, window in ipairs(windows) do
    vim.api.nvim_win_set_cursor(window, { 2, 0 })
  end
  return place
end

function View.return_to(place)
  for window, row in pairs(place) do
    -- The window may have been closed, or the row taken back.
    pcall(vim.api.nvim_win_set_cursor, window, { row, 0 })
  end
end

function View:is_open()
  return vim.api.nvim_buf_is_loaded(self.buffer)
end

--- Adds lines under a heading. Windows whose cursor is at the end stay at the end.
function View:append(heading, highlight, lines)
  local first = vim.api.nvim_buf_line_count(self.buffer)
  local block = { heading }
  for _, line in ipairs(lines) do
    table.insert(block, "  " .. line)
  end
  table.insert(block, "")
  vim.bo[self.buffer].modifiable = true
  vim.api.nvim_buf_set_lines(self.buffer, -1, -1, false, block)
  vim.bo[self.buffer].modifiable = false
  local mark = { end_col = #heading, hl_group = highlight }
  vim.api.nvim_buf_set_extmark(self.buffer, headings, first, 0, mark)
  for _, window in ipairs(vim.fn.win_findbuf(self.buffer)) do
    if vim.api.nvim_win_get_cursor(window)[1] == first then
      vim.api.nvim_win_set_cursor(window, { first + #block, 0 })
    end
  end
  return first + 1, first + #block
end

--- Shows what people and the model said. Tool results and injected context are left out.
function View:add(entry)
  local message = entry.message
  if self.last and entry.seq <= self.last.seq then
    return
  end
  self.last = entry
  local kind = field(message.source, "kind")
  local lines = lines_of(message)
  if kind == "user" then
    self.rows[entry.seq] = self:append("User", "Title", lines)
  elseif message.role == "assistant" then
    local model = one_line(tostring(field(message.source, "model") or "unknown"))
    local heading = model == "unknown" and "Assistant" or model
    local first, last = self:append(heading, "Statement", lines)
    self.rows[entry.seq] = first
    table.insert(self.answers, { id = message.id, first = first, last = last })
  end
end

function View:show_ratings(items)
  self.items = {}
  for _, item in ipairs(items) do
    self.items[item.messageId] = item
  end
  vim.api.nvim_buf_clear_namespace(self.buffer, verdicts, 0, -1)
  for _, answer in ipairs(self.answers) do
    local item = self.items[answer.id]
    if item then
      local highlight = item.rating == "positive" and "DiagnosticInfo" or "DiagnosticError"
      local line = { { "  " .. View.verdict(item), highlight } }
      local mark = { virt_lines = { line } }
      vim.api.nvim_buf_set_extmark(self.buffer, verdicts, answer.last - 2, 0, mark)
    end
  end
end

--- Returns the id of the answer at the cursor, or nil if the cursor is in another buffer.
function View:answer_at_cursor()
  if vim.api.nvim_get_current_buf() ~= self.buffer then
    return nil
  end
  local row = vim.fn.line(".")
  for _, answer in ipairs(self.answers) do
    if answer.first <= row and row <= answer.last then
      return answer.id
    end
  end
  error("Put the cursor on an answer.", 0)
end

return View
