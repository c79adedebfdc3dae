"""The plugin in a real headless Neovim."""

import json
import subprocess
import time

import pytest

from tests.page import sample
from tests.support import agents, needs
from tests.support.daemons import AFTERWORD
from tests.support.logs import answer, delta, question, turn
from tests.support.wire import PATIENCE, eventually

# Reads one Lua expression a line from stdin, and writes its value as JSON.
DRIVER = """
said, replies = {}, {}
vim.notify = function(text) table.insert(said, text) end
vim.ui.select = function(choices, options, chosen)
  offered = vim.tbl_map(options.format_item, choices)
  table.insert(said, options.prompt)
  local wanted = table.remove(replies, 1)
  for index, label in ipairs(offered) do
    if wanted and vim.startswith(label, wanted) then return chosen(choices[index]) end
  end
  chosen(not wanted and choices[#choices] or nil)
end
vim.ui.input = function(_, typed) typed(table.remove(replies, 1)) end
function verdicts()
  local found, space = {}, vim.api.nvim_get_namespaces()["afterword-ratings"]
  for _, mark in ipairs(vim.api.nvim_buf_get_extmarks(0, space, 0, -1, { details = true })) do
    table.insert(found, vim.trim(vim.fn.getline(mark[2] + 1)) .. mark[4].virt_lines[1][1][1])
  end
  return table.concat(found, "|")
end
local line = ""
vim.fn.stdioopen({ on_stdin = function(channel, pieces)
  if #pieces == 1 and pieces[1] == "" then return vim.cmd("qall!") end
  line = line .. pieces[1]
  if #pieces == 1 then return end
  local ok, value = pcall(assert(loadstring("return " .. line)))
  line = ""
  vim.fn.chansend(channel, vim.fn.json_encode({ ok, value or false }) .. "\\n")
end })
"""


class Neovim:
    def __init__(self, process):
        self._process = process

    def lua(self, expression):
        print(expression, file=self._process.stdin, flush=True)
        ok, value = json.loads(self._process.stdout.readline())
        assert ok, value
        return value

    def command(self, line):
        self.lua(f"vim.cmd([==[{line}]==])")

    def will_reply(self, *replies):
        """Queue what to type or choose at the next prompts."""
        self.lua(f"vim.list_extend(replies, vim.fn.json_decode([==[{json.dumps(replies)}]==]))")

    def text(self):
        return self.lua("vim.fn.getline(1, '$')")

    def shows(self, verdicts):
        eventually(lambda: self.lua("verdicts()") == verdicts)

    def says(self, words):
        eventually(lambda: words in self.lua("table.concat(said, '\\n')"))


