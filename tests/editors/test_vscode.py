"""The extension as a new user meets it. It is one story, since the editor is slow to start."""

import json
import re
import sys
import time
from pathlib import Path

import pytest

from tests.editors.code_server import workbench
from tests.support import agents, daemons
from tests.support.wire import eventually

HOSTILE = "Run $(zap) [this](command:afterword.undo) <img src=x>"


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
        two_agents_at_once(editor, codex, user_home, stored)
        search_a_remark_and_a_lesson(editor, cli, stored)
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
    editor.expect(editor.transcript.locator("strong", has_text="look")).to_be_visible()
    codex.exchange("And then?", HOSTILE)
    editor.expect(editor.transcript.locator("afterword-rating")).to_have_count(2)
    editor.expect(editor.transcript.locator("img")).to_have_count(0)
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
    editor.expect(editor.transcript.get_by_text("太危险 risky")).to_be_visible()

    editor.run("Terminal: Create New Terminal")
    editor.page.locator(".xterm.focus").wait_for()
    editor.page.keyboard.press("Shift+Alt+Equal")
    editor.notice("It replaces 👎")
    assert [each["rating"] for each in stored()] == ["positive"]
    editor.press("It replaces 👎", "Undo")
    editor.notice("again")
    assert [each["note"] for each in stored()] == ["太危险 risky"]
    editor.run("View: Toggle Panel Visibility")


def a_restart(editor, codex, home, stored):
    daemons.end_daemon_of(home)
    codex.exchange("Still there?", "Back again")
    editor.names("up", "Back again")
    thumbs = editor.transcript.locator("afterword-rating")
    editor.expect(thumbs).to_have_count(3)
    thumbs.last.get_by_role("button", name="Good answer").click()
    editor.names("up", "Back again.*Rated 👍")
    assert [entry["answer"] for entry in stored()] == ["Back again", HOSTILE]


def two_agents_at_once(editor, codex, user_home, stored):
    agents.ClaudeCode(user_home, cwd=codex.cwd, started=codex.clock).exchange(
        "Rename it", "Renamed"
    )
    editor.run("Afterword: Attach Agents")
    editor.type("Whose conversations", "")
    editor.names("up", "one of these answers")
    editor.status("up").click()
    editor.expect(editor.box.locator(".monaco-list-row")).to_have_count(2)
    editor.choose("Renamed")
    assert eventually(lambda: stored()[2:] and stored())[0]["agent"] == "claude-code"


def search_a_remark_and_a_lesson(editor, cli, stored):
    editor.run("View: Close All Editors")
    editor.run("Afterword: Search Conversations")
    editor.type("Search conversations", "HERE not", key=None)
    editor.choose("Not here")
    editor.expect(editor.transcript.get_by_text("Not here")).to_be_visible()

    editor.run("Afterword: Leave a Remark")
    editor.type("It stays on this machine", "Slow today")
    editor.notice("The remark is saved")
    assert [(each["note"], Path(each["cwd"]).name) for each in stored("remark")] == [
        ("Slow today", "other")
    ]

    editor.run("Afterword: Manage Lessons")
    editor.choose("Add a lesson for this project")
    editor.type("A lesson for this project", "Ask before deleting.")
    editor.choose("Ask before deleting.")
    editor.choose("Retire")
    editor.expect(editor.box).to_contain_text("retired")
    listed = cli("call", "lesson.list", '{"includeRetired": true}')
    (lesson,) = json.loads(listed.stdout)["lessons"]
    assert [revision["action"] for revision in lesson["history"]] == ["added", "retired"]
    assert Path(lesson["cwd"]).name == "shop"
