"""A fault at every write, sync, rename and commit of each operation that stores something."""

import contextlib
import itertools
import shutil
import signal

import pytest

from tests.support import logs, needs
from tests.support.faulty_disk import FAULTS, arm
from tests.support.logs import mark, turn, turns
from tests.support.wire import RpcError

LARGE = [mark("x" * 200_000), mark("y" * 200_000)]
PENDING = [turn(3), LARGE]
"""Appends that are acknowledged, not yet durable, and two frames long."""
LAST = turn(4)
WITHOUT_SOCKET = shutil.ignore_patterns("daemon.sock")


def view(rpc):
    return {
        session_id: {
            "events": logs.unnumbered(rpc.events(session_id)),
            "ratings": [(item["messageId"], item["rating"]) for item in rpc.ratings(session_id)],
        }
        for session_id in rpc.session_ids()
    }


def state(events, ratings=(("a1", "negative"),), **others):
    return {"s": {"events": events, "ratings": list(ratings)}} | {
        session_id: {"events": seed, "ratings": []} for session_id, seed in others.items()
    }


def unflushed_survivors(fault):
    """What may be left of `PENDING`. Only a power cut may take any of it."""
    lost = [state(STORED), state(turns(3))] if fault.endswith("power-cut") else []
    return [*lost, state(FLUSHED)]


STORED, FLUSHED = turns(2), [*turns(3), *LARGE]
NUMBERED = {"events": LAST, "writerId": "w", "counter": 7}
# The method, its params, whether appends are pending, and the home once it has succeeded.
OPERATIONS = {
    "create": ("session.create", {"sessionId": "new", "cwd": "/q"}, False, state(STORED, new=[])),
    "append": ("session.append", {**NUMBERED, "flush": True}, True, state(FLUSHED + LAST)),
    "append-after-a-torn-tail": (
        "session.append",
        {**NUMBERED, "flush": True},
        False,
        state(STORED + LAST),
    ),
    "fork": (
        "session.fork",
        {"beforeSeq": 18, "newSessionId": "new"},
        True,
        state(FLUSHED, new=turns(3)),
    ),
    "put": (
        "messageFeedback.put",
        {"messageId": "a3", "rating": "positive"},
        True,
        state(FLUSHED, [("a1", "negative"), ("a3", "positive")]),
    ),
    "delete-rating": ("messageFeedback.delete", {"messageId": "a1"}, False, state(STORED, [])),
    "delete-session": ("session.delete", {}, True, {}),
}
QUICK_CASES = {("append", "error"), ("append", "torn-power-cut"), ("stop", "kill")}


def cases(names, with_every_fault):
    """The milder forms of a fault are tried where the write-ahead log is most at stake."""
    harshest = ("error", "torn-power-cut")
    pairs = [(n, f) for n in names for f in (FAULTS if n in with_every_fault else harshest)]
    return [pair if pair in QUICK_CASES else needs.slow(*pair) for pair in pairs]


@pytest.mark.parametrize(("operation", "fault"), cases(OPERATIONS, {"create", "append"}))
def test_a_fault_at_every_call(faulty, tmp_path, operation, fault):
    method, params, has_pending, done = OPERATIONS[operation]
    with faulty.start(tmp_path / "template") as daemon:
        daemon.rpc.create("s", STORED)
        version = daemon.rpc.rate("s", "a1")["version"]
        daemon.end(signal.SIGTERM)
    if operation == "append-after-a-torn-tail":
        logs.add_bytes(logs.log_of(daemon.home, "s"), b"\0\0\0\0")
    params = {"sessionId": "s", **params} | (
        {"ifVersion": version} if "-rating" in operation else {}
    )
    untouched = unflushed_survivors(fault) if has_pending else [state(STORED)]

    for position in itertools.count():
        home = shutil.copytree(tmp_path / "template", tmp_path / str(position))
        with faulty.start(home) as daemon:
            view(daemon.rpc)
            for batch in PENDING if has_pending else ():
                daemon.rpc.append("s", batch)
            disarm = daemon.arm(fault, position)
            try:
                assert daemon.rpc.call(method, **params).get("ok", True)
                allowed = [done]
            except RpcError as error:
                assert error.data["code"] == "storage-failed"
                # A deletion that was committed says so, and is finished later.
                allowed = [done] if "is deleted" in error.message else untouched[-1:]
                assert view(daemon.rpc) in allowed
            except (EOFError, ConnectionError):
                allowed = [*untouched, done]
            hit = disarm()
            daemon.cut_power()
        with faulty.start(home) as daemon:
            assert view(daemon.rpc) in allowed, f"call {position}, a {hit}"
            if method == "session.append":
                daemon.rpc.call(method, **params)
                assert daemon.rpc.message_ids("s").count("a4") == 1, f"call {position}, a {hit}"
            for session_id in ("s", "new"):
                if session_id not in daemon.rpc.session_ids():
                    daemon.rpc.create(session_id)
                daemon.rpc.append(session_id, turn(9))
                assert daemon.rpc.put(session_id, "a9")["ok"]
                assert logs.rows_of(logs.log_of(home, session_id))[-1]["type"] == "turn/end"
        if hit is None:
            break
    assert position > 0
    print(f"{position} faults")


