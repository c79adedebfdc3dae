"""Writing, reading, forking and deleting sessions."""

import fcntl
import json
import subprocess
from unittest.mock import ANY

import pytest

from afterword import Client
from tests.support import logs, needs
from tests.support.daemons import NEVER
from tests.support.logs import answer, delta, mark, question, replacing, turn, turns
from tests.support.wire import eventually, request


def appended(first, end, durable):
    return {"firstSeq": first, "nextSeq": end, "durableSeq": durable, "createdAt": ANY}


def test_create_returns_the_header_and_refuses_a_taken_id(rpc):
    fields = {"cwd": "/p", "createdAt": 5, "parentSession": "x", "origin": "subagent"}
    header = rpc.call("session.create", sessionId="s", **fields)["header"]
    assert header == {"version": 0, "id": "s", "delegationDepth": 0, **fields}
    taken = rpc.error("session.create", sessionId="s", cwd="/elsewhere")
    assert (taken["number"], taken["header"]) == (1002, header)
    assert len(rpc.call("session.create")["header"]["id"]) == 36
    for params in ({"cwd": "relative"}, {"sessionId": "x" * 256}, {"sessionId": "é" * 52}):
        assert rpc.error("session.create", **params)["code"] == "invalid-params"
    assert rpc.error("session.get", sessionId="x" * 5000)["code"] == "session-not-found"


def test_two_writers_at_one_seq(daemon):
    winner, loser = daemon.rpc, daemon.connect()
    winner.create("s")
    mine = [mark("a") | {"seq": 0}, mark("b") | {"seq": 1}]
    winner.append("s", mine)
    conflict = loser.error("session.append", sessionId="s", events=[mark("other") | {"seq": 0}])
    assert (conflict["code"], conflict["nextSeq"]) == ("seq-conflict", 2)
    winner.call("session.flush", sessionId="s")
    stored = logs.log_of(daemon.home, "s").read_bytes()
    assert winner.append("s", mine, flush=True) == appended(0, 2, 2)
    assert logs.log_of(daemon.home, "s").read_bytes() == stored
    assert winner.append("s", [*mine, mark("c")])["nextSeq"] == 3
    ahead = winner.error("session.append", sessionId="s", events=[mark("x") | {"seq": 9}])
    assert ahead["code"] == "seq-conflict"


def test_an_append_is_answered_from_memory_and_a_read_makes_it_durable(start):
    daemon = start("--flush-interval-ms", NEVER)
    daemon.rpc.create("s")
    assert daemon.rpc.append("s", turn(1)) == appended(0, 6, 0)
    assert len(logs.rows_of(logs.log_of(daemon.home, "s"))) == 1
    read = daemon.rpc.events("s")
    assert daemon.restart(kill=True).events("s") == read and logs.unnumbered(read) == turn(1)


def test_the_flush_timer_writes_without_being_asked(daemon):
    daemon.rpc.create("s")
    empty = logs.log_of(daemon.home, "s").stat().st_size
    daemon.rpc.append("s", turn(1))
    eventually(lambda: logs.log_of(daemon.home, "s").stat().st_size > empty)
    assert len(daemon.restart(kill=True).events("s")) == 6


def test_split_emoji_read_back_equal(daemon):
    events = turn(1, deltas=["a", "\ud83d", "\ude00", "b"])
    daemon.rpc.create("s", [*events, mark({"\udc00": "\ud83d"})])
    assert logs.unnumbered(daemon.restart().events("s")) == [*events, mark({"\udc00": "\ud83d"})]
    assert daemon.rpc.rate("s", "a1", note="cut \ud83d")["note"] == "cut \ufffd"
    assert "cut \ufffd" in daemon.rpc.call("feedback.digest", sessionId="s")["text"]


def test_a_pretty_printed_request_leaves_one_event_a_line(daemon):
    wire = daemon.connect(headers=True)
    wire.create("s")
    append = request("session.append", {"sessionId": "s", "events": turn(1), "flush": True})
    wire.send(json.dumps(append, indent=2).encode())
    assert "result" in wire.receive()
    assert logs.unnumbered(logs.rows_of(logs.log_of(daemon.home, "s"))[1:]) == turn(1)


