-- One `afterword connect` process, started when it is first needed.

local M = {
  command = { "afterword", "connect" },
  on_notification = function(_, _) end,
  on_disconnect = function() end,
}

local client
local waiting, turns = {}, {}

function M.complain(message)
  vim.notify("Afterword: " .. message, vim.log.levels.ERROR)
end

local function fail_all(message)
  local failed = waiting
  waiting = {}
  for finish in pairs(failed) do
    finish({ message = message })
  end
end

local function start()
  local dispatchers = {
    notification = function(method, params)
      M.on_notification(method, params)
    end,
    on_error = vim.schedule_wrap(function(_, reason)
      fail_all("Neovim cannot read the daemon's reply: " .. tostring(reason))
    end),
    on_exit = vim.schedule_wrap(function()
      client = nil
      fail_all("The daemon went away or cannot start. `afterword sessions` says why.")
      M.on_disconnect()
    end),
  }
  if vim.fn.has("nvim-0.10") == 1 then
    return vim.lsp.rpc.start(M.command, dispatchers)
  end
  return vim.lsp.rpc.start(M.command[1], vim.list_slice(M.command, 2), dispatchers)
end

--- Sends a request and returns its result. Call it inside `run`.
function M.call(method, params)
  if vim.fn.executable(M.command[1]) == 0 then
    error(M.command[1] .. " is not on the PATH. Install it, or set `command` in setup().", 0)
  end
  client = client or start()
  local task = coroutine.running()
  local function finish(failure, result)
    waiting[finish] = nil
    coroutine.resume(task, failure, result)
  end
  waiting[finish] = true
  client.request(method, params, function(failure, result)
    if waiting[finish] then
      finish(failure, result)
    end
  end)
  local failure, result = coroutine.yield()
  if failure then
    error(failure.message, 0)
  end
  return result
end

--- Runs a function that makes calls, without blocking the editor, and shows its error.
function M.run(work, on_failure)
  coroutine.wrap(function()
    local ok, failure = pcall(work)
    if not ok then
      (on_failure or M.complain)(tostring(failure))
    end
  end)()
end

--- Like `run`, but after earlier work has ended, so that a mapping can chain commands.
function M.in_turn(work)
  table.insert(turns, work)
  if #turns == 1 then
    M.run(function()
      while turns[1] do
        local ok, failure = pcall(turns[1])
        table.remove(turns, 1)
        if not ok then
          M.complain(tostring(failure))
        end
      end
    end)
  end
end

--- Returns a callback for `vim.ui`, which runs `use` in turn unless the user cancelled.
function M.on_answer(use)
  return function(answer)
    if answer then
      M.in_turn(function()
        use(answer)
      end)
    end
  end
end

return M
