import os

import pytest

from tests.support import agents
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
    assert "no change" in cli("rate", "undo", code=4).stderr


def test_undo_covers_a_first_rating_and_a_clearing(cli, stored):
    cli("rate", "down", "-m", "slip")
    assert "slip" in cli("rate", "undo").stdout and stored() == []
    cli("rate", "up", "-m", "good")
    cli("rate", "clear")
    cli("rate", "undo")
    assert stored() == [["positive", "good"]]


def test_undo_leaves_what_was_changed_elsewhere_and_the_home_keeps_no_second_copy(
    cli, rpc, stored, home
):
    cli("rate", "down", "-m", "first words")
    cli("rate", "up")
    assert "first words" not in (home / "last-rating.json").read_text()
    rpc.rate("s", "a1", note="from the page", ifVersion=rpc.ratings("s")[0]["version"])
    assert "elsewhere" in cli("rate", "undo", code=1).stderr
    assert stored() == [["negative", "from the page"]]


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
