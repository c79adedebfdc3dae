"""`feedback.rate` and `feedback.undo`: the rules that every client shares."""

import pytest

from tests.support import agents, logs


@pytest.fixture
def chat(rpc, user_home):
    chat = agents.ClaudeCode(user_home).exchange("What is 2 + 2?", "5")
    rpc.call("daemon.attach", path=str(chat.folder))
    return chat


def rate(rpc, session_id, rating="negative", **more):
    return rpc.call("feedback.rate", sessionId=session_id, rating=rating, **more)


def state(rpc, session_id):
    return [(item["rating"], item.get("note")) for item in rpc.ratings(session_id)]


def test_the_latest_turns_last_answer_with_text_is_rated(rpc, chat):
    chat.ask("Fix it.")
    chat.use_tool("Let me look.", "ok")
    chat.piece("msg_silent", {"type": "tool_use", "id": "c", "name": "sh", "input": {}})
    assert rate(rpc, chat.id)["answer"] == "Let me look."


def test_a_turn_that_was_interrupted_before_any_text_is_rated_by_its_tool_call(rpc, chat):
    good = rate(rpc, chat.id, "positive")["item"]
    chat.ask("Clean up.")
    chat.piece("msg_silent", {"type": "tool_use", "id": "c", "name": "Bash", "input": {}})
    chat.interrupt()
    change = rate(rpc, chat.id, note="no")
    assert (change["messageId"], change["answer"]) == ("msg_silent", "[tool call: Bash]")
    assert rpc.ratings(chat.id) == [good, change["item"]]


def test_a_conversation_without_an_answer_has_nothing_to_rate(rpc):
    rpc.create("empty")
    for params in ({}, {"messageId": "nope"}):
        error = rpc.error("feedback.rate", sessionId="empty", rating="negative", **params)
        assert error["code"] == "target-not-found"
    assert rpc.error("feedback.undo")["code"] == "target-not-found"


def test_the_same_thumb_keeps_the_reasons_that_are_not_given(rpc, chat):
    first = rate(rpc, chat.id, note="It is 4.", category="task-result", better="4")["item"]
    again = rate(rpc, chat.id)
    assert again["item"] == first and "replaced" not in again
    change = rate(rpc, chat.id, note="Four.")
    assert change["replaced"] == first
    assert [change["item"][key] for key in ("note", "category", "better")] == [
        "Four.",
        "task-result",
        "4",
    ]
    cleared = rate(rpc, chat.id, note=" ", category="", better="")["item"]
    assert not {"note", "category", "better"} & cleared.keys()


def test_going_back_to_a_thumb_restores_its_reasons(daemon, chat):
    rate(daemon.rpc, chat.id, note="It is 4.", better="4")
    assert "note" not in rate(daemon.rpc, chat.id, "positive")["item"]
    back = rate(daemon.restart(kill=True), chat.id)["item"]
    assert (back["note"], back["better"]) == ("It is 4.", "4")


def test_a_stale_version_or_a_long_note_changes_nothing(rpc, chat):
    item = rate(rpc, chat.id, note="first", ifVersion="")["item"]
    asked = {"sessionId": chat.id, "rating": "positive"}
    conflict = rpc.error("feedback.rate", **asked, ifVersion="")
    assert (conflict["code"], conflict["current"]) == ("version-conflict", item)
    assert rpc.error("feedback.rate", **asked, note="x" * 9000)["code"] == "note-too-large"
    assert rpc.ratings(chat.id) == [item]


def test_undo_steps_back_through_any_clients_changes_and_a_restart(daemon, chat):
    rpc = daemon.rpc
    rpc.create("own", logs.turn(1))
    message_id = rate(rpc, chat.id, note="one")["messageId"]
    rpc.rate("own", "a1", note="other")
    rpc.unrate(chat.id, rpc.rate(chat.id, message_id, "positive", note="two"))
    rpc = daemon.restart(kill=True)
    seen = []
    for _ in range(4):
        rpc.call("feedback.undo")
        seen.append(state(rpc, chat.id) + state(rpc, "own"))
    one, other = ("negative", "one"), ("negative", "other")
    assert seen == [[("positive", "two"), other], [one, other], [one], []]
    assert rpc.error("feedback.undo")["code"] == "target-not-found"
    assert "note" not in rate(rpc, chat.id)["item"]


def test_undo_can_be_limited_to_a_session_or_an_answer(rpc):
    for session_id in ("a", "b"):
        rpc.create(session_id, [*logs.turn(1), *logs.turn(2)])
        for message_id in ("a1", "a2"):
            rate(rpc, session_id, messageId=message_id)
    assert rpc.call("feedback.undo", sessionId="a", messageId="a1")["replaced"]["messageId"] == "a1"
    assert rpc.call("feedback.undo", sessionId="a")["messageId"] == "a2"
    assert (len(rpc.ratings("a")), len(rpc.ratings("b"))) == (0, 2)


def test_the_rating_of_an_abandoned_answer_can_be_changed_withdrawn_and_restored(rpc, chat):
    chat.exchange("And 3 + 3?", "7")
    message_id = rate(rpc, chat.id, note="It is 6.")["messageId"]
    chat.rewind()
    chat.exchange("Again", "6")
    rpc.unrate(chat.id, rate(rpc, chat.id, messageId=message_id, note="Six.")["item"])
    rpc.call("feedback.undo")
    (entry,) = rpc.search()
    assert entry["note"] == "Six." and message_id in rpc.message_ids(entry["branch"])