def test_a_bad_event_refuses_its_whole_batch(rpc):
    rpc.create("s", turn(1))
    nameless = question("hi", "q")
    del nameless["data"]["id"]
    bad_events = [
        nameless,
        {"type": "made/up", "data": {}},
        {"type": "text-chunks", "data": {}, "ignorable": True},
        {"type": "turn/start", "data": {"turn": 0}},
        {"type": "turn/end", "data": {"turn": 1, "reason": {"kind": "bored"}}},
        {"type": "step/start", "data": []},
        {"type": "step/start", "data": {}, "surfaceOp": "append"},
        {"type": "request/header", "data": {"header": {"config": {"provider": "p"}}}},
        {"type": "step/start"},
        mark(1) | {"extra": 1},
        mark(1) | {"time": 1.5},
        question("hi", "q") | {"surfaceOp": None},
        question("hi", "q") | {"sourceEventSeqs": [99]},
        question("hi", "q") | {"sourceEventSeqs": [1, 1]},
        replacing(question("hi", "q"), 2, 3, [2]),
        replacing(question("hi", "q"), 3, 2, [2, 3]),
        replacing(question("hi", "q"), 0, 0, [0]),
        replacing(logs.tool_result("x", "t"), 3, 3, [3]),
        answer([{"type": "tool-call", "name": "no id"}], "a"),
    ]
    for event in bad_events:
        error = rpc.error("session.append", sessionId="s", events=[mark("fine"), event])
        assert (error["code"], error["index"]) == ("invalid-event", 1), event
    assert len(rpc.events("s")) == 6


def test_similar_names_are_not_mixed_up(daemon, tmp_path):
    places = {"../x": "/a/client/app", "A": "/a/client-app", "a": "/a/client/app", "..": "/../.."}
    for session_id, cwd in places.items():
        daemon.rpc.create(session_id, [mark(session_id)], cwd=cwd)
    rpc = daemon.restart()
    assert all(rpc.events(key)[0]["data"]["value"] == key for key in places)
    assert sorted(rpc.session_ids(cwd="/a/client")) == ["../x", "a"]
    assert rpc.session_ids(cwd="/a/client-app/") == ["A"]
    found = [path.relative_to(daemon.home).parts for path in tmp_path.rglob("*.zstd")]
    assert len(found) == 4 and all(len(parts) == 4 and parts[0] == "sessions" for parts in found)


def test_the_file_is_dshs_format(daemon):
    session_id = "s/一 ~😀:1"
    daemon.rpc.create(session_id, turn(1, deltas="abcd"), cwd="/home/zoë/项目 x")
    folder = "sessions/--home-zo~00EB-~9879~76EE~0020x--/s~002F~4E00~0020~007E~D83D~DE00~003A1"
    path = daemon.home / folder / "session.jsonl.zstd"
    assert json.loads(logs.frames_of(path)[0][1])["id"] == session_id
    (packed,) = (row for row in logs.rows_of(path) if row["type"] == "text-chunks")
    assert (packed["seq0"], packed["data"]["texts"]) == (3, list("abcd"))


def test_zstdcat_reads_a_log(daemon):
    daemon.rpc.create("s", turn(1))
    daemon.rpc.append("s", turn(2), flush=True)
    text = subprocess.check_output([needs.program("zstdcat"), logs.log_of(daemon.home, "s")])
    assert logs.unnumbered(map(json.loads, text.splitlines()[1:])) == turns(2)


