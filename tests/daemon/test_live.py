"""Subscriptions."""

import os
import shutil

import pytest

from tests.support import agents, logs, needs
from tests.support.daemons import NEVER
from tests.support.logs import CREATED, item, mark, put_event, turn
from tests.support.wire import request

# Lets another thread in between any two changes of the index.
PAUSES = """
import contextlib, time
from afterword_daemon.index.database import Index

@contextlib.contextmanager
def changing(*arguments, real=Index.changing):
    with real(*arguments) as database:
        yield database
    time.sleep(0.03)

Index.changing = changing
"""


def events_until(wire, next_seq):
    events, news = [], {"nextSeq": -1}
    while news["nextSeq"] < next_seq:
        news = wire.notification("session.events")
        events += news["events"]
    return events


def test_a_subscriber_gets_each_event_once_it_is_durable(start):
    daemon = start("--flush-interval-ms", NEVER)
    daemon.rpc.create("s", turn(1, deltas="abcd"))
    listener = daemon.connect()
    listener.call("session.subscribe", sessionId="s", fromSeq=4)
    assert listener.notifications == []
    received = events_until(listener, 10)
    daemon.rpc.append("s", turn(2))
    listener.call("daemon.info")
    assert listener.notifications == []
    daemon.rpc.call("session.flush", sessionId="s")
    received += events_until(listener, 16)
    assert received == daemon.restart(kill=True).events("s", 4)


@pytest.mark.slow
def test_a_subscriber_that_stops_reading_costs_nothing_and_misses_nothing(daemon):
    needs.linux()
    daemon.rpc.create("s")
    sleeper = daemon.connect()
    sleeper.call("session.subscribe", sessionId="s", fromSeq=0)
    for number in range(600):
        daemon.rpc.append("s", [mark("x" * 20_000)] * 10)
        if number == 50:
            early = daemon.memory("VmRSS")
    assert daemon.memory("VmRSS") < early + 30
    assert [event["seq"] for event in events_until(sleeper, 6000)] == list(range(6000))


def test_cancel_and_delete_end_a_subscription(daemon):
    daemon.rpc.create("s")
    listener = daemon.connect()
    replies = (listener.call("session.subscribe", sessionId="s", fromSeq=0) for _ in "12")
    cancelled, kept = ({"subscriptionId": reply["subscriptionId"]} for reply in replies)
    assert listener.call("subscription.cancel", **cancelled) == {}
    daemon.rpc.append("s", [mark(1)])
    assert listener.notification("session.events")["subscriptionId"] == kept["subscriptionId"]
    daemon.rpc.call("session.delete", sessionId="s")
    assert listener.notification("subscription.ended") == kept | {"code": "session-deleted"}
    assert listener.error("session.subscribe", sessionId="s", fromSeq=0)["number"] == 1001
    assert listener.notifications == []


def test_a_watcher_hears_of_its_project_only(daemon):
    watcher = daemon.connect()
    watcher.call("session.watch", cwd="/p")
    daemon.rpc.create("other", turn(1), cwd="/p-other")
    daemon.rpc.create("s", turn(1), cwd="/p/sub")
    while (news := watcher.notification("session.changed"))["summary"]["nextSeq"] < 6:
        assert news["sessionId"] == "s"
    assert news["summary"] == daemon.rpc.call("session.get", sessionId="s")
    daemon.rpc.call("session.delete", sessionId="s")
    while (news := watcher.notification("session.changed"))["summary"] is not None:
        assert news["sessionId"] == "s"


def test_a_watcher_hears_of_a_project_where_it_has_moved_to(daemon):
    daemon.rpc.create("s", turn(1), cwd="/old/sub")
    daemon.rpc.call("daemon.merge", moves=[{"old": "/old", "new": "/new"}])
    watcher = daemon.connect()
    watcher.call("session.watch", cwd="/new")
    daemon.rpc.append("s", turn(2))
    assert watcher.notification("session.changed")["summary"]["header"]["cwd"] == "/new/sub"
    daemon.rpc.call("session.delete", sessionId="s")
    while watcher.notification("session.changed")["summary"] is not None:
        pass


