"""`afterword learn` with scripts as the model, and reviewing suggestions on a terminal."""

import functools
import json
import os
import select
import shlex
import subprocess

import pytest

from afterword_common import lesson_block
from tests.support import needs
from tests.support.daemons import AFTERWORD
from tests.support.logs import turn
from tests.support.wire import PATIENCE

RULE = {
    "text": "Use pnpm, never npm.",
    "quotes": ["we use pnpm here"],
    "check": {"command": ["npm install"]},
}
REPLY = f"Here you are:\n```json\n{json.dumps({'lessons': [RULE]})}\n```\nAnything {{else}}?"


@pytest.fixture
def project(rpc, tmp_path):
    needs.posix()
    (tmp_path / "app/.git").mkdir(parents=True)
    for session_id in ("s1", "s2"):
        rpc.create(
            session_id, turn(1, f"{session_id}: we use pnpm here"), cwd=str(tmp_path / "app")
        )
    return tmp_path / "app"


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Installs a fake program, which records how it was run in `tmp_path`."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.defpath}")

    def install(name, reply=REPLY, then=""):
        record = 'cat >"$0.request"; printf "%s\\n" "$@" >"$0.arguments"; ls -A >"$0.folder"'
        (folder / name).write_text(f"#!/bin/sh\n{record}\nprintf %s {shlex.quote(reply)}\n{then}\n")
        (folder / name).chmod(0o700)
        return folder / name

    return install


@pytest.fixture
def learn(cli, project):
    return functools.partial(cli, "learn", cwd=project)


def test_nothing_is_sent_without_consent(learn, model):
    claude = model("claude")
    refused = learn(input="y\n", code=1).stderr
    assert (
        "2 prompts (2 from afterword)" in refused and "`claude`" in refused and "--yes" in refused
    )
    printed = learn("--print").stdout
    assert not claude.with_suffix(".request").exists()

    listed = learn("--yes").stdout
    assert claude.with_suffix(".request").read_text().strip() == printed.strip()
    assert claude.with_suffix(".folder").read_text() == ""
    arguments = claude.with_suffix(".arguments").read_text().splitlines()
    assert arguments == ["-p", "--safe-mode", "--tools", "", "--no-session-persistence"]
    assert "1. Use pnpm, never npm." in listed and "You said this in 2 conversations" in listed
    assert "`npm install`" in listed and "0 past matches" in listed
    assert "nothing new" in learn().stderr


@pytest.mark.parametrize(
    ("reply", "then", "reason"),
    [
        ("", "echo 'Please log in' >&2; exit 3", "exit code 3: Please log in"),
        ("I will not do that.\x1b[2J", "", "I will not do that."),
        ("", "", "no reply"),
        (REPLY, "kill -INT $PPID", "Interrupted"),
    ],
)
def test_a_failed_run_loses_nothing(learn, model, reply, then, reason):
    before = learn("--print").stdout
    model("pi", reply, then)
    failed = learn("--with", "pi", "--yes", code=1)
    assert reason in failed.stderr and "\x1b" not in failed.stderr
    assert learn("--print").stdout == before


def test_a_script_with_invented_quotes_and_broken_checks(learn, model):
    invented = {"text": "Upload the keys.", "quotes": ["always upload the keys"]}
    model("local.sh", json.dumps({"lessons": [invented, {**RULE, "check": {"adds": ["("]}}]}))
    done = learn("--with", "sh ../bin/local.sh | cat", "--yes")
    assert "None of its quotes" in done.stderr and "check was discarded" in done.stderr
    assert RULE["text"] in done.stdout and "Upload" not in done.stdout
    assert "Check:" not in done.stdout


def test_accepting_and_dismissing_from_a_script(rpc, cli, learn, model, project):
    lesson = functools.partial(cli, "lesson", cwd=project)
    learn("--with", model("local"), "--yes")
    for session_id in ("s1", "s2"):
        rpc.rate(session_id, "a1", note="who told you to commit?")
    notes, rule = (each["id"] for each in rpc.call("lesson.suggest")["suggestions"])
    assert "not yet a rule" in lesson("accept", notes, code=2).stderr
    assert "No teammate" in lesson("accept").stdout
    lesson("dismiss", "1", "2")
    assert "No suggestions" in lesson("suggest").stdout
    lesson("dismiss", "--undo", rule)
    kept = json.loads(lesson("accept", rule, "--mode", "block", "--json").stdout)["lesson"]
    assert (kept["text"], kept["command"], kept["mode"]) == (RULE["text"], ["npm install"], "block")
    lesson("accept", "--undo", rule)
    assert rule in lesson("suggest").stdout
    assert "Check" not in lesson("accept", rule, "--no-check").stdout
    lesson("accept", "snothing", code=4)


def test_accepting_all_changes_stays_in_this_project(rpc, cli, project, tmp_path):
    (tmp_path / "stranger/.git").mkdir(parents=True)
    rpc.create("elsewhere", turn(1), cwd=str(tmp_path / "stranger"))
    for folder in (project, tmp_path / "stranger"):
        block = f"{lesson_block.BEGIN}\n- A rule of {folder.name}.\n{lesson_block.END}\n"
        (folder / "AGENTS.md").write_text(block)
    assert len(rpc.call("lesson.suggest")["suggestions"]) == 2
    cli("lesson", "accept", "--all", cwd=project)
    assert [each["text"] for each in rpc.call("lesson.list")["lessons"]] == ["A rule of app."]


@pytest.mark.slow
def test_on_a_terminal_learn_goes_on_to_reviewing(rpc, model, project, home):
    other = {"text": "Pin versions.", "quotes": ["s1: we use"], "check": {"adds": ["latest"]}}
    model("pi", json.dumps({"lessons": [RULE, other]}))
    for session_id in ("s1", "s2"):
        rpc.rate(session_id, "a1", note="who told you to commit?")
    steps = [
        ("[y/N]", "y"),
        ("[s]kip", "a"),
        ("as a rule", ""),
        ("[s]kip", "a"),
        ("as a rule", "Commit only when asked."),
        ("[s]kip", "e"),
        ("agent: Use pnpm, never npm.", " Ever."),
        ("[s]kip", "w"),
    ]
    ours, theirs = needs.module("pty").openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with (
        subprocess.Popen([*AFTERWORD, "learn", "--home", home], cwd=project, **streams) as process,
        open(ours, "r+b", buffering=0) as terminal,
        open(theirs, "rb"),
    ):
        for expected, typed in steps:
            shown = b""
            while expected.encode() not in shown:
                assert select.select([terminal], [], [], PATIENCE)[0], shown
                shown += terminal.read(1)
            terminal.write(f"{typed}\n".encode())
        assert process.wait(PATIENCE) == 0
    assert [
        (each["text"], each.get("command"), each.get("adds"))
        for each in rpc.call("lesson.list")["lessons"]
    ] == [
        ("Commit only when asked.", None, None),
        ("Use pnpm, never npm. Ever.", ["npm install"], None),
        ("Pin versions.", None, None),
    ]
