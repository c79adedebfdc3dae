"""Memory is bounded for the daemon as a whole, whatever its clients do."""

import pytest

from tests.support import needs
from tests.support.daemons import AFTERWORD
from tests.support.logs import mark
from tests.support.wire import line, request

HUGE = mark("x" * 20_000_000)


@pytest.fixture
def daemon(start):
    """Start a fresh process: a fork's resident size grows as it touches its parent's pages."""
    needs.linux()
    return start(command=AFTERWORD)


@pytest.mark.slow
def test_a_refused_request_is_freed_at_once(daemon):
    daemon.rpc.create("s", [mark(0)])
    idle = daemon.memory("VmRSS")
    for session_id, event, code in [
        ("unknown", HUGE, "session-not-found"),
        ("s", HUGE | {"type": "turn/start"}, "invalid-event"),
        ("s", HUGE | {"seq": 0}, "seq-conflict"),
    ]:
        append = line(request("session.append", {"sessionId": session_id, "events": [event]}))
        for _ in range(7):
            daemon.rpc.write(append)
            assert daemon.rpc.receive()["error"]["data"]["code"] == code
        assert daemon.memory("VmRSS") < idle + 100


@pytest.mark.slow
def test_subscribers_that_do_not_read_share_one_bound_and_miss_nothing(daemon):
    daemon.rpc.create("s", [HUGE])
    idle = daemon.memory("VmRSS")
    subscribers = [daemon.connect() for _ in range(12)]
    for subscriber in subscribers:
        subscriber.call("session.subscribe", sessionId="s", fromSeq=0)
    for subscriber in subscribers:
        assert subscriber.reader.peek(1)
    assert daemon.rpc.append("s", [mark(1)], flush=True)["nextSeq"] == 2
    assert daemon.memory() < idle + 200
    for subscriber in subscribers[::-5]:
        events = [e for _ in range(2) for e in subscriber.notification("session.events")["events"]]
        assert [event["data"] for event in events] == [HUGE["data"], {"value": 1}]


@pytest.mark.slow
def test_half_sent_requests_share_one_bound_and_hold_up_nobody(daemon):
    daemon.rpc.create("s")
    idle = daemon.memory("VmRSS")
    append = line(request("session.append", {"sessionId": "s", "events": [HUGE]}))
    senders = [daemon.connect() for _ in range(12)]
    for sender in senders:
        sender.write(append[:-10])
    assert daemon.memory() < idle + 60
    senders[-1].write(append[-10:])
    assert senders[-1].receive()["result"]["nextSeq"] == 1
    assert daemon.rpc.events("s")[0]["data"] == HUGE["data"]
