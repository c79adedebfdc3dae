"""The extension as a new user meets it. It is one story, since the editor is slow to start."""

import contextlib
import json
import re
import sys
import time
from pathlib import Path

import pytest

from afterword_common.home import socket_path
from tests.editors.code_server import workbench
from tests.page import sample
from tests.support import agents, daemons
from tests.support.logs import turns
from tests.support.wire import Wire, eventually

HOSTILE = "Run $(zap) [this](command:afterword.undo) <img src=x>"
LESSON = "Use pnpm $(zap) <img src=x>"


@pytest.mark.timeout(600)
def test_from_the_first_run_to_a_lesson(tmp_path, user_home, home, cli):
    workspace = tmp_path / "shop"
    (workspace / ".vscode").mkdir(parents=True)
    planted = workspace / "afterword"
    planted.write_text(f"#!/bin/sh\ntouch {tmp_path}/planted-ran\n")
    planted.chmod(0o755)
    chosen = {"afterword.path": str(planted), "afterword.home": str(workspace / "home")}
    (workspace / ".vscode/settings.json").write_text(json.dumps(chosen))
    now = int(time.time() * 1000)
    codex = agents.Codex(user_home, cwd=workspace, started=now - 600_000)
    codex.exchange("Free some disk", "First **look** at it:\n```sh\ndu -sh .\n```")
    agents.Codex(user_home, cwd=tmp_path / "other", started=now).exchange("Other", "Not here")

    def stored(kind="rating"):
        return json.loads(cli("search", "--kind", kind, "--json").stdout)["entries"]

    with workbench(tmp_path / "editor", workspace) as editor:
        first_run(editor, user_home, cli)
        a_transcript_that_grows(editor, codex)
        a_thumbs_down_and_its_undo(editor, cli, stored)
        a_restart(editor, codex, home, stored)
        claude = agents.ClaudeCode(user_home, cwd=codex.cwd, started=codex.clock)
        two_agents_at_once(editor, claude, stored)
        a_search_and_a_remark(editor, stored)
        with contextlib.closing(Wire.to_socket(socket_path(str(home)))) as rpc:
            a_lesson_from_a_call(editor, claude, rpc)
            a_stopped_call(editor, claude, rpc)
            suggestions(editor, claude, rpc)
    assert not (tmp_path / "planted-ran").exists()
    assert not (workspace / "home").exists()


def first_run(editor, user_home, cli):
    editor.press("program was not found", "How to Install")
    editor.expect(editor.page.locator(".sidebar")).to_contain_text("uv tool install")
    (user_home / ".local/bin").mkdir(parents=True, exist_ok=True)
    (user_home / ".local/bin/afterword").symlink_to(Path(sys.executable).with_name("afterword"))
    editor.page.get_by_role("button", name="Look Again").click()
    editor.notice("Afterword found Codex")
    assert json.loads(cli("call", "daemon.info").stdout)["attached"] == []
    editor.press("Afterword found Codex", "Attach")
    editor.expect(editor.rows).to_have_text([re.compile("Free some disk.*Codex")])


def a_transcript_that_grows(editor, codex):
    editor.rows.first.click()
    editor.expect(editor.tab.locator("strong", has_text="look")).to_be_visible()
    codex.exchange("And then?", HOSTILE)
    editor.expect(editor.tab.locator("afterword-rating")).to_have_count(2)
    editor.expect(editor.tab.locator("img")).to_have_count(0)
    editor.names("down", "Codex.*Free some disk.*Run ")


def a_thumbs_down_and_its_undo(editor, cli, stored):
    editor.status("down").click()
    editor.type("thumbs-down is saved", "é" * 9000)
    editor.expect(editor.box).to_contain_text("Not saved")
    (entry,) = stored()
    cli("rate", "up", "--session", entry["sessionId"], "--note", "meanwhile")
    editor.type("Not saved", "太危险 risky")
    editor.expect(editor.box).to_contain_text(re.compile("changed elsewhere to 👍.*meanwhile"))
    editor.page.keyboard.press("Enter")
    editor.choose("Security")
    editor.expect(
        editor.notice("Saved 👎 for “Run").locator("a[href]", has_text="this")
    ).to_have_count(0)
    (entry,) = stored()
    assert (entry["agent"], entry["answer"]) == ("codex", HOSTILE)
    assert (entry["note"], entry["category"]) == ("太危险 risky", "security-privacy-permission")
    editor.expect(editor.rows.first).to_contain_text("👎")
    editor.expect(editor.tab.get_by_text("太危险 risky")).to_be_visible()

    editor.run("Terminal: Create New Terminal")
    editor.page.locator(".xterm.focus").wait_for()
    editor.page.keyboard.press("Shift+Alt+Equal")
    editor.notice("It replaces 👎")
    assert [each["rating"] for each in stored()] == ["positive"]
    editor.press("It replaces 👎", "Undo")
    editor.notice("again")
    assert [each["note"] for each in stored()] == ["太危险 risky"]
    editor.run("View: Toggle Panel Visibility")

    cli("rate", "down", "--session", entry["sessionId"], "--note", "from the terminal")
    editor.run("Afterword: Undo the Last Rating Change")
    editor.notice("from the terminal")
    assert [each["note"] for each in stored()] == ["太危险 risky"]

    # The notification's Undo takes back the note and the category together.
    editor.status("down").click()
    editor.type("thumbs-down is saved", "second thoughts")
    editor.choose("Other")
    eventually(lambda: stored()[0]["category"] == "other")
    editor.press("It replaces 👎", "Undo")
    eventually(lambda: [each["note"] for each in stored()] == ["太危险 risky"])
    assert stored()[0]["category"] == "security-privacy-permission"