def test_feedback_is_followed_from_now_or_from_a_cursor(daemon):
    for session_id in "st":
        daemon.rpc.create(session_id, turn(1))
    daemon.rpc.rate("s", "a1", note="before")
    listener = daemon.connect()
    listener.call("feedback.subscribe", sessionId="s")
    daemon.rpc.rate("t", "a1")
    rated = daemon.rpc.rate("s", "a1", note="after")
    news = listener.notification("feedback.changed")
    assert news["row"]["note"] == "after" and news["row"]["version"] == rated["version"]
    daemon.rpc.unrate("s", rated)
    rpc = daemon.restart()
    rpc.call("feedback.subscribe", sessionId="s", afterCursor=news["cursor"])
    assert rpc.notification("feedback.changed")["row"]["kind"] == "deleted"


def test_all_three_follow_an_attached_home(daemon, dsh):
    path = logs.write_log(dsh, "s", turn(1), version=3)
    daemon.rpc.call("daemon.attach", path=str(dsh))
    events, sidebar, feedback = (daemon.connect() for _ in range(3))
    events.call("session.subscribe", sessionId="s", fromSeq=6)
    sidebar.call("session.watch")
    feedback.call("feedback.subscribe")
    logs.add_bytes(path, logs.frame(logs.numbered([put_event("s", item("a1", "v", CREATED))], 6)))
    assert events.notification("session.events")["nextSeq"] == 7
    assert sidebar.notification("session.changed")["summary"]["nextSeq"] == 7
    assert feedback.notification("feedback.changed")["row"]["version"] == "v"

    upgraded = logs.write_log(dsh.with_name("staging"), "s", turn(1), version=4)
    os.rename(upgraded, path.with_name(upgraded.name))
    assert events.notification("subscription.ended")["code"] == "log-replaced"
    shutil.rmtree(path.parent)
    while sidebar.notification("session.changed")["summary"] is not None:
        pass


def test_no_rewind_goes_untold_while_a_sweep_looks_at_the_same_files(start, user_home, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(PAUSES)
    rpc = start(env={"PYTHONPATH": str(tmp_path)}).rpc
    writers = [agents.ClaudeCode(user_home).exchange("one", "1") for _ in range(20)]
    for writer in writers:
        writer.exchange("two", "2")
    rpc.call("daemon.attach", path=str(writers[0].folder))
    for writer in writers:
        end = rpc.call("session.get", sessionId=writer.id)["nextSeq"]
        rpc.call("session.subscribe", sessionId=writer.id, fromSeq=end)
    for writer in writers:
        writer.rewind()
        writer.exchange("two again", "II")
        rpc.call("session.get", sessionId=writer.id)
    assert {rpc.notification("subscription.ended")["code"] for _ in writers} == {"log-replaced"}


def test_a_rewrite_that_only_a_read_finds_is_told_too(rpc, user_home):
    writer = agents.ClaudeCode(user_home).exchange("one", "first")
    rpc.call("daemon.attach", path=str(writer.folder))
    rpc.call("session.subscribe", sessionId=writer.id, fromSeq=0)
    rpc.notification("session.events")
    before = writer.path.stat()
    with writer.path.open("r+b") as file:
        file.seek(file.read().index(b"first"))
        file.write(b"other")
    os.utime(writer.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "other" in str(rpc.call("session.messages", sessionId=writer.id))
    assert rpc.notification("subscription.ended")["code"] == "log-replaced"


def test_subscriptions_in_a_batch_miss_nothing_that_the_batch_does(rpc):
    rpc.create("s", turn(1))
    rating = {"sessionId": "s", "messageId": "a1", "rating": "negative"}
    batch = [
        request("session.watch"),
        request("feedback.subscribe"),
        request("session.create", {"sessionId": "new"}),
        request("messageFeedback.put", rating),
    ]
    rpc.send(batch)
    assert all("result" in reply for reply in rpc.receive())
    unheard = {("session.changed", "new"), ("feedback.changed", "s")}
    while unheard:
        notice = rpc.receive()
        about = notice["params"].get("row", notice["params"])["sessionId"]
        unheard.discard((notice["method"], about))
