"""Work that references can do too. Each function runs on one server, and yields what it measured.

A measure is `(name, unit, samples)`, and those of one name add up. The servers take turns at each
`yield`, so that a busy spell of the machine falls on all. `size` scales a count.
"""

import shutil

from tests.bench.conversation import Conversation, write_home
from tests.bench.references import CurrentDsh, Dsh, Floor, Sqlite
from tests.bench.servers import Afterword, timed
from tests.support.daemons import memory_of

LENGTHS = (1_000, 10_000, 100_000, 1_000_000)


def _long_sessions(kind, folder, size, lengths):
    """Yields a running server with the conversation in its session `s`."""
    for length in lengths[:3] if kind.is_slow else lengths:
        with kind(folder / str(length)) as server:
            yield server, server.fill("s", size(length)), size(length)
        shutil.rmtree(server.home)


def ratings(kind, folder, size):
    for server, talk, length in _long_sessions(kind, folder, size, LENGTHS):
        # First, last and middle answers, so that no place in the log is favoured.
        targets = (talk.answers[n * 7919 % len(talk.answers)] for n in range(-1, 999))
        for _ in range(3):
            times = [timed(server.put, "s", next(targets)) for _ in _repeats(kind, 100)]
            yield f"put, session of {length:,} events", "ms", times


def tails(kind, folder, size):
    for server, talk, length in _long_sessions(kind, folder, size, LENGTHS):
        tail = "s", max(talk.length - 100, 0), talk.length
        for _ in range(3):
            times = [timed(server.read, *tail) for _ in _repeats(kind, 100)]
            yield f"readFrom, last 100 of {length:,}", "ms", times


def after_restarts(kind, folder, size):
    length, server = size(100_000), kind(folder)
    with server:
        talk = server.fill("s", length)
    stored = [path for path in folder.rglob("*") if path.name != "feedback.db" and path.is_file()]
    yield f"on disk, {length:,} events", "KiB", [sum(p.stat().st_size for p in stored) / 1024]
    for _ in range(5):
        with server:
            first = timed(server.put, "s", talk.answers[-1])
            whole = timed(server.read, "s", 0, talk.length)
            peak = [memory_of(server.process)] if server.process else []
        yield f"first put after a restart, {length:,} events", "ms", [first]
        yield f"readFrom, all {length:,}", "ms", [whole]
        yield f"peak memory, reading {length:,} events", "MiB", peak


def conversation(kind, folder, size):
    """Read every message and structural event. Neither side returns a delta."""
    length, server = size(100_000), kind(folder)
    with server:
        talk = server.fill("s", length)
    for _ in range(7):
        with server:
            server.put("s", talk.answers[-1])
            took = timed(server.read, "s", 0, talk.length, deltas=False)
        yield f"a whole conversation of {length:,} events, without deltas", "ms", [took]


def _streams(kind, folder, name, batch, count, *, ahead=False):
    with kind(folder) as server:
        for seed in range(5):
            session_id, talk = f"s{seed}", Conversation(seed)
            server.create(session_id)
            requests = list(server.appends(session_id, talk.take(count), batch))
            took = timed(server.stream_ahead if ahead else server.stream, session_id, requests)
            yield name, "events/s", [talk.length / took * 1000]


def batches(kind, folder, size):
    return _streams(kind, folder, "appends of 100", 100, size(100_000))


def singles(kind, folder, size):
    return _streams(kind, folder, "single appends, each awaited", 1, size(10_000))


def singles_ahead(kind, folder, size):
    return _streams(kind, folder, "single appends, sent ahead", 1, size(10_000), ahead=True)


def durable(kind, folder, size):
    with kind(folder) as server:
        server.create("s")
        talk = Conversation()
        for _ in range(size(10)):
            events = server.durable_appends("s", talk.turn())
            yield (
                "one durable event",
                "ms",
                [timed(list, map(server.send, each)) for each in events],
            )


def starting(kind, folder, size):
    with kind(folder) as server:
        server.create("s")
    for _ in range(7):
        with server:
            server.wait_until_indexed()
        yield "start to first reply", "ms", [server.start_ms]


def many_sessions(kind, folder, size):
    count, server = size(10_000), kind(folder)
    target = write_home(folder, count)
    with server:
        server.wait_until_indexed()
    starts, puts = [], []
    for _ in _repeats(kind, 5):
        with server:
            starts.append(server.start_ms)
            puts.append(timed(server.put, *target))
    yield f"start to first reply, {count:,} sessions", "ms", starts
    yield f"put after a restart, home of {count:,} sessions", "ms", puts
    with server:
        server.wait_until_indexed()
        lists = [timed(server.list_all, count) for _ in _repeats(kind, 11)]
        yield f"session.list, all {count:,}", "ms", lists
        if kind is Afterword:
            pages = [timed(server.call, "session.list") for _ in range(200)]
            yield f"session.list, first page of {count:,}", "ms", pages


def _repeats(kind, count):
    return range(1 if kind.is_slow else count)


WORK = {
    batches: (Dsh, Sqlite, Floor),
    singles: (Dsh, Sqlite, Floor),
    singles_ahead: (Dsh, Sqlite, Floor),
    durable: (Dsh, Sqlite, Floor),
    ratings: (Dsh, CurrentDsh, Sqlite),
    tails: (Dsh, Sqlite),
    after_restarts: (Dsh, Sqlite),
    conversation: (CurrentDsh,),
    starting: (Dsh, Floor),
    many_sessions: (Dsh,),
}