def test_reads_page_from_any_seq(rpc):
    events = [*turn(1, deltas=map(str, range(3000))), *(mark("x" * 9000) for _ in range(600))]
    rpc.create("s", events[:1000])
    rpc.append("s", events[1000:])
    first = rpc.call("session.readFrom", sessionId="s", fromSeq=0)
    assert first["hasMore"] and 3000 < len(first["events"]) < len(events)
    everything = rpc.events("s")
    assert logs.unnumbered(everything) == events
    for seq in (0, 2, 3, 999, 1000, 1500, 3005, len(events) - 2):
        page = rpc.call("session.readFrom", sessionId="s", fromSeq=seq, limit=3)
        assert page["events"] == everything[seq : seq + 3]
    past = rpc.call("session.readFrom", sessionId="s", fromSeq=10**9)
    assert (past["events"], past["nextSeq"], past["hasMore"]) == ([], len(events), False)


@pytest.mark.parametrize("limit", [None, 1, 4])
def test_a_read_without_deltas_has_every_other_event(rpc, home, limit):
    streamed = [map(str, range(600)), "a", "", ["\ud83d", "\ude00", "\n"]]
    events = [e for n, deltas in enumerate(streamed, 1) for e in turn(n, deltas=deltas)]
    rpc.create("s", [*events, *(delta(letter, 5) for letter in "open")])
    everything = rpc.events("s")
    for start in (0, 300, len(events)):
        found, page = [], {"hasMore": True, "nextSeq": start}
        while page["hasMore"]:
            params = {"fromSeq": page["nextSeq"], "limit": limit, "deltas": False}
            page = rpc.call("session.readFrom", sessionId="s", **params)
            assert len(page["events"]) <= (limit or len(events))
            found += page["events"]
        assert found == [e for e in everything[start:] if e["type"] != "assistant/chunk"]
        assert page["nextSeq"] == len(everything)
    with Client(home) as client:
        assert [event.seq for event in client.events("s", 300, deltas=False)][:2] == [603, 604]


def test_the_two_views_through_time(rpc):
    summary = replacing(question("summary", "sum", kind="plugin"), 2, 3, [2, 3])
    rpc.create("s", [*turns(2), answer([], "usage-only"), summary])
    rpc.append("s", [replacing(question("shorter", "sum2", kind="plugin"), 13, 8, [13, 8])])
    assert rpc.message_ids("s", limit=1) == ["q1", "a1", "q2", "a2"]
    assert rpc.message_ids("s", order="desc", limit=3) == ["a2", "q2", "a1", "q1"]
    assert rpc.message_ids("s", view="model", limit=1) == ["sum2", "a2"]
    assert rpc.message_ids("s", view="model", beforeSeq=14) == ["sum", "q2", "a2"]
    assert rpc.message_ids("s", view="model", beforeSeq=9) == ["q1", "a1", "q2"]
    assert rpc.call("session.messages", sessionId="s")["nextSeq"] == 15
    assert rpc.put("s", "a1")["ok"]
    assert rpc.error("session.messages", sessionId="s", cursor="junk")["code"] == "invalid-params"


def test_summaries_and_the_list(rpc):
    def at(time, events):
        return [event | {"time": time} for event in events]

    opening = [question("injected", "c", kind="plugin"), *turn(1, "  Why\nso? ")[:3]]
    rpc.create("old", at(10, opening), createdAt=1, cwd="/p")
    title = {"type": "session/title", "data": {"title": "Named"}}
    rpc.create("new", at(30, [*turn(1), title]), createdAt=2, cwd="/p/sub")
    rpc.create("kid", at(20, turn(1)), createdAt=3, parentSession="old", origin="subagent")
    old = rpc.call("session.get", sessionId="old")
    assert (old["title"], old["openTurn"]) == ("Why so?", {"turn": 1, "seq": 1, "step": 1})
    assert rpc.call("session.list", limit=1)["sessions"][0]["title"] == "Named"
    assert rpc.session_ids(limit=1) == ["new", "kid", "old"]
    assert rpc.session_ids(cwd="/p") == rpc.session_ids(subagents=False) == ["new", "old"]
    assert rpc.session_ids(parentSession="old") == ["kid"]
    rpc.append("old", [mark("unflushed")])
    assert rpc.session_ids()[0] == "old"


