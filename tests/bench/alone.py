"""Work that DSH has no match for. As in `beside_dsh`, each function yields measures."""

import contextlib
import json
import multiprocessing
import os
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from afterword_schemas.home import socket_path
from tests.bench.conversation import Conversation, write_home
from tests.bench.servers import Afterword, Caller, appends, timed
from tests.support.daemons import AFTERWORD


@contextlib.contextmanager
def connected(home):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(socket_path(str(home)))
        with connection.makefile("rb") as reader, connection.makefile("wb") as writer:
            yield Caller(reader, writer)


def put_and_sync(folder, size):
    with Afterword(folder) as server, open(folder / "bare", "wb", buffering=0) as bare:
        target = server.fill("s", 1000).answers[0]

        def write_and_sync():
            bare.write(b"x" * 200)
            os.fsync(bare.fileno())

        pairs = [(timed(server.put, "s", target), timed(write_and_sync)) for _ in range(size(500))]
    yield "put, taking turns with a bare write", "ms", [put for put, _ in pairs]
    yield "bare write and sync of 200 bytes", "ms", [sync for _, sync in pairs]


def many_clients(folder, size):
    count = size(50)
    work = {f"s{n}": list(appends(f"s{n}", Conversation(n).turn(), 1)) for n in range(count)}

    times, ages = [], []

    def stream(session_id):
        with connected(folder) as client:
            client.create(session_id)
            answered = []
            for request in work[session_id]:
                sent, reply = time.perf_counter(), client.send(request)
                answered.append(now := time.perf_counter())
                times.append((now - sent) * 1000)
                ages.append((now - answered[min(reply["durableSeq"], len(answered) - 1)]) * 1000)
            client.call("session.flush", sessionId=session_id)

    with Afterword(folder), ThreadPoolExecutor(count) as threads:
        start = time.perf_counter()
        list(threads.map(stream, work))
        rate = len(times) / (time.perf_counter() - start)
    yield f"{count} clients streaming single events, in all", "events/s", [rate]
    yield f"{count} clients streaming single events, one append", "ms", times
    yield f"{count} clients streaming single events, span of answers not yet durable", "ms", ages


def answering_under_load(folder, size):
    length, server = size(1_000_000), Afterword(folder)
    with server:
        end = server.fill("s", length).length
        times, _ = _pings_during(folder, server.read, "s", 0, end)
    yield f"daemon.info while {length:,} events are read", "ms", times
    (folder / "index.db").unlink()
    with server:
        times, took = _pings_during(folder, server.call, "session.get", sessionId="s")
    yield f"daemon.info while {length:,} events are indexed", "ms", times
    yield f"indexing {length:,} events", "ms", [took]


def attached_home(folder, size):
    count, dsh = size(10_000), folder / "dsh"
    session_id, _ = write_home(dsh, count, ratings_each=10)
    ratings = f"{count * 10:,} ratings"
    with Afterword(folder / "home") as server:
        times, took = _pings_during(server.home, server.call, "daemon.attach", path=str(dsh))
        yield f"first attach, {count:,} sessions with {ratings}", "ms", [took]
        yield "daemon.info during that attach", "ms", times
        groups = server.call("feedback.stats", groupBy="model")["groups"]
        assert sum(group["positive"] + group["negative"] for group in groups) == count * 10
        for name, filters in {
            "first page": {},
            "a word in no note": {"query": "zeppelin"},
            "one project": {"cwd": "/work-area/project-7", "rating": "negative"},
        }.items():
            times = [timed(server.call, "feedback.search", **filters) for _ in range(20)]
            yield f"search of {ratings}, {name}", "ms", times
        for name, params in {
            "model": {"groupBy": "model"},
            "project": {"groupBy": "project"},
            "day": {"groupBy": "day"},
            "day, of one project": {"groupBy": "day", "cwd": "/work-area/project-7"},
            "project, of notes with a common word": {"groupBy": "project", "query": "the"},
        }.items():
            times = [timed(server.call, "feedback.stats", **params) for _ in range(20)]
            yield f"stats of {ratings}, by {name}", "ms", times
        yield f"hook, {ratings}", "ms", list(_hooks(server, session_id))
    with server:
        yield "first search after a restart", "ms", [timed(server.call, "feedback.search")]
        server.wait_until_indexed()
        seconds = min(60, size(60))
        yield f"idle CPU, {count:,} sessions attached", "%", [_idle_cpu(server, seconds)]
        server.call("session.watch")
        yield "idle CPU, the same with a watcher", "%", [_idle_cpu(server, seconds)]


def _hooks(server, session_id):
    """Each has a new thumbs-down to hand over."""
    item = server.call("messageFeedback.list", sessionId=session_id)["value"]["items"][0]
    ids = {"sessionId": session_id, "messageId": item["messageId"]}
    server.call("messageFeedback.delete", **ids, ifVersion=item["version"])
    prompt = json.dumps({"session_id": session_id, "cwd": "/work-area"}).encode()
    for _ in range(30):
        server.put(session_id, item["messageId"])
        start = time.perf_counter()
        output = subprocess.check_output([*AFTERWORD, "hook", "--home", server.home], input=prompt)
        yield (time.perf_counter() - start) * 1000
        assert b"[User feedback]" in output


def _idle_cpu(server, seconds):
    def used():
        fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    time.sleep(seconds / 10)
    before = used()
    time.sleep(seconds)
    return (used() - before) / seconds * 100


def _pings_during(home, work, *arguments, **keywords):
    """The pings come from another process, so that this one's decoding does not delay them."""
    here, there = multiprocessing.Pipe()
    pinger = multiprocessing.get_context("spawn").Process(target=_ping, args=(home, there))
    pinger.start()
    try:
        here.recv()
        took = timed(work, *arguments, **keywords)
        here.send("stop")
        return here.recv(), took
    finally:
        pinger.kill()
        pinger.join()


def _ping(home, pipe):
    with connected(home) as client:
        pipe.send("ready")
        times = [timed(client.call, "daemon.info")]
        while not pipe.poll(0.005):
            times.append(timed(client.call, "daemon.info"))
    pipe.send(times)


WORK = [put_and_sync, many_clients, answering_under_load, attached_home]
