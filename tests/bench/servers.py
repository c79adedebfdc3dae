"""Afterword and DSH as child processes on stdio, driven by the same few lines."""

import itertools
import subprocess
import time
from typing import Generic, TypeVar

import msgspec

from tests.bench.conversation import Conversation
from tests.support import logs, wire
from tests.support.daemons import AFTERWORD
from tests.support.peer import peer_command

T = TypeVar("T")


class _Reply(msgspec.Struct, Generic[T]):
    result: T | None = None
    error: dict | None = None


class _Page(msgspec.Struct, rename="camel"):
    """Leaves the events undecoded: that is the client's cost, and the same for both."""

    next_seq: int
    has_more: bool = False


_ANY_REPLY = msgspec.json.Decoder(_Reply[dict])
_PAGE_REPLY = msgspec.json.Decoder(_Reply[_Page])


def encode(method, **params):
    return msgspec.json.encode(wire.request(method, params)) + b"\n"


def appends(session_id, events, size, **more):
    """Encoded requests of `size` events each."""
    events = iter(events)
    while batch := list(itertools.islice(events, size)):
        yield encode("session.append", sessionId=session_id, events=batch, **more)


def timed(work, *arguments, **keywords):
    """Milliseconds."""
    start = time.perf_counter()
    work(*arguments, **keywords)
    return (time.perf_counter() - start) * 1000


class Caller:
    """One request at a time."""

    def __init__(self, reader, writer):
        self._reader, self._writer = reader, writer
        self._versions = {}

    def send(self, request, decoder=_ANY_REPLY):
        self._writer.write(request)
        self._writer.flush()
        reply = decoder.decode(self._reader.readline())
        assert reply.error is None, reply.error
        return reply.result

    def call(self, method, **params):
        return self.send(encode(method, **params))

    def create(self, session_id):
        self.call("session.create", sessionId=session_id, cwd=logs.PROJECT)

    def stream(self, session_id, requests):
        for request in requests:
            self.send(request)
        self.call("session.flush", sessionId=session_id)

    def fill(self, session_id, count):
        talk = Conversation()
        self.create(session_id)
        self.stream(session_id, appends(session_id, talk.take(count), 1000))
        return talk

    def read(self, session_id, from_seq, end):
        page = _Page(from_seq, True)
        while page.has_more:
            request = encode("session.readFrom", sessionId=session_id, fromSeq=page.next_seq)
            page = self.send(request, _PAGE_REPLY)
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
    """Runs inside a `with` block, and can be entered again, which is a restart."""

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
        assert b"-32601" in self._reader.readline()
        self.start_ms = (time.perf_counter() - start) * 1000
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.process.kill()
        self.process.communicate()
        assert failure or self.process.returncode == 0


class Afterword(Server):
    def command(self):
        return [*AFTERWORD, "serve", "--stdio", "--home", self.home, "--log-level", "warning"]

    def durable_appends(self, session_id, events):
        return [[request] for request in appends(session_id, events, 1, flush=True)]

    def list_all(self):
        page = self.call("session.list", limit=10_000)
        count = len(page["sessions"])
        while "nextCursor" in page:
            page = self.call("session.list", limit=10_000, cursor=page["nextCursor"])
            count += len(page["sessions"])
        return count

    def wait_until_indexed(self):
        while self.call("session.list", limit=1).get("indexing"):
            time.sleep(0.1)


class Dsh(Server):
    def command(self):
        return peer_command(self.home)

    def durable_appends(self, session_id, events):
        flush = encode("session.flush", sessionId=session_id)
        return [[request, flush] for request in appends(session_id, events, 1)]

    def list_all(self):
        return len(self.call("session.list")["sessions"])

    def wait_until_indexed(self):
        """DSH has no index."""