@pytest.fixture
def nvim(home, tmp_path, monkeypatch):
    for kind in ("CACHE", "DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / "xdg"))
    program = ", ".join(f"[[{word}]]" for word in AFTERWORD)
    setup = f"require('afterword').setup({{ command = {{ {program} }}, home = [[{home}]] }})"
    (tmp_path / "driver.lua").write_text(setup + DRIVER)
    plugin = f"set runtimepath+={needs.ROOT / 'clients/nvim'}"
    command = [needs.program("nvim"), "--headless", "--clean", "--cmd", plugin, "-S", "driver.lua"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        try:
            yield Neovim(process)
            process.stdin.close()
            process.wait(PATIENCE)
        finally:
            process.kill()


@pytest.fixture
def opened(rpc, nvim, tmp_path):
    rpc.create("older", turn(1, "old"), cwd=str(tmp_path))
    rpc.create("s", [*turn(1), *turn(2, answered="第一行\r\nanswer 2")], cwd=str(tmp_path))
    rpc.create("elsewhere", turn(1, "other"), cwd="/elsewhere")
    rpc.rate("s", "a1", "positive")
    nvim.command("Afterword")
    eventually(lambda: "  answer 2" in nvim.text())
    nvim.shows("answer 1  👍")
    return nvim


def test_the_projects_latest_session_opens_and_is_rated(opened, rpc):
    nvim = opened
    assert nvim.text()[:7] == ["question 1", "", "User", "  question 1", "", "m1", "  answer 1"]
    nvim.command("AfterwordRate down task-result")
    nvim.shows("answer 1  👍|answer 2  👎 [task-result]")
    nvim.command('AfterwordNote 不对 "a|b" %s')
    nvim.shows('answer 1  👍|answer 2  👎 [task-result] 不对 "a|b" %s')
    assert rpc.ratings("s")[1]["note"] == '不对 "a|b" %s'
    nvim.command("call search('answer 1')")
    nvim.command("AfterwordRate clear")
    eventually(lambda: [item["messageId"] for item in rpc.ratings("s")] == ["a2"])
    nvim.command("AfterwordRemark too slow")
    nvim.says("Session sharing is not configured.")
    assert [entry["note"] for entry in rpc.search(kind="remark")] == ["too slow"]


def test_changes_from_elsewhere_show_even_after_a_restart(opened, daemon):
    daemon.rpc.rate("s", "a1", note="two\nlines \x1b[31m")
    opened.shows("answer 1  👎 two lines [31m")
    daemon.rpc.append("s", [delta("\ud83d"), *(answer(f"more {n}", f"m{n}") for n in range(25))])
    eventually(lambda: opened.text()[-2] == "  more 24")
    assert sum(line.startswith("  more") for line in opened.text()) == 25
    daemon.kill()
    rpc = eventually(daemon.try_connect)
    rpc.rate("s", "m24", "positive")
    opened.shows("answer 1  👎 two lines [31m|more 24  👍")


def test_the_buffer_survives_a_split_emoji_an_edit_and_a_reused_id(opened, rpc):
    rpc.append("s", turn(3, answered="cut \ud83d"))
    eventually(lambda: "  cut \ufffd" in opened.text())
    whole = opened.text()
    opened.command("edit")
    eventually(lambda: opened.text() == whole)
    rpc.call("session.delete", sessionId="s")
    eventually(lambda: opened.text() == ["This session has been deleted.", ""])
    rpc.create("s", turn(1, answered="anew"))
    eventually(lambda: "  anew" in opened.text())


def test_mistakes_are_explained(nvim, rpc, tmp_path):
    nvim.command("AfterwordRate up")
    nvim.says("Open a session first")
    nvim.command("Afterword")
    nvim.says("There is no session in")
    rpc.create("long-id", turn(1), cwd="/elsewhere")
    rpc.create("low", cwd="/elsewhere")
    nvim.command("Afterword lo")
    nvim.says("Several ids start with lo.")
    nvim.command("Afterword lon")
    eventually(lambda: "  answer 1" in nvim.text())
    nvim.command("AfterwordRate sideways")
    nvim.says("Say up, down or clear")
    nvim.command("AfterwordNote early")
    nvim.says("Rate the answer first")
    nvim.command("AfterwordRate up")
    nvim.shows("answer 1  👍")
    nvim.command("AfterwordNote " + "x" * 3000 + "é" * 3000)
    nvim.says("Shorten it. Not saved: xxx")
    nvim.command("normal gg")
    nvim.command("AfterwordRate up")
    nvim.says("Put the cursor on an answer")


def test_changes_are_taken_back_one_by_one_whoever_made_them(opened, rpc):
    nvim = opened
    rpc.rate("s", "a2", note="wrong", better="4")
    nvim.shows("answer 1  👍|answer 2  👎 wrong")
    nvim.command("AfterwordNote very wrong")
    nvim.command("AfterwordRate up")
    nvim.says("That replaces 👎 very wrong")
    nvim.command("AfterwordRate clear")
    nvim.shows("answer 1  👍")
    for verdict in ("👍", "👎 very wrong", "👎 wrong"):
        nvim.command("AfterwordUndo")
        nvim.shows(f"answer 1  👍|answer 2  {verdict}")
    assert rpc.ratings("s")[1]["better"] == "4"
    rpc.rate("older", "a1", note="in another session")
    for verdicts in ("answer 1  👍", ""):
        nvim.command("AfterwordUndo")
        nvim.shows(verdicts)
    nvim.says("“answer 1” is unrated again. It was 👍")
    nvim.command("AfterwordUndo")
    nvim.says("There is no change to take back.")
    assert len(rpc.ratings("older")) == 1


def test_going_back_to_a_thumb_restores_its_reasons(opened):
    for line in ("Rate down other", "Note wrong", "Rate down", "Rate up"):
        opened.command(f"Afterword{line}")
    opened.shows("answer 1  👍|answer 2  👍")
    opened.command("AfterwordRate down")
    opened.shows("answer 1  👍|answer 2  👎 [other] wrong")


def test_from_another_buffer_an_interrupted_turn_is_rated(opened, rpc):
    assert rpc.call("feedback.latestAnswer", sessionId="s")["answer"]["messageId"] == "a2"
    call = answer([sample.call("c", "bash", command="ls")], "interrupted")
    rpc.append("s", sample.turn_of(3, question("List them", "q3"), call))
    opened.command("new")
    opened.command("AfterwordRate down")
    opened.command("AfterwordNote not that")
    eventually(lambda: rpc.ratings("s")[-1].get("note") == "not that")
    assert [item["messageId"] for item in rpc.ratings("s")] == ["a1", "interrupted"]
    rpc.create("empty")
    assert rpc.call("feedback.latestAnswer", sessionId="empty") == {}


def test_a_lesson_is_added_with_a_check_and_listed_with_its_results(nvim, rpc, user_home, tmp_path):
    claude = agents.ClaudeCode(user_home, cwd=str(tmp_path))
    claude.ask("Add the date library")
    sample.run_tool(claude, "Bash", command="npm install dayjs")
    rpc.call("daemon.attach", path=str(claude.folder))
    rpc.call("lesson.add", text="Not for this project.", cwd="/elsewhere")
    nvim.command("AfterwordLessons")
    eventually(lambda: nvim.text() == ["No lessons yet. :AfterwordAddLesson adds one."])
    nvim.will_reply("Runs", "npm install", "Block")
    nvim.command("AfterwordAddLesson Use pnpm.")
    nvim.says("It matches 1 past call, in 1 of 1 session.")
    nvim.says("The check is saved.")
    claude.clock = int(time.time() * 1000)
    assert sample.run_checked(rpc, claude, "Bash", command="npm install left-pad")
    eventually(lambda: rpc.call("lesson.list")["lessons"][1]["results"]["stopped"])
    nvim.command("edit")
    figures = (
        "1 call before, in 1 of 1 session · 1 since, in 1 of 1 session · 1 stopped · 0 retried"
    )
    listed = ["Use pnpm.", "  This project · Runs: npm install · block", f"  {figures}", ""]
    eventually(lambda: nvim.text() == listed)


def test_a_lessons_text_stays_text_and_outlives_a_bad_check(nvim, rpc):
    text = '别用 "a|b" %s <CR> --command x \\n vim: set tw=7:'
    nvim.will_reply("Adds text", "(")
    nvim.command(f"AfterwordAddLesson! {text}")
    nvim.says("Afterword: ")
    nvim.command("AfterwordLessons")
    eventually(lambda: nvim.text() == [text, "  All projects · not checked", ""])
    nvim.will_reply("Leave dist alone.", "Edits files", "dist/**", "Remind")
    nvim.command("AfterwordAddLesson")
    eventually(lambda: "  This project · Edits files: dist/** · remind" in nvim.text())
    nvim.command("AfterwordAddLesson " + "long " * 200)
    nvim.says("Not saved: long long")
    stored = rpc.call("lesson.list")["lessons"]
    assert [lesson["text"] for lesson in stored] == [text, "Leave dist alone."]


def test_another_agents_conversation_is_followed_through_a_rewind(nvim, rpc, user_home, tmp_path):
    codex = agents.Codex(user_home, cwd=tmp_path).exchange("one", "first")
    rpc.call("daemon.attach", path=str(codex.folder))
    rpc.create("newer", turn(1), cwd=str(tmp_path))
    nvim.command("AfterwordList")
    eventually(lambda: "  first" in nvim.text())
    assert [row[17:] for row in nvim.lua("offered")] == ["afterword: question 1", "codex: one"]
    nvim.command("AfterwordRate down")
    nvim.shows("first  👎")
    codex.exchange("two", "second")
    eventually(lambda: "  second" in nvim.text())
    codex.rewind()
    codex.exchange("two again", "better")
    eventually(lambda: "  better" in nvim.text())
    assert [row.strip() for row in nvim.text() if row.startswith(" ")] == [
        *("one", "first", "two again", "better")
    ]
    nvim.shows("first  👎")


def test_search_opens_at_the_hit_however_far_back(nvim, rpc):
    later = [answer(f"filler {n}", f"m{n}") for n in range(520)]
    rpc.create("s", [*turn(1, answered="先备份, then the migration"), *later], cwd="/elsewhere")
    nvim.command("AfterwordSearch nothing-like-it")
    nvim.says("No prompt or answer has nothing-like-it.")
    nvim.command("AfterwordSearch migration 备份")
    eventually(lambda: nvim.lua("vim.fn.getline(vim.fn.line('.') + 1)").endswith("the migration"))
    assert "先备份" in nvim.lua("offered")[0]
