"""`lesson.suggest`, `lesson.accept` and `lesson.dismiss`, for repeated complaints."""

import itertools

import pytest

from afterword_daemon.lessons import similarity
from tests.support.logs import turn

NOTES = ["use pnpm not npm", "we use pnpm here ffs", "npm again! pnpm"]


@pytest.fixture
def complain(daemon):
    numbers = itertools.count(1)

    def complain(*notes, cwd="/p", rpc=None):
        rpc = rpc or daemon.rpc
        for note, number in zip(notes, numbers, strict=False):
            rpc.create(f"s{number}", turn(1), cwd=cwd)
            rpc.rate(f"s{number}", "a1", note=note)

    return complain


def suggested(rpc, **params):
    return rpc.call("lesson.suggest", **params)["suggestions"]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("use pnpm not npm", "we use pnpm here ffs", True),
        ("Why is the build slow? Don't write code.", "List our options, don't write code", True),
        ("The parser leaks memory. Try again.", "The title is misspelt. Try again.", False),
        ("the tests are slow", "you deleted the tests", False),
    ],
)
def test_notes_are_compared_by_rare_words_and_by_sentence(one, other, same):
    assert bool(similarity.similarity(similarity.keywords(one), similarity.keywords(other))) == same


def test_a_suggestion_keeps_its_id_as_it_grows(rpc, complain):
    complain(*NOTES[:2])
    (first,) = suggested(rpc)
    complain("too slow", *[NOTES[2]] * 3)
    (grown,) = suggested(rpc, cwd="/p")
    assert (grown["id"], grown["source"], grown["sessions"]) == (first["id"], "ratings", 5)
    assert {quote["text"] for quote in grown["quotes"]} == set(NOTES)


def test_a_note_must_be_worded_and_accepting_can_be_undone(rpc, complain):
    complain(*NOTES)
    (offered,) = suggested(rpc)
    named = {"suggestionId": offered["id"][:5]}
    assert "not yet a rule" in rpc.error("lesson.accept", **named)["message"]
    for check in ({"command": ["npm install"]}, {}):
        lesson = rpc.call("lesson.accept", **named, text="Install with that.", **check)["lesson"]
        assert (lesson.get("command"), lesson["before"]) == (check.get("command"), 3)
        assert suggested(rpc) == []
        assert "Retire" in rpc.error("lesson.dismiss", **named)["message"]
        rpc.call("lesson.accept", **named, undo=True)
        assert rpc.call("lesson.list")["lessons"] == [] and suggested(rpc) == [offered]
    lesson = rpc.call("lesson.accept", **named, text="Use pnpm.", scope="global")["lesson"]
    assert lesson["scope"] == "global"
    rpc.call("lesson.edit", lessonId=lesson["id"], text="Only pnpm.")
    assert "has changed" in rpc.error("lesson.accept", **named, undo=True)["message"]
    assert rpc.error("lesson.dismiss", suggestionId="zz")["code"] == "suggestion-not-found"


def test_a_dismissed_suggestion_stays_dismissed(daemon, start, cli, complain, tmp_path):
    rpc = daemon.rpc
    complain(*NOTES[:2])
    (offered,) = suggested(rpc)
    for _ in range(2):
        rpc.call("lesson.dismiss", suggestionId=offered["id"])
    complain(NOTES[2], "pnpm, I said")
    rpc.call("session.delete", sessionId="s1")
    assert suggested(rpc, minCount=1) == []
    assert not any(NOTES[0].encode() in f.read_bytes() for f in daemon.home.glob("feedback.db*"))
    complain(*NOTES, cwd="/elsewhere")
    assert [each["count"] for each in suggested(rpc, cwd="/elsewhere")] == [3]

    cli("backup", tmp_path / "copy")
    other = start(home=tmp_path / "other").rpc
    complain(*NOTES, rpc=other)
    other.call("daemon.merge", path=str(tmp_path / "copy"))
    assert suggested(other, cwd="/p") == []
    other.call("lesson.dismiss", suggestionId=offered["id"], undo=True)
    other.call("daemon.merge", path=str(tmp_path / "copy"))
    assert [each["count"] for each in suggested(other, cwd="/p")] == [6]
