"""Servers as child processes on stdio, all driven by the same few lines."""

import contextlib
import itertools
import socket
import subprocess
import sys
import sysconfig
import time
import uuid
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from afterword_common.home import socket_path
from tests.bench.conversation import Conversation
from tests.support import logs, wire
from tests.support.daemons import AFTERWORD

T = TypeVar("T")
PROGRAM = Path(sysconfig.get_path("scripts"), "afterword")

# As in Afterword's clients.
_MAX_UNANSWERED = 256


class _Reply(msgspec.Struct, Generic[T]):
    result: T | None = None
    error: dict | None = None


class _Page(msgspec.Struct, rename="camel"):
    """Leaves the events undecoded: that is the client's cost, and the same for both."""

    next_seq: int
    has_more: bool = False


_ANY_REPLY = msgspec.json.Decoder(_Reply[dict])
PAGE_REPLY = msgspec.json.Decoder(_Reply[_Page])


def encode(method, **params):
    return msgspec.json.encode(wire.request(method, params)) + b"\n"


def timed(work, *arguments, **keywords):
    """Milliseconds."""
    start = time.perf_counter()
    work(*arguments, **keywords)
    return (time.perf_counter() - start) * 1000


def time_process(*command, input=b"", expect=b""):
    """Return the milliseconds that a whole process takes. Its output must hold `expect`."""
    start = time.perf_counter()
    done = subprocess.run(command, input=input, capture_output=True)
    took = (time.perf_counter() - start) * 1000
    assert done.returncode == 0 and expect in done.stdout, (done.stdout[-500:], done.stderr[-500:])
    return took


def bare_python(beside):
    """Return a measure of Python's own start, named for what it takes turns with."""
    took = time_process(sys.executable, "-c", "pass")
    return f"bare python -c pass, beside {beside}", "ms", [took]


class Caller:
    """It shares no code with Afterword's client, so that every server gets the same one."""

    def __init__(self, reader, writer):
        self._reader, self._writer = reader, writer
        self._versions = {}
        self._writer_id, self._counters = uuid.uuid4().hex, itertools.count()

    def send(self, request, decoder=_ANY_REPLY):
        self._writer.write(request)
        self._writer.flush()
        return self.receive(decoder)

    def receive(self, decoder=_ANY_REPLY):
        reply = decoder.decode(self._reader.readline())
        assert reply.error is None, reply.error
        return reply.result

    def call(self, method, **params):
        return self.send(encode(method, **params))

    def create(self, session_id):
        self.call("session.create", sessionId=session_id, cwd=logs.PROJECT)

    def appends(self, session_id, events, size, **more):
        """Encoded requests of `size` events each, numbered as our clients number theirs."""
        events = iter(events)
        while batch := list(itertools.islice(events, size)):
            origin = {"writerId": self._writer_id, "counter": next(self._counters)}
            yield encode("session.append", sessionId=session_id, events=batch, **origin, **more)

    def durable_appends(self, session_id, events):
        """For each event, the requests that make it durable."""
        return [[request] for request in self.appends(session_id, events, 1, flush=True)]

    def flush(self, session_id):
        self.call("session.flush", sessionId=session_id)

    def stream(self, session_id, requests):
        for request in requests:
            self.send(request)
        self.flush(session_id)

    def stream_ahead(self, session_id, requests):
        """Each request in a write of its own, as a host sends tokens."""
        for number, request in enumerate(requests):
            if number >= _MAX_UNANSWERED:
                self.receive()
            self._writer.write(request)
            self._writer.flush()
        for _ in requests[:_MAX_UNANSWERED]:
            self.receive()
        self.flush(session_id)

    def fill(self, session_id, count):
        talk = Conversation()
        self.create(session_id)
        self.stream(session_id, self.appends(session_id, talk.take(count), 1000))
        return talk

    def read(self, session_id, from_seq, end, **more):
        page = _Page(from_seq, True)
        while page.has_more:
            request = encode(
                "session.readFrom", sessionId=session_id, fromSeq=page.next_seq, **more
            )
            page = self.send(request, PAGE_REPLY)
        assert page.next_seq == end

    def put(self, session_id, message_id):
        """Always a real change."""
        ids = {"sessionId": session_id, "messageId": message_id}
        version = self._versions.get((session_id, message_id))
        value = {"rating": "negative", "note": f"Not what I asked for, {time.time_ns()}"}
        outcome = self.call("messageFeedback.put", **ids, **value, ifVersion=version)
        assert outcome["ok"], outcome
        self._versions[session_id, message_id] = outcome["value"]["version"]


class Server(Caller):
    """Runs inside a `with` block, and can be entered again, which is a restart.

    One that `is_slow` needs seconds for a call on a large log or home, and gets fewer of them.
    """

    is_slow = False

    def __init__(self, home):
        super().__init__(None, None)
        self.home = home

    def __enter__(self):
        start = time.perf_counter()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 2**16}
        self.process = subprocess.Popen(self.command(), **pipes)
        self._reader, self._writer = self.process.stdout, self.process.stdin
        self._writer.write(encode("no.such.method"))
        self._writer.flush()
        assert self._reader.readline()
        self.start_ms = (time.perf_counter() - start) * 1000
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.process.kill()
        self.process.communicate()
        assert failure or self.process.returncode == 0

    def wait_until_indexed(self):
        """Only Afterword has an index to wait for."""


class Afterword(Server):
    label = "Afterword"

    def command(self):
        return [*AFTERWORD, "serve", "--stdio", "--home", self.home, "--log-level", "warning"]

    def list_all(self, expected):
        page = self.call("session.list", limit=10_000)
        count = len(page["sessions"])
        while "nextCursor" in page:
            page = self.call("session.list", limit=10_000, cursor=page["nextCursor"])
            count += len(page["sessions"])
        assert count == expected

    def wait_until_indexed(self):
        while self.call("session.list", limit=1).get("indexing"):
            time.sleep(0.1)


@contextlib.contextmanager
def connected(home):
    """A further client of the Afterword that serves `home`."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(socket_path(str(home)))
        with connection.makefile("rb") as reader, connection.makefile("wb") as writer:
            caller = Caller(reader, writer)
            caller.socket = connection
            yield caller