def a_restart(editor, codex, home, stored):
    daemons.end_daemon_of(home)
    codex.exchange("Still there?", "Back again")
    editor.names("up", "Back again")
    thumbs = editor.tab.locator("afterword-rating")
    editor.expect(thumbs).to_have_count(3)
    thumbs.last.get_by_role("button", name="Good answer").click()
    editor.names("up", "Back again.*Rated 👍")
    assert [entry["answer"] for entry in stored()] == ["Back again", HOSTILE]


def two_agents_at_once(editor, claude, stored):
    claude.exchange("Rename it", "Renamed")
    editor.run("Afterword: Attach Agents")
    editor.type("Whose conversations", "")
    editor.names("up", "one of these answers")
    editor.status("up").click()
    editor.expect(editor.box.locator(".monaco-list-row")).to_have_count(2)
    editor.choose("Renamed")
    assert eventually(lambda: stored()[2:] and stored())[0]["agent"] == "claude-code"


def a_search_and_a_remark(editor, stored):
    editor.run("View: Close All Editors")
    editor.run("Afterword: Search Conversations")
    editor.type("Search conversations", "HERE not", key=None)
    editor.choose("Not here")
    editor.expect(editor.tab.get_by_text("Not here")).to_be_visible()

    editor.run("Afterword: Leave a Remark")
    editor.type("It stays on this machine", "Slow today")
    editor.notice("The remark is saved")
    assert [(each["note"], Path(each["cwd"]).name) for each in stored("remark")] == [
        ("Slow today", "other")
    ]


def lessons(rpc):
    return {lesson["text"]: lesson for lesson in rpc.call("lesson.list")["lessons"]}


def a_lesson_from_a_call(editor, claude, rpc):
    editor.run("Notifications: Clear All Notifications")
    claude.ask("Add the date library")
    sample.run_tool(claude, "Bash", command="npm install dayjs")
    editor.names("up", "tool call: Bash")
    editor.rows.filter(has_text="Rename it").click()
    editor.shows("Rename it")
    editor.tab.locator("details.tool summary").click()
    editor.button("Make a lesson from this").click()
    editor.expect(editor.tab.locator("dialog .total")).to_contain_text("1 call")
    editor.tab.get_by_role("textbox", name="Lesson").fill(LESSON)
    editor.button("Add lesson").click()
    editor.expect(editor.tab.locator(".lesson-mark")).to_have_text(f"Matches a lesson {LESSON}")
    lesson = lessons(rpc)[LESSON]
    assert (lesson["command"], Path(lesson["cwd"]).name) == (["npm install"], "shop")


def a_stopped_call(editor, claude, rpc):
    editor.run("Afterword: Manage Lessons")
    editor.shows("Lessons")
    figures = editor.tab.locator(".figure b")
    editor.expect(figures).to_have_text(["1", "0", "0", "0"])
    claude.clock = int(time.time() * 1000)
    assert sample.run_checked(rpc, claude, "Bash", command="npm install left-pad")
    editor.expect(figures).to_have_text(["1", "1", "1", "0"])
    notice = editor.status("stopped")
    editor.expect(notice).to_contain_text("Stopped: Use pnpm $(zap)")
    editor.expect(notice.locator(".codicon-zap")).to_have_count(0)

    # Another workspace's stop leaves the notice as it is.
    elsewhere = agents.ClaudeCode(Path(claude.cwd).parent, cwd=f"{claude.cwd}-2")
    other = rpc.call("lesson.add", text="No listing.", cwd=elsewhere.cwd, command=["ls"])["lesson"]
    assert sample.run_checked(rpc, elsewhere, "Bash", command="ls")
    rpc.call("lesson.retire", lessonId=other["id"])

    opened = editor.tab.locator("details.found[open] summary")
    editor.tab.locator(".figure.before").click()
    editor.tab.locator(".calls .row").click()
    editor.shows("Rename it")
    editor.expect(opened).to_contain_text("npm install dayjs")
    editor.expect(notice).to_contain_text("Use pnpm")
    notice.click()
    editor.expect(opened).to_contain_text("npm install left-pad")
    editor.expect(editor.tab.locator(".lesson-mark.stopped")).to_contain_text(LESSON)
    editor.expect(notice).to_be_hidden()


def suggestions(editor, claude, rpc):
    notes = ["did not run the tests"] * 2 + ["far too verbose summary"] * 2
    rpc.create("rated", turns(4), cwd=str(claude.cwd))
    for number, note in enumerate(notes, 1):
        rpc.rate("rated", f"a{number}", note=note)
    editor.run("Afterword: Manage Lessons")
    editor.shows("Lessons")
    editor.button("Suggestions 2").click()
    tests, verbose = (editor.tab.locator(".suggestion", has_text=note) for note in notes[1:3])
    verbose.get_by_role("button", name="Dismiss").click()
    tests.get_by_role("button", name="Write as a rule").click()
    editor.tab.get_by_role("textbox", name="Lesson").fill("Run the tests.")
    assert list(lessons(rpc)) == [LESSON]
    editor.button("Accept").click()
    editor.expect(editor.button("Suggestions 0")).to_be_visible()
    assert len(lessons(rpc)["Run the tests."]["ratings"]) == 2
    editor.button("In use 2").click()
    editor.tab.locator("article", has_text="pnpm").get_by_role("button", name="Retire").click()
    eventually(lambda: list(lessons(rpc)) == ["Run the tests."])
