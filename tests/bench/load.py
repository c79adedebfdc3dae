"""Afterword alone, under load. As in `side_by_side`, each function yields measures."""

import contextlib
import os
import selectors
import time

from afterword import Client
from tests.bench.conversation import Conversation
from tests.bench.probes import pings_during
from tests.bench.servers import Afterword, connected, timed
from tests.support.daemons import memory_of


def put_and_sync(folder, size):
    with Afterword(folder / "home") as server, open(folder / "bare", "wb", buffering=0) as bare:
        target = server.fill("s", size(100_000)).answers[0]

        def write_and_sync():
            bare.write(b"x" * 200)
            os.fsync(bare.fileno())

        pairs = [(timed(server.put, "s", target), timed(write_and_sync)) for _ in range(500)]
    yield "put, taking turns with a bare write", "ms", [put for put, _ in pairs]
    yield "bare write and sync of 200 bytes", "ms", [sync for _, sync in pairs]


def python_client(folder, size):
    def stream(append, session_id, events):
        for event in events:
            append(session_id, [event])
        client.flush(session_id)

    with Afterword(folder), Client(folder, start=False) as client:
        for seed in range(5):
            events = list(Conversation(seed).take(size(10_000)))
            for append in (client.append, client.append_ahead):
                rate = len(events) / timed(stream, append, client.create_session(), events) * 1000
                yield f"Python client, single events by {append.__name__}", "events/s", [rate]


def durable_crowd(folder, size):
    with Afterword(folder):
        for turn in range(3):
            for count, each in ((1, 1000), (size(50), 100)):
                rate, _ = _crowd(folder, f"{turn}-{each}", count, each, flush=True)
                who = "one client" if each == 1000 else f"{count} clients"
                yield f"{who} appending durably", "events/s", [rate]


def streaming_crowd(folder, size):
    count = size(500)
    with Afterword(folder) as server:
        rate, times = _crowd(folder, "s", count, 100)
        yield f"{count:,} streaming clients, in all", "events/s", [rate]
        yield f"{count:,} streaming clients, one append", "ms", times
        yield f"{count:,} streaming clients, peak memory", "MiB", [memory_of(server.process)]


def _crowd(home, prefix, count, events_each, **more):
    """Each client has a session, and sends its next event as soon as the last is answered.

    Returns the events a second in all, and the time of each append.
    """
    events = list(Conversation().take(events_each))[:events_each]
    times, sent_at = [], {}

    def send_next(client, requests):
        if request := next(requests, None):
            sent_at[client] = time.perf_counter()
            client.socket.sendall(request)
        else:
            waiting.unregister(client.socket)

    with contextlib.ExitStack() as clients, selectors.DefaultSelector() as waiting:
        for number in range(count):
            client, session_id = clients.enter_context(connected(home)), f"{prefix}-{number}"
            client.create(session_id)
            requests = iter(list(client.appends(session_id, events, 1, **more)))
            waiting.register(client.socket, selectors.EVENT_READ, (client, requests))
        start = time.perf_counter()
        for key in list(waiting.get_map().values()):
            send_next(*key.data)
        while waiting.get_map():
            for key, _ in waiting.select():
                client, requests = key.data
                client.receive()
                times.append((time.perf_counter() - sent_at[client]) * 1000)
                send_next(client, requests)
        return len(times) / (time.perf_counter() - start), times


def answering_under_load(folder, size):
    length, server = size(1_000_000), Afterword(folder)
    with server:
        end = server.fill("s", length).length
    with server:
        times, _ = pings_during(folder, server.read, "s", 0, end)
        yield f"another's append while {length:,} events are read", "ms", times
        yield f"peak memory, reading {length:,} events", "MiB", [memory_of(server.process)]
    (folder / "index.db").unlink()
    with server:
        times, took = pings_during(folder, server.call, "session.get", sessionId="s")
    yield f"another's append while {length:,} events are indexed", "ms", times
    yield f"indexing {length:,} events", "ms", [took]


WORK = [put_and_sync, python_client, durable_crowd, streaming_crowd, answering_under_load]
