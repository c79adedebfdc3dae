"""What `feedback.db` promises: safe repeats, and no acknowledgement from a file that has gone."""

import contextlib
import shutil
import sqlite3

import pytest

from tests.support import logs
from tests.support.logs import turn, turns
from tests.support.wire import eventually


def test_a_numbered_remark_or_observation_is_stored_once_even_through_a_crash(daemon, dsh):
    logs.write_log(dsh, "s", turn(1))
    daemon.rpc.call("daemon.attach", path=str(dsh))

    def send(rpc, first):
        numbers = ({"sessionId": "s", "writerId": "w", "counter": first + n} for n in range(3))
        return [
            rpc.call("feedback.observe", note="seen", **next(numbers)),
            rpc.call("feedback.record", text="said", **next(numbers)),
            rpc.call("command.execute", line="/feedback said", **next(numbers)),
        ]

    replies = send(daemon.rpc, 0)
    rpc = daemon.restart(kill=True)
    assert send(rpc, 0) == replies and len(rpc.search()) == 3
    assert send(rpc, 10) != replies and len(rpc.search()) == 6
    assert "both" in rpc.error("feedback.observe", sessionId="s", note="x", counter=1)["message"]


@pytest.mark.parametrize("how", ["renamed over", "copied over"])
def test_a_rating_is_refused_once_the_database_has_been_replaced(daemon, home, tmp_path, how):
    rpc = daemon.rpc
    rpc.create("s", turns(2))
    rpc.rate("s", "a1")
    rpc.call("daemon.backup", path=str(tmp_path / "backup"))
    replace = shutil.move if how == "renamed over" else shutil.copyfile
    replace(tmp_path / "backup/feedback.db", home / "feedback.db")
    error = rpc.error("messageFeedback.put", sessionId="s", messageId="a2", rating="negative")
    assert error["code"] == "storage-failed" and "feedback.db" in error["message"]
    rpc = daemon.restart()
    rpc.rate("s", "a2")
    assert [item["messageId"] for item in rpc.ratings("s")] == ["a1", "a2"]


def test_a_delete_does_not_wait_for_another_programs_reader(rpc, home):
    def stored():
        return any(b"zebra" in path.read_bytes() for path in home.glob("feedback.db*"))

    rpc.create("s", turn(1))
    rpc.rate("s", "a1", note="zebra")
    with contextlib.closing(sqlite3.connect(home / "feedback.db")) as reader:
        reader.execute("BEGIN")
        assert reader.execute("SELECT note FROM entries").fetchall() == [("zebra",)]
        rpc.call("session.delete", sessionId="s")
        assert rpc.search() == []
    eventually(lambda: not stored())


def test_a_corrected_answer_goes_with_a_thumbs_down(rpc):
    rpc.create("s", turn(1))
    first = rpc.rate("s", "a1", better=" 4\n")
    assert rpc.ratings("s")[0]["better"] == rpc.search()[0]["better"] == " 4\n"
    assert rpc.journal()[0]["better"] == " 4\n"
    assert rpc.rate("s", "a1", better="four")["version"] != first["version"]
    assert "better" not in rpc.rate("s", "a1") and "better" not in rpc.search()[0]
    ids = {"sessionId": "s", "messageId": "a1"}
    for rating, better, code in [
        ("positive", "4", "invalid-params"),
        ("negative", " ", "invalid-params"),
        ("negative", "4" * 300_000, "too-large"),
    ]:
        assert rpc.error("messageFeedback.put", **ids, rating=rating, better=better)["code"] == code


def test_ratings_can_be_listed_in_pages_beside_a_writer(rpc):
    rpc.create("s", turns(5))
    for number in range(1, 6):
        rpc.rate("s", f"a{number}")
    pages, more = [], {}
    while not pages or more["cursor"]:
        value = rpc.call("messageFeedback.list", sessionId="s", limit=2, **more)["value"]
        pages.append([item["messageId"] for item in value["items"]])
        more = {"cursor": value.get("nextCursor")}
        rpc.rate("s", "a1", note=str(pages))
    assert pages == [["a1", "a2"], ["a3", "a4"], ["a5"]]
