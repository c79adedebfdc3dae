"""What Afterword is measured against. Each does only the work that it has a match for."""

import itertools
import sqlite3
import sys
import time

import msgspec

from tests.bench import floor
from tests.bench.conversation import Conversation, write_log
from tests.bench.servers import PAGE_REPLY, Server, encode
from tests.support import current_dsh, needs
from tests.support.peer import peer_command


class Dsh(Server):
    """The release whose log format Afterword writes."""

    key, label, is_slow = "dsh", "DSH 0.1.0-rc.8", True

    def command(self):
        return peer_command(self.home)

    def durable_appends(self, session_id, events):
        flush = encode("session.flush", sessionId=session_id)
        return [[request, flush] for request in self.appends(session_id, events, 1)]

    def list_all(self, expected):
        assert len(self.call("session.list")["sessions"]) == expected


class CurrentDsh(Server):
    """It keeps a streamed answer as one event, so it has no match for appends or for a tail."""

    key, label, is_slow = "current", "DSH 0.2.1", True

    def command(self):
        script = needs.ROOT / "tests/peer/current.mjs"
        return [needs.node(22), script, current_dsh.libraries(), self.home]

    def fill(self, session_id, count):
        talk = Conversation()
        write_log(self.home, session_id, list(talk.take(count)))
        self.call("session.upgrade", sessionId=session_id)
        return talk

    def read(self, session_id, from_seq, end, deltas):
        assert not deltas, "It has none to return."
        assert self.send(encode("session.readFrom", sessionId=session_id), PAGE_REPLY).next_seq


class Floor(Server):
    key, label = "floor", "Floor"

    def command(self):
        self.home.mkdir(exist_ok=True)
        return [sys.executable, "-P", floor.__file__, self.home / "requests"]


class Sqlite:
    """In this process, as durable as Afterword: a commit survives a kill, and a flush a power cut.

    It checks nothing and compresses nothing. As for the servers, events are encoded beforehand.
    """

    key, label, is_slow, process = "sqlite", "SQLite", False, None

    def __init__(self, home):
        self.home = home

    def __enter__(self):
        self.home.mkdir(exist_ok=True)
        self._database, self._synchronous = sqlite3.connect(self.home / "sessions.db"), None
        self._database.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE IF NOT EXISTS events (session, seq, json, PRIMARY KEY (session, seq));
            CREATE TABLE IF NOT EXISTS flushes (session PRIMARY KEY, time);
            CREATE TABLE IF NOT EXISTS ratings (session, id, note, PRIMARY KEY (session, id));
        """)
        return self

    def __exit__(self, *_):
        self._database.close()

    def create(self, session_id):
        self._seqs = itertools.count()

    def appends(self, session_id, events, size, flush=False):
        rows = ((session_id, next(self._seqs), msgspec.json.encode(event)) for event in events)
        while batch := list(itertools.islice(rows, size)):
            yield "INSERT INTO events VALUES (?, ?, ?)", batch, flush

    def send(self, request):
        statement, rows, flush = request
        if (synchronous := "FULL" if flush else "NORMAL") != self._synchronous:
            self._database.execute(f"PRAGMA synchronous = {synchronous}")
            self._synchronous = synchronous
        with self._database:
            self._database.executemany(statement, rows)

    def flush(self, session_id):
        self.send(("REPLACE INTO flushes VALUES (?, ?)", [(session_id, time.time_ns())], True))

    def put(self, session_id, message_id):
        row = session_id, message_id, f"Not what I asked for, {time.time_ns()}"
        self.send(("REPLACE INTO ratings VALUES (?, ?, ?)", [row], True))

    def read(self, session_id, from_seq, end):
        query = "SELECT json FROM events WHERE session = ? AND seq >= ? ORDER BY seq"
        rows = self._database.execute(query, (session_id, from_seq)).fetchall()
        assert len(rows) == end - from_seq

    fill, durable_appends = Server.fill, Server.durable_appends
    stream = stream_ahead = Server.stream


REFERENCES = [Dsh, CurrentDsh, Sqlite, Floor]
