-- Which session to open: by its id, the latest here, from a list, or by what was said in it.

local following = require("afterword.following")
local rpc = require("afterword.rpc")
local one_line = require("afterword.view").one_line

local M = {}

local LISTED = 100

local function sessions_here(limit)
  local here = { cwd = vim.fn.getcwd(), subagents = false, limit = limit }
  local sessions = rpc.call("session.list", here).sessions
  if not sessions[1] then
    local advice = ". `afterword attach` reads your agents' conversations."
    error("There is no session in " .. here.cwd .. advice, 0)
  end
  return sessions
end

local function named(prefix)
  local matches = rpc.call("session.list", { idPrefix = prefix, limit = 2 }).sessions
  if #matches < 2 then
    return matches[1] or error("No session's id starts with " .. prefix .. ".", 0)
  end
  local exact, found = pcall(rpc.call, "session.get", { sessionId = prefix })
  return exact and found or error("Several ids start with " .. prefix .. ".", 0)
end

--- Each choice is `{ id, seq, time, agent, text }`.
local function pick(prompt, choices)
  local function label(choice)
    local day = os.date("%Y-%m-%d %H:%M", math.floor(choice.time / 1000))
    return one_line(day .. " " .. (choice.agent or "afterword") .. ": " .. choice.text)
  end
  local function open(choice)
    following.show(rpc.call("session.get", { sessionId = choice.id }), choice.seq)
  end
  vim.ui.select(choices, { prompt = prompt, format_item = label }, rpc.on_answer(open))
end

function M.open(prefix)
  following.show(prefix and prefix ~= "" and named(prefix) or sessions_here(1)[1])
end

function M.list()
  local function choice(summary)
    local id = summary.header.id
    return { id = id, time = summary.updatedAt, agent = summary.agent, text = summary.title or id }
  end
  pick("Sessions here:", vim.tbl_map(choice, sessions_here(LISTED)))
end

function M.search(query)
  local found = rpc.call("session.search", { query = query, limit = LISTED })
  if found.total == 0 then
    error("No prompt or answer has " .. query .. ".", 0)
  end
  local function choice(hit)
    local text = hit.snippet
    return { id = hit.sessionId, seq = hit.seq, time = hit.time, agent = hit.agent, text = text }
  end
  local part = found.total > #found.hits and #found.hits .. " of " or ""
  pick(part .. found.total .. " found:", vim.tbl_map(choice, found.hits))
end

return M
