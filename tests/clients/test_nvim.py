"""The plugin in a real headless Neovim."""

import json
import subprocess

import pytest

from tests.support import agents, needs
from tests.support.daemons import AFTERWORD
from tests.support.logs import answer, delta, turn
from tests.support.wire import PATIENCE, eventually

# Reads one Lua expression a line from stdin, and writes its value as JSON.
DRIVER = """
said = {}
vim.notify = function(text) table.insert(said, text) end
vim.ui.select = function(choices, options, chosen)
  offered = vim.tbl_map(options.format_item, choices)
  chosen(choices[#choices])
end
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
    nvim.says("The note is too long. Not saved: xxx")
    nvim.command("normal gg")
    nvim.command("AfterwordRate up")
    nvim.says("Put the cursor on an answer")


def test_changes_are_taken_back_one_by_one_unless_changed_elsewhere(opened, rpc):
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
    nvim.command("AfterwordUndo")
    nvim.says("There is no change to take back.")
    nvim.command("AfterwordRate up")
    nvim.shows("answer 1  👍|answer 2  👍")
    rpc.rate("s", "a2", note="theirs")
    nvim.command("AfterwordUndo")
    nvim.says("changed elsewhere since, so it stays")
    nvim.shows("answer 1  👍|answer 2  👎 theirs")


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
