import os

import pytest

from tests.support import agents, logs
from tests.support.logs import turn


@pytest.fixture
def stored(rpc, app, monkeypatch):
    monkeypatch.chdir(app / "src")
    rpc.create("s", turn(1), cwd=str(app))

    def current():
        fields = ("rating", "note", "category", "better")
        return [[item[key] for key in fields if key in item] for item in rpc.ratings("s")]

    return current


def test_undo_restores_what_the_other_thumb_dropped(cli, stored):
    cli("rate", "down", "--note", "wrong file", "--category", "other", "--better", "Edit a.py")
    cli("rate", "down")
    said = cli("rate", "up").stdout
    assert stored() == [["positive"]] and "wrong file" in said and "rate undo" in said
    assert "answer 1" in cli("rate", "undo").stdout
    assert stored() == [["negative", "wrong file", "other", "Edit a.py"]]
    assert "No rating" in cli("rate", "undo").stdout and stored() == []
    assert "no change" in cli("rate", "undo", code=4).stderr


def test_undo_covers_a_first_rating_and_a_clearing(cli, stored):
    cli("rate", "down", "-m", "slip")
    assert "slip" in cli("rate", "undo").stdout and stored() == []
    cli("rate", "up", "-m", "good")
    cli("rate", "clear")
    cli("rate", "undo")
    assert stored() == [["positive", "good"]]


def test_undo_steps_back_through_changes_made_elsewhere(cli, rpc, stored):
    cli("rate", "down", "-m", "first words")
    cli("rate", "up")
    rpc.rate("s", "a1", note="from the page")
    for expected in (["positive"], ["negative", "first words"]):
        cli("rate", "undo")
        assert stored() == [expected]


def test_an_interrupted_turn_is_rated_and_cleared(cli, rpc, stored):
    cli("rate", "up")
    call = [{"type": "tool-call", "id": "c", "name": "rm", "arguments": "{}"}]
    rpc.append("s", [logs.question("Again.", "q2"), logs.answer(call, "a2")], flush=True)
    assert "[tool call: rm]" in cli("rate", "down").stdout
    assert stored() == [["positive"], ["negative"]]
    cli("rate", "clear")
    assert stored() == [["positive"]]


@pytest.mark.parametrize("words", ["up --better x", "undo a1", "undo -m x", "clear --better x"])
def test_flags_that_do_not_fit_are_refused(cli, home, words):
    cli("rate", *words.split(), code=2)
    assert not home.exists()


def test_rate_never_guesses_across_agents(cli, rpc, user_home, app):
    mine = agents.Codex(user_home, cwd=app).exchange("A?", "Codex, older.")
    agents.Codex(user_home, cwd=app, started=mine.clock + 10**5).exchange("B?", "Codex, newer.")
    claude = agents.ClaudeCode(user_home, cwd=app, started=mine.clock + 10**6)
    claude.exchange("C?", "Claude, newest.")
    for conversation in (mine, claude):
        rpc.call("daemon.attach", path=str(conversation.folder))

    def run(*words, code=0, **variables):
        done = cli(*words, cwd=app, env=os.environ | variables, code=code)
        return done.stderr if code else done.stdout

    refusal = run("rate", "down", code=2)
    assert all(said in refusal for said in ("--agent codex", "Codex, newer.", "Claude, newest."))
    assert "--agent" in run("remark", "slow", code=2)
    assert "not attached" in run("rate", "down", code=4, CODEX_THREAD_ID="unknown")
    assert "of gemini" in run("rate", "down", code=4, GEMINI_CLI="1")
    nested = {"CODEX_THREAD_ID": mine.id, "CLAUDE_CODE_SESSION_ID": claude.id}
    assert "both" in run("rate", "down", code=2, **nested)
    assert rpc.call("feedback.search")["entries"] == []

    said = run("rate", "down", CODEX_THREAD_ID=mine.id)
    assert "Codex, older." in said and f"codex session {mine.id[:8]}" in said
    assert "Codex, newer." in run("rate", "down", "--agent", "codex")
    assert "Claude, newest." in run("rate", "down", "--agent", "claude", **nested)
