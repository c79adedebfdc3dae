"""Work that both servers can do. Each function runs on one of them and yields what it measured.

A measure is `(name, unit, samples)`, and those of one name add up. The servers take turns at each
`yield`, so that a busy spell of the machine falls on both. `size` scales a count.
"""

import shutil

from tests.bench.conversation import Conversation, write_home
from tests.bench.servers import Dsh, appends, timed
from tests.support.daemons import memory_of

LENGTHS = (1_000, 10_000, 100_000, 1_000_000)


def rounds(server, ours, theirs):
    """DSH needs seconds for one call on a large log or home."""
    return range(theirs if isinstance(server, Dsh) else ours)


def long_sessions(kind, folder, size):
    for length in map(size, LENGTHS):
        server = kind(folder / str(length))
        with server:
            talk = server.fill("s", length)
            # First, last and middle answers, so that no place in the log is favoured.
            targets = [talk.answers[n * 7919 % len(talk.answers)] for n in range(-1, 299)]
            repeats = rounds(server, 300, 3 if length > 200_000 else 9)
            puts = [timed(server.put, "s", targets[n]) for n in repeats]
            yield f"put, session of {length:,} events", "ms", puts
            tail = ("s", talk.length - 100, talk.length)
            tails = [timed(server.read, *tail) for _ in repeats]
            yield f"readFrom, last 100 of {length:,}", "ms", tails
        if length == size(100_000):
            yield from _after_restarts(server, talk, length)
        if length == size(1_000_000):
            with server:
                server.read("s", 0, talk.length)
                yield f"peak memory, reading {length:,} events", "MiB", [memory_of(server.process)]
        if length >= size(100_000):
            files = [*server.home.glob("sessions/*/*/*"), *server.home.glob("index.db*")]
            kib = sum(path.stat().st_size for path in files) / 1024
            yield f"on disk, logs and index of {length:,} events", "KiB", [kib]
        shutil.rmtree(server.home)


def _after_restarts(server, talk, length):
    for _ in range(7):
        with server:
            first = timed(server.put, "s", talk.answers[-1])
            whole = timed(server.read, "s", 0, talk.length)
        yield f"first put after a restart, {length:,} events", "ms", [first]
        yield f"readFrom, all {length:,}", "ms", [whole]


def appending(kind, folder, size):
    with kind(folder) as server:
        for batch, count in ((100, size(100_000)), (1, size(10_000))):
            for seed in range(7):
                session_id, talk = f"{batch}-{seed}", Conversation(seed)
                requests = list(appends(session_id, talk.take(count), batch))
                server.create(session_id)
                rate = talk.length / timed(server.stream, session_id, requests) * 1000
                yield f"appends of {batch}, with the final flush", "events/s", [rate]
        server.create("durable")
        talk = Conversation()
        for _ in range(size(10)):
            events = server.durable_appends("durable", talk.turn())
            times = [timed(list, map(server.send, requests)) for requests in events]
            yield "one durable event", "ms", times


def starting(kind, folder, size):
    with kind(folder) as server:
        server.create("s")
    for _ in range(11):
        with server:
            server.wait_until_indexed()
        yield "start to first reply", "ms", [server.start_ms]


def many_sessions(kind, folder, size):
    count = size(10_000)
    target = write_home(folder, count)
    server, starts, puts = kind(folder), [], []
    with server:
        server.wait_until_indexed()
    for _ in rounds(server, 11, 5):
        with server:
            starts.append(server.start_ms)
            puts.append(timed(server.put, *target))
    yield f"start to first reply, {count:,} sessions", "ms", starts
    yield f"put after a restart, home of {count:,} sessions", "ms", puts
    with server:
        server.wait_until_indexed()
        assert server.list_all() == count
        lists = [timed(server.list_all) for _ in rounds(server, 11, 3)]
        yield f"session.list, all {count:,}", "ms", lists
        if kind is not Dsh:
            pages = [timed(server.call, "session.list") for _ in range(200)]
            yield f"session.list, first page of {count:,}", "ms", pages


WORK = [long_sessions, appending, starting, many_sessions]
