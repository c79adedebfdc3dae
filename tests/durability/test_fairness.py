"""Long work on some sessions holds up no other. What is checked is order, never time."""

import contextlib
import functools
import select
import threading

import pytest

from tests.support import logs, needs
from tests.support.logs import mark, turn, write_log
from tests.support.wire import eventually, request

EVENTS = 40_000
# Seven of these take many times as long as a list will wait, however fast the machine.
MORE_EVENTS = 200_000


@functools.cache
def long_frame(count):
    return logs.frame(logs.numbered([*map(mark, range(count)), *turn(1)]))


def write_long_log(home, session_id, count):
    """In one frame, as DSH leaves a log that it has upgraded."""
    path = write_log(home, session_id)
    logs.add_bytes(path, long_frame(count))
    return path


def has_answer(wire):
    return bool(select.select([wire.socket], [], [], 0)[0])


@pytest.mark.parametrize(
    ("method", "params"),
    [
        needs.slow("session.readFrom", {"fromSeq": MORE_EVENTS}),
        ("session.fork", {"beforeSeq": MORE_EVENTS}),
    ],
)
@pytest.mark.slow
def test_more_long_jobs_than_threads_let_writes_and_lists_through(daemon, method, params):
    daemon.rpc.create("small", turn(1))
    busy = [daemon.connect() for _ in range(7)]
    for number in range(len(busy)):
        write_long_log(daemon.home, f"long{number}", MORE_EVENTS)
    for number, wire in enumerate(busy):
        wire.send(request(method, {"sessionId": f"long{number}", **params}))
    eventually(lambda: daemon.rpc.call("daemon.info")["load"]["workers"] >= len(busy))
    daemon.rpc.append("small", turn(2), flush=True)
    assert daemon.rpc.put("small", "a2")["ok"] and len(daemon.rpc.events("small")) == 12
    assert not any(map(has_answer, busy))
    assert len(daemon.rpc.call("session.list")["sessions"]) > len(busy)
    assert not all(map(has_answer, busy))


def test_the_end_of_one_long_frame_is_read_from_the_index(rpc, dsh):
    path = write_long_log(dsh, "s", EVENTS)
    rpc.call("daemon.attach", path=str(dsh))
    assert [event["seq"] for event in rpc.events("s")] == list(range(EVENTS + 6))
    # Decompressing the frame from its start would come upon this.
    logs.damage_unseen(path, logs.frames_of(path)[1][0] + 20)
    assert rpc.put("s", "a1")["ok"] and len(rpc.events("s", EVENTS - 100)) == 106


@pytest.mark.slow
def test_lists_are_answered_under_fifty_busy_writers(daemon):
    finished = threading.Event()

    def write(wire, session_id):
        while not finished.is_set():
            wire.append(session_id, [mark(1)] * 20)

    names = [f"s{number}" for number in range(50)]
    with contextlib.ExitStack() as writers:
        for name in names:
            daemon.rpc.create(name, [mark(0)])
        for name in names:
            thread = threading.Thread(target=write, args=(daemon.connect(), name))
            thread.start()
            writers.callback(thread.join)
        writers.callback(finished.set)
        assert len(daemon.rpc.call("session.list")["sessions"]) == len(names)
