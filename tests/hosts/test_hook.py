"""What the hook gives the model with an ordinary prompt."""

import json
import signal
import subprocess
import sys

import pytest

from afterword_cli.hosts.files import Launcher
from tests.support.daemons import is_owned, write_config
from tests.support.logs import PROJECT, turn, turns

PROMPT = {"session_id": "s", "cwd": PROJECT, "prompt": "next"}


@pytest.fixture
def rated(rpc):
    rpc.create("s", turn(1), cwd=PROJECT)
    rpc.rate("s", "a1", note="太长了")
    return rpc


def context(output):
    return output["hookSpecificOutput"]["additionalContext"] if output else ""


def test_the_hook_gives_a_digest_once(hook, rated):
    text = rated.call("feedback.digest", sessionId="s")["text"]
    added = {"hookEventName": "UserPromptSubmit", "additionalContext": text}
    assert hook(**PROMPT) == {"hookSpecificOutput": added}
    assert hook(**PROMPT) == {}


@pytest.mark.parametrize("flags", [[], ["--host", "gemini"], ["--host=gemini"]])
def test_gemini_is_answered_under_its_own_event(hook, rated, flags):
    output = hook(*flags, **PROMPT, hook_event_name="BeforeAgent")
    assert output["hookSpecificOutput"]["hookEventName"] == "BeforeAgent"


def test_a_conversation_that_is_not_stored_needs_the_project_scope(hook, rated):
    foreign = PROMPT | {"session_id": "theirs"}
    assert hook(**foreign) == {}
    assert "太长了" in context(hook("--scope", "project", **foreign))
    assert hook("--scope", "project", **foreign) == {}


def test_the_project_is_the_checkout_and_never_the_users_home(hook, rpc, app, user_home):
    (user_home / ".git").mkdir()
    for name, cwd in {"app": app, "app-2": user_home / "app-2", "loose": user_home}.items():
        rpc.create(name, turn(1), cwd=str(cwd))
        rpc.rate(name, "a1", note=f"about {name}.")

    def notes(session_id, cwd):
        text = context(hook("--scope", "project", session_id=session_id, cwd=str(cwd)))
        return [name for name in ("app", "app-2", "loose") if f"about {name}." in text]

    assert notes("new", app / "src") == ["app"]
    assert notes("newer", user_home / "app-2") == ["app-2"]
    assert [notes("newest", cwd) for cwd in (user_home, user_home.parent, "/")] == [[], [], []]
    assert notes("loose", user_home) == ["loose"]


def test_a_conversation_that_has_moved_on_is_still_told_its_own_rating(hook, rated, app):
    assert "太长了" in context(hook("--scope", "project", **PROMPT | {"cwd": str(app)}))


def test_what_a_host_would_cut_comes_next_turn(hook, home, start):
    write_config(home, "[digest]\nmax_total_chars = 20000\nmax_chars_per_item = 8000")
    rpc = start().rpc
    rpc.create("s", turns(2), cwd=PROJECT)
    notes = {"a1": "x" * 6000, "a2": "y" * 6000}
    for message_id, note in notes.items():
        rpc.rate("s", message_id, note=note)
    first, second = context(hook(**PROMPT)), context(hook(**PROMPT))
    assert max(len(first), len(second)) <= 10_000
    assert notes["a2"] in first and notes["a1"] in second


@pytest.mark.parametrize("aside", [{"agent_id": "child"}, {"transcript_path": None}])
def test_a_subagent_or_a_request_for_a_title_leaves_the_digest_to_the_conversation(
    hook, rated, aside
):
    hook("--scope", "project", **PROMPT, **aside)
    assert "太长了" in context(hook("--scope", "project", **PROMPT))
    assert hook("--scope", "project", **PROMPT) == {}


def test_behind_a_proxy_that_adds_the_digest_the_hook_does_not(hook, rated, monkeypatch):
    monkeypatch.setenv("AFTERWORD_PROXY", "1")
    assert hook(**PROMPT) == {}
    assert rated.call("feedback.digest", sessionId="s")["text"]


def test_each_conversation_gets_its_projects_lessons_once(hook, rpc, app, user_home):
    rpc.call("lesson.add", text="Run the tests first.", cwd=str(app))
    rpc.call("lesson.add", text="Answer briefly.", scope="global")
    for session_id in ("one", "two"):
        text = context(hook(session_id=session_id, cwd=str(app / "src")))
        assert "Run the tests first." in text and "Answer briefly." in text
        assert hook(session_id=session_id, cwd=str(app)) == {}
    text = context(hook("--scope", "project", session_id="three", cwd=str(user_home)))
    assert "Answer briefly." in text and "tests" not in text


@pytest.mark.parametrize(
    "junk", [b"", b"[]", b"{", b"\xff\xfe\0", b'{"session_id": 5}', b"null", b'{"prompt": [1]}']
)
def test_junk_input_blocks_no_prompt(cli, rated, junk):
    assert cli("hook", "--rate", input=junk, encoding=None).stdout == b""


def test_bad_flags_or_a_missing_home_block_no_prompt(hook, home):
    for flags in ([], ["--scope", "galaxy"], ["--what"], ["--scope"], ["--host", "codex"]):
        assert hook(*flags, **PROMPT) == {}
    assert not home.exists()


def test_a_frozen_daemon_blocks_no_prompt_and_the_digest_is_not_lost(
    hook, rated, daemon, monkeypatch
):
    monkeypatch.delenv("AFTERWORD_HOOK_SECONDS")
    daemon.process.send_signal(signal.SIGSTOP)
    assert hook(**PROMPT) == {}
    daemon.process.send_signal(signal.SIGCONT)
    assert rated.call("feedback.digest", sessionId="s")["text"]


def test_the_hook_starts_a_daemon_that_has_left(hook, rated, daemon):
    daemon.stop()
    assert "太长了" in context(hook(**PROMPT))
    assert is_owned(daemon.home)


def test_the_installed_hook_imports_nothing_slow(rated, home):
    def imported(*command):
        timed = [command[0], "-X", "importtime", *command[1:]]
        done = subprocess.run(timed, input=json.dumps(PROMPT), capture_output=True, text=True)
        return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    printed, modules = imported(*Launcher.installed(str(home)).hook("claude"))
    assert context(json.loads(printed))
    ours = modules - imported(sys.executable, "-c", "pass")[1]
    assert not ours & {"re", "json", "socket", "enum", "runpy", "typing", "pathlib", "msgspec"}