def test_a_fork_copies_whole_turns_and_no_feedback(rpc):
    rpc.create("s", [*turn(1, deltas="abcd"), *turn(2)], cwd="/p")
    rpc.rate("s", "a1")
    rpc.call("feedback.record", sessionId="s", text="the parent's")
    forked = rpc.call("session.fork", sessionId="s", beforeSeq=17, newSessionId="f")
    assert forked["header"].items() >= {"parentSession": "s", "seedLength": 17, "cwd": "/p"}.items()
    assert rpc.events("f") == rpc.events("s")
    assert rpc.ratings("f") == [] and rpc.search(sessionId="f") == []
    assert rpc.put("f", "a1")["ok"]
    for seq in (1, 5, 9, 99):
        assert rpc.error("session.fork", sessionId="s", beforeSeq=seq)["code"] == "invalid-params"
    again = rpc.error("session.fork", sessionId="s", beforeSeq=10, newSessionId="f")
    assert again["code"] == "session-exists" and sorted(rpc.session_ids()) == ["f", "s"]


def test_delete_leaves_no_text_in_the_home(daemon):
    rpc = daemon.rpc
    rpc.create("s", turn(1, "zebra question", "zebra answer"))
    rpc.create("other", turn(1))
    rpc.call("session.fork", sessionId="other", beforeSeq=6, newSessionId="fork")
    rpc.rate("s", "a1", note="zebra note")
    rpc.rate("s", "a1", note="zebra note, changed")
    rpc.call("feedback.record", sessionId="s", text="zebra remark")
    rpc.call("feedback.observe", sessionId="s", note="zebra observation")
    rpc.append("s", [mark("zebra unflushed")])
    assert len(rpc.search(query="zebra")) == 3
    for session_id in ("s", "s", "other"):
        assert rpc.call("session.delete", sessionId=session_id) == {"absent": True}
    assert [p for p in daemon.home.rglob("*") if p.is_file() and b"zebra" in p.read_bytes()] == []
    assert [row["kind"] for row in rpc.journal(sessionId="s")] == ["session-deleted"]
    assert rpc.session_ids() == ["fork"] and len(rpc.events("fork")) == 6
    rpc.create("s", turn(1))
    assert rpc.ratings("s") == []


def test_dshs_lock_is_respected_and_taken(start):
    daemon = start("--flush-interval-ms", NEVER)
    daemon.rpc.create("s")
    with open(logs.log_of(daemon.home, "s").with_name("session.lock")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for method, more in (("session.append", {"events": [delta("x")]}), ("session.delete", {})):
            assert daemon.rpc.error(method, sessionId="s", **more)["code"] == "session-locked"
        assert daemon.rpc.events("s") == []
        fcntl.flock(lock, fcntl.LOCK_UN)
        daemon.rpc.append("s", [delta("x")])
        with pytest.raises(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_a_writer_that_ignores_the_lock_is_never_overwritten(start):
    daemon = start("--flush-interval-ms", NEVER)
    daemon.rpc.create("s", [mark("first")])
    daemon.rpc.append("s", [mark("ours")])
    path = logs.log_of(daemon.home, "s")
    logs.add_bytes(path, logs.frame(logs.numbered([mark("theirs")], 1)))
    assert daemon.rpc.error("session.flush", sessionId="s")["code"] == "storage-failed"
    assert logs.unnumbered(daemon.rpc.events("s")) == [mark("first"), mark("theirs")]
    (saved,) = path.parent.glob("unwritten-from-1.*.saved")
    assert b"ours" in saved.read_bytes() and daemon.stop() == 1


def test_a_newer_generation_makes_our_log_read_only(daemon):
    logs.write_log(daemon.home, "s", turn(1))
    assert len(daemon.rpc.events("s")) == 6
    logs.write_log(daemon.home, "s", turns(2), version=4)
    assert daemon.rpc.error("session.append", sessionId="s", events=[mark(1)])["number"] == 1005
    assert len(daemon.rpc.events("s")) == 12