@pytest.mark.parametrize(
    ("during", "fault"), cases(["stop", "start-after-a-kill", "start-after-a-power-cut"], {"stop"})
)
def test_a_fault_at_every_call_of_settling_and_recovery(faulty, tmp_path, during, fault):
    """Flushed frames that are not yet synced, and then an answered append that is in no frame."""

    def write(rpc):
        for counter in (1, 2, 3):
            rpc.append("s", turn(counter), writerId="w", counter=counter, flush=counter < 3)

    with faulty.start(tmp_path / "template") as daemon:
        daemon.rpc.create("s")
        if during != "stop":
            write(daemon.rpc)
        daemon.cut_power() if "power" in during else daemon.end(signal.SIGKILL)
    for position in itertools.count():
        home = shutil.copytree(
            tmp_path / "template", tmp_path / str(position), ignore=WITHOUT_SOCKET
        )
        if during == "stop":
            with faulty.start(home) as stopping:
                write(stopping.rpc)
                disarm = stopping.arm(fault, position)
                stopping.end(signal.SIGTERM)
        else:
            disarm = arm(home, fault, position)
            faulty.start_and_stop(home)
        hit = disarm()
        may_lose = "power" in during or (during == "stop" and fault.endswith("power-cut"))
        with faulty.start(home) as daemon:
            events = logs.unnumbered(daemon.rpc.events("s"))
            assert events in [turns(3), *[turns(2)] * may_lose], f"call {position}, a {hit}"
            write(daemon.rpc)
            daemon.rpc.call("session.flush", sessionId="s")
            assert logs.unnumbered(logs.rows_of(logs.log_of(home, "s"))[1:]) == turns(3)
        if hit is None:
            break
    assert position > 0
    print(f"{position} faults")


def test_a_recovery_whose_sync_fails_writes_the_flushed_frames_again(faulty, tmp_path):
    for position in itertools.count():
        with faulty.start(tmp_path / str(position)) as daemon:
            daemon.rpc.create("s")
            daemon.rpc.append("s", turn(1), flush=True)
            disarm = daemon.arm("error-then-at-a-logs-sync", position)
            for _ in range(3):
                with contextlib.suppress(RpcError):
                    daemon.rpc.append("s", turn(2), writerId="w", counter=1, flush=True)
            hit = disarm()
            assert logs.unnumbered(daemon.rpc.events("s")) == turns(2)
            daemon.cut_power()
        with faulty.start(daemon.home) as daemon:
            assert logs.unnumbered(daemon.rpc.events("s")) == turns(2), f"call {position}, a {hit}"
        if hit is None:
            break
    assert position > 0
    print(f"{position} faults")


def test_what_a_client_has_read_survives_a_power_cut_after_a_kill(faulty, home):
    """Bytes that a killed daemon wrote but did not sync are synced before they are served."""
    with faulty.start(home) as daemon:
        daemon.rpc.create("s", turn(1))
        daemon.end(signal.SIGTERM)
    with faulty.start(home) as daemon:
        logs.add_bytes(logs.log_of(home, "s"), logs.frame(logs.numbered(turn(2), 6)))
        assert daemon.rpc.put("s", "a2")["ok"]
        daemon.cut_power()
    with faulty.start(home) as daemon:
        assert view(daemon.rpc) == state(turns(2), [("a2", "negative")])
