"""Kills, crowds and unruly clients."""

import concurrent.futures
import contextlib
import resource
import socket

import pytest

from tests.durability.soak import soak
from tests.support import logs, needs
from tests.support.daemons import AFTERWORD
from tests.support.logs import mark, turn
from tests.support.wire import eventually, line, request


def test_kills_under_load_lose_nothing(home):
    totals = soak(home, needs.repeats(2, 6))
    assert totals["events"] and totals["ratings"]


def is_idle(daemon):
    return daemon.rpc.call("daemon.info")["load"] == {"connections": 1, "workers": 0}


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_200_connections_on_5000_sessions_with_256_files(start):
    needs.linux()
    daemon = start(limits={resource.RLIMIT_NOFILE: 256}, command=AFTERWORD)
    daemon.rpc.session_ids()
    idle_files, idle_memory = daemon.open_files(), daemon.memory("VmRSS")
    wires = [daemon.connect() for _ in range(200)]
    assert all(wire.call("daemon.info") for wire in wires)

    def use(number):
        for session_id in (f"s{number}-{each}" for each in range(25)):
            wires[number].create(session_id, cwd=f"/p{number % 5}")
            wires[number].append(session_id, turn(1))
        wires[number].rate(session_id, "a1")

    with concurrent.futures.ThreadPoolExecutor(200) as pool:
        list(pool.map(use, range(200)))
    for wire in wires:
        wire.close()
    listed = daemon.rpc.paged("session.list", "sessions", limit=10_000)
    assert [summary["nextSeq"] for summary in listed] == [6] * 5000
    assert len(daemon.rpc.search()) == 200
    eventually(lambda: is_idle(daemon) and daemon.open_files() <= idle_files + 2)
    print(f"{idle_memory:.0f} MiB idle, {daemon.memory():.0f} at the peak")
    print(f"{daemon.memory('VmRSS'):.0f} MiB and {daemon.open_files()} files afterwards")
    assert daemon.memory("VmRSS") < idle_memory + 60


@pytest.mark.slow
def test_a_client_that_floods_without_reading_is_no_longer_read(start):
    needs.linux()
    daemon = start(command=AFTERWORD)
    daemon.rpc.create("s", [*turn(1), *[mark("x" * 10_000)] * 100])
    idle_memory = daemon.memory("VmRSS")
    flooder = daemon.connect()
    flooder.socket.settimeout(1)
    burst = line(request("session.readFrom", {"sessionId": "s", "fromSeq": 0})) * 100
    with contextlib.suppress(TimeoutError):
        for _ in range(10_000):
            flooder.socket.sendall(burst)
        raise AssertionError("the daemon read a million requests")
    assert daemon.rpc.put("s", "a1")["ok"]
    assert daemon.memory() < idle_memory + 60
    flooder.socket.shutdown(socket.SHUT_RDWR)
    eventually(lambda: is_idle(daemon))


@pytest.mark.slow
def test_a_client_that_leaves_in_mid_request(daemon):
    daemon.rpc.create("s")
    whole = line(request("session.append", {"sessionId": "s", "events": [mark(1)], "flush": True}))
    for _ in range(50):
        leaver = daemon.connect()
        leaver.write(whole + whole[:-20])
        leaver.close()
    eventually(lambda: len(daemon.rpc.events("s")) == 50)
    eventually(lambda: is_idle(daemon))
    assert logs.unnumbered(daemon.rpc.events("s")) == [mark(1)] * 50
