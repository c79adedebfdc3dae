"""`messageFeedback.*`, and remarks."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import logs
from tests.support.daemons import NEVER, write_config
from tests.support.logs import answer, replacing, turn, turns


def test_refusals_come_in_the_protocols_order(rpc):
    rpc.create("s", [*turn(1), answer([], "empty"), replacing(answer("new", "swap"), 3, 3, [3])])
    assert rpc.put("no", "no", note="\ufeff\u3000\n")["error"] == {"code": "note-blank"}
    too_large = {"code": "note-too-large", "maxBytes": 8192, "actualBytes": 8193}
    assert rpc.put("no", "no", note="好" * 2731)["error"] == too_large
    assert rpc.put("no", "no")["error"] == {"code": "session-not-found", "sessionId": "no"}
    for target in ("no", "q1", "empty", "swap"):
        error = rpc.put("s", target, ifVersion="wrong")["error"]
        assert error == {"code": "target-not-found", "sessionId": "s", "messageId": target}
    assert rpc.put("s", "a1", ifVersion="x")["error"] == {
        "code": "version-conflict",
        "current": None,
    }
    assert rpc.put("s", "a1", note="\u0085")["value"]["note"] == "\u0085"


def test_versions(rpc):
    rpc.create("s", turns(2))
    first = rpc.put("s", "a1", note=" kept as is ", category="other")["value"]
    other = rpc.put("s", "a2", ifVersion=None)["value"]
    assert first["note"] == " kept as is "
    assert rpc.put("s", "a1")["error"] == {"code": "version-conflict", "current": first}
    same = rpc.put("s", "a1", note=first["note"], category="other", ifVersion=first["version"])
    assert same["value"] == first
    second = rpc.put("s", "a1", ifVersion=first["version"])["value"]
    assert second.keys() == {"messageId", "rating", "version", "createdAt", "updatedAt"}
    assert second["version"] != first["version"] and second["createdAt"] == first["createdAt"]
    assert rpc.ratings("s") == [second, other]
    assert rpc.unrate("s", first)["error"] == {"code": "version-conflict", "current": second}
    assert (
        rpc.unrate("s", second) == rpc.unrate("s", first) == {"ok": True, "value": {"absent": True}}
    )
    again = rpc.put("s", "a1")["value"]
    assert rpc.ratings("s") == [other, again]
    assert [row["kind"] for row in rpc.journal()] == ["rating"] * 3 + ["deleted", "rating"]
    assert len(rpc.events("s")) == 12


def test_of_racing_clients_exactly_one_wins(daemon):
    daemon.rpc.create("s", turn(1))
    version = daemon.rpc.rate("s", "a1")["version"]
    wires = [daemon.connect() for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        outcomes = list(
            pool.map(lambda w: w.put("s", "a1", note=repr(w), ifVersion=version), wires)
        )
    assert [outcome["value"] for outcome in outcomes if outcome["ok"]] == daemon.rpc.ratings("s")


def test_a_rating_makes_its_target_durable(start):
    daemon = start("--flush-interval-ms", NEVER)
    daemon.rpc.create("s")
    daemon.rpc.append("s", turn(1))
    item = daemon.rpc.rate("s", "a1")
    rpc = daemon.restart(kill=True)
    assert rpc.ratings("s") == [item] and "a1" in rpc.message_ids("s")


def test_a_rating_is_checked_against_the_file_and_not_the_index(rpc, home):
    path = logs.write_log(home, "s", turn(1), turn(2), turn(3))
    assert "a2" in rpc.message_ids("s")
    logs.damage_unseen(path, logs.frames_of(path)[2][0] + 20)
    assert (
        rpc.error("messageFeedback.put", sessionId="s", messageId="a2", rating="negative")["number"]
        == 1007
    )
    assert rpc.ratings("s") == [] and rpc.put("s", "a1")["ok"]


def test_ratings_belong_to_the_headers_identity(rpc, home):
    path = logs.write_log(home, "s", turn(1))
    item = rpc.rate("s", "a1")
    shutil.rmtree(path.parent)
    logs.write_log(home, "s", turn(1), createdAt=5)
    assert rpc.ratings("s") == [] and rpc.search() == []
    shutil.rmtree(path.parent)
    logs.write_log(home, "s", turn(1))
    assert rpc.ratings("s") == [item] and len(rpc.search()) == 1


def test_slash_feedback_logs_three_events_with_the_text_once(start):
    daemon = start("--flush-interval-ms", NEVER)
    daemon.rpc.create("s", turn(1))
    done = daemon.rpc.call("command.execute", sessionId="s", line="/feedback  /plan felt slow\n")
    pattern = r"Feedback recorded for session s\nUser: [0-9a-f-]{36}\. Session sharing is not .*"
    assert re.fullmatch(pattern, done["result"]["text"])
    rpc, id = daemon.restart(kill=True), {"commandId": done["commandId"]}
    assert logs.unnumbered(rpc.events("s", 6)) == [
        {"type": "command/run", "data": {**id, "name": "feedback", "source": {"kind": "user"}}},
        {"type": "feedback/record", "data": {"text": "/plan felt slow"}},
        {"type": "command/done", "data": {**id, **done["result"]}},
    ]
    assert (
        rpc.call("command.execute", sessionId="s", line="/feedback x")["result"] == done["result"]
    )
    assert rpc.message_ids("s", view="model") == ["q1", "a1"]
    assert [(e["note"], e["seq"]) for e in rpc.search()] == [("x", 10), ("/plan felt slow", 7)]
    assert all("note" not in row for row in rpc.journal())


def test_blank_unknown_and_oversized_remarks(rpc):
    rpc.create("s")
    assert [command["name"] for command in rpc.call("command.list")["commands"]] == ["feedback"]
    for line in ("/plan", "/feedbackx", "feedback x", ""):
        assert rpc.error("command.execute", sessionId="s", line=line)["code"] == "unknown-command"
    assert rpc.error("feedback.record", sessionId="s", text=" ")["code"] == "invalid-params"
    assert rpc.error("feedback.record", sessionId="s", text="x" * 65537)["limit"] == 65536
    assert rpc.error("feedback.record", sessionId="no", text="x")["code"] == "session-not-found"
    assert rpc.events("s") == []
    usage = {"kind": "error", "text": "Feedback text is required. Usage: /feedback <text>"}
    assert rpc.call("command.execute", sessionId="s", line="/feedback \t")["result"] == usage
    assert [event["type"] for event in rpc.events("s")] == ["command/run", "command/done"]
    assert rpc.call("feedback.record", sessionId="s", text="x" * 65536) == {"seq": 2}


@pytest.mark.parametrize(("size", "ok"), [(5, True), (6, False)])
def test_the_note_limit_is_configurable(home, start, size, ok):
    write_config(home, "max_note_bytes = 5")
    logs.write_log(home, "s", turn(1))
    assert start().rpc.put("s", "a1", note="x" * size)["ok"] is ok
