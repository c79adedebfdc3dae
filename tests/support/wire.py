"""A JSON-RPC client that shares no code with Afterword's own."""

import errno
import io
import json
import os
import socket
import sys
import time

PATIENCE = 60


def next_millisecond():
    """So that what follows has a later time than what came before."""
    now = time.time_ns() // 10**6
    eventually(lambda: time.time_ns() // 10**6 > now)


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.number, self.message, self.data = error["code"], error["message"], error.get("data")


def eventually(condition, patience=PATIENCE):
    """The condition's first true value."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def request(method, params=None, id=1):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params or {}}


def line(message):
    return json.dumps(message).encode() + b"\n"


class _Pipe(io.FileIO):
    def write(self, data):
        try:
            return super().write(data)
        except OSError as error:
            # The C runtime of Windows has no error of its own for this.
            raise BrokenPipeError from error


class Wire:
    def __init__(self, reader, writer, *, headers=False, end_input=None):
        self.reader, self.writer, self.headers = reader, writer, headers
        self.end_input = end_input or writer.close
        self.notifications = []
        self.socket = None
        self._last_id = 0

    @classmethod
    def to_socket(cls, path, *, headers=False):
        if sys.platform == "win32":
            return cls._to_pipe(path, headers)
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(path)
        except OSError:
            connection.close()
            raise
        connection.settimeout(PATIENCE)
        files = connection.makefile("rb"), connection.makefile("wb")
        wire = cls(*files, headers=headers, end_input=lambda: connection.shutdown(socket.SHUT_WR))
        wire.socket = connection
        return wire

    @classmethod
    def _to_pipe(cls, path, headers):
        """As an ordinary file, so a read and a write take turns, and neither times out."""
        import _winapi
        import msvcrt

        def try_open():
            try:
                return _Pipe(path, "r+")
            except OSError as error:
                # That is how the C runtime reports a pipe that is busy.
                if error.errno != errno.EINVAL:
                    raise

        def end_input():
            os.fsync(pipe.fileno())
            _winapi.WriteFile(msvcrt.get_osfhandle(pipe.fileno()), b"")

        pipe = eventually(try_open)
        return cls(io.BufferedReader(pipe), pipe, headers=headers, end_input=end_input)

    def close(self):
        for each in filter(None, (self.writer, self.reader, self.socket)):
            try:
                each.close()
            except OSError:
                continue

    def write(self, data):
        self.writer.write(data)
        self.writer.flush()

    def send(self, message):
        body = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.write(
            b"Content-Length: %d\r\n\r\n%b" % (len(body), body) if self.headers else body + b"\n"
        )

    def receive_bytes(self):
        first = self.reader.readline()
        if not first.endswith(b"\n"):
            raise EOFError
        if not self.headers:
            return first
        assert first.startswith(b"Content-Length: ") and self.reader.readline() == b"\r\n"
        return self.reader.read(int(first.split(b":")[1]))

    def receive(self):
        return json.loads(self.receive_bytes().decode())

    def call(self, method, /, **params):
        self._last_id += 1
        self.send(request(method, params, self._last_id))
        while "method" in (reply := self.receive()):
            self.notifications.append(reply)
        assert reply["id"] == self._last_id, reply
        if "error" in reply:
            raise RpcError(reply["error"])
        return reply["result"]

    def error(self, method, /, **params):
        """The error's `data`, with its `message` and `number`."""
        try:
            result = self.call(method, **params)
        except RpcError as error:
            return {**error.data, "message": error.message, "number": error.number}
        raise AssertionError(f"{method} succeeded: {result}")

    def notification(self, method):
        """The params of the next one, which must be of this kind."""
        message = self.notifications.pop(0) if self.notifications else self.receive()
        assert message.get("method") == method, message
        return message["params"]

    def create(self, session_id, events=(), **header):
        self.call("session.create", sessionId=session_id, **header)
        if events:
            self.append(session_id, events, flush=True)

    def append(self, session_id, events, **options):
        return self.call("session.append", sessionId=session_id, events=events, **options)

    def events(self, session_id, from_seq=0):
        events, page = [], {"hasMore": True, "nextSeq": from_seq}
        while page["hasMore"]:
            page = self.call("session.readFrom", sessionId=session_id, fromSeq=page["nextSeq"])
            events += page["events"]
        return events

    def paged(self, method, key, /, **params):
        page = self.call(method, **params)
        found = page[key]
        while "nextCursor" in page:
            page = self.call(method, **params, cursor=page["nextCursor"])
            found += page[key]
        return found

    def message_ids(self, session_id, **params):
        found = self.paged("session.messages", "messages", sessionId=session_id, **params)
        return [entry["message"].get("id") for entry in found]

    def session_ids(self, **params):
        eventually(lambda: not self.call("session.list", limit=1).get("indexing"))
        return [each["header"]["id"] for each in self.paged("session.list", "sessions", **params)]

    def put(self, session_id, message_id, rating="negative", **more):
        ids = {"sessionId": session_id, "messageId": message_id}
        return self.call("messageFeedback.put", **ids, rating=rating, **more)

    def rate(self, session_id, message_id, rating="negative", **more):
        """Replaces any rating, and returns the item."""
        outcome = self.put(session_id, message_id, rating, **more)
        if not outcome["ok"] and outcome["error"].get("current"):
            version = outcome["error"]["current"]["version"]
            outcome = self.put(session_id, message_id, rating, **more, ifVersion=version)
        assert outcome["ok"], outcome
        return outcome["value"]

    def unrate(self, session_id, item):
        ids = {"sessionId": session_id, "messageId": item["messageId"]}
        return self.call("messageFeedback.delete", **ids, ifVersion=item["version"])

    def ratings(self, session_id):
        return self.call("messageFeedback.list", sessionId=session_id)["value"]["items"]

    def search(self, **filters):
        return self.paged("feedback.search", "entries", **filters)

    def journal(self, **params):
        return self.call("feedback.journal", **params, limit=10_000)["rows"]
