"""Transcripts are written a record at a time, and subscribers always have what a reload has."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess

import pytest

import afterword
from afterword_schemas.messages import blocks_of, message_of
from tests.support import agents, logs, needs
from tests.support.daemons import AFTERWORD
from tests.support.reading import dialogue_of
from tests.support.wire import RpcError


class Subscriber:
    """Keeps a session's events as a client would, and reloads when it is told to."""

    def __init__(self, daemon, session_id, *, revisions):
        self._rpc = daemon.connect()
        self._params = {"sessionId": session_id, "revisions": revisions}
        self.reloads = -1
        self._reload()

    def _reload(self):
        self.reloads += 1
        self.events = self._rpc.events(self._params["sessionId"])
        self._rpc.call("session.subscribe", **self._params, fromSeq=len(self.events))

    def wait_for(self, events):
        """Apply notifications until it has `events`. The socket's timeout fails the test."""
        while self.events != events:
            pending = self._rpc.notifications
            notice = pending.pop(0) if pending else self._rpc.receive()
            params = notice["params"]
            if notice["method"] == "subscription.ended":
                assert params["code"] == "log-replaced"
                self._reload()
                continue
            if revised := params.get("revised"):
                self.events[revised["seq"]] = revised
            self.events += params["events"]

    def close(self):
        self._rpc.close()


def replay(daemon, session_id, steps):
    """Check two subscribers after each step. Return the events, and the reloads with revisions."""
    subscribers = []
    for _ in steps:
        try:
            events = daemon.rpc.events(session_id)
        except RpcError as error:
            assert (error.data["code"], subscribers) == ("session-not-found", [])
            continue
        subscribers = subscribers or [
            Subscriber(daemon, session_id, revisions=each) for each in (True, False)
        ]
        for subscriber in subscribers:
            subscriber.wait_for(events)
    for subscriber in subscribers:
        subscriber.close()
    return events, subscribers[0].reloads


def line_by_line(data, path):
    path.write_bytes(b"")
    for line in data.splitlines(keepends=True):
        logs.add_bytes(path, line)
        yield


def message_by_message(data, path):
    whole = json.loads(data)
    for count in range(1, len(whole["messages"]) + 1):
        staged = path.with_suffix(".new")
        staged.write_text(json.dumps(whole | {"messages": whole["messages"][:count]}))
        staged.replace(path)
        yield


def row_by_row(path, session_id):
    """Take a session's messages and parts out of OpenCode's database, and insert them again."""
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        rows = []
        query = "SELECT * FROM message WHERE session_id = ? ORDER BY time_created, id"
        for message in database.execute(query, (session_id,)).fetchall():
            parts = database.execute("SELECT * FROM part WHERE message_id = ?", message[:1])
            rows += [("message", message), *(("part", part) for part in sorted(parts))]
        for table in ("part", "message"):
            database.execute(f"DELETE FROM {table} WHERE session_id = ?", (session_id,))
    for table, row in rows:
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        yield


def steps_of(path, session_id):
    if path.suffix == ".db":
        return row_by_row(path, session_id)
    return (message_by_message if path.suffix == ".json" else line_by_line)(path.read_bytes(), path)


def read_at_once(start, home, folder, session_id):
    """Return the events from a daemon that never saw the transcript grow."""
    fresh = start(home=home)
    fresh.rpc.call("daemon.attach", path=str(folder))
    return fresh.rpc.events(session_id)


@pytest.mark.parametrize("kind", [*agents.WRITERS[:4], needs.slow(agents.OpenCode)])
def test_an_invented_transcript(kind, start, user_home, tmp_path):
    writer = kind(user_home)
    writer.ask("Run it")
    writer.use_tool("Trying", "no such file", failed=True)
    writer.use_tool("Again", "it worked")
    writer.answer("Done")
    writer.exchange("Wrong turn", "Oops").rewind()
    writer.exchange("Right turn", "Better").compact("So far")
    daemon, steps = start(), steps_of(writer.path, writer.id)
    next(steps)
    daemon.rpc.call("daemon.attach", path=str(writer.folder), agent=writer.agent)
    events, reloads = replay(daemon, writer.id, steps)
    assert events == read_at_once(start, tmp_path / "fresh", writer.folder, writer.id)
    # Here OpenCode's parts come after their message is finished, which rewrites the message.
    assert reloads == 1 or kind is agents.OpenCode


@pytest.mark.slow
@pytest.mark.parametrize("kind", agents.WRITERS)
def test_every_real_transcript(kind, start, user_home, tmp_path):
    samples = needs.corpus("agents")
    shutil.copytree(samples / "home", user_home, dirs_exist_ok=True, copy_function=shutil.copyfile)
    expected = [json.loads(each.read_bytes()) for each in samples.glob(f"expected/{kind.agent}--*")]
    assert expected
    folder, daemon, fresh = user_home / kind.FOLDER, start(), start(home=tmp_path / "fresh")
    fresh.rpc.call("daemon.attach", path=str(folder))
    whole = {each["sessionId"]: fresh.rpc.events(each["sessionId"]) for each in expected}
    fresh.stop()
    for sample in expected:
        session_id = sample["sessionId"]
        steps = steps_of(user_home / sample["file"], session_id)
        next(steps)
        daemon.rpc.call("daemon.attach", path=str(folder), agent=kind.agent)
        events, _ = replay(daemon, session_id, steps)
        assert events == whole[session_id], sample["file"]


def test_an_answer_that_grew_before_the_subscription_is_sent_again(daemon, home, user_home):
    writer = agents.ClaudeCode(user_home)
    writer.ask("Go")
    writer.piece("m", logs.text("Looking")[0])
    daemon.rpc.call("daemon.attach", path=str(writer.folder))
    read = daemon.rpc.events(writer.id)
    writer.piece("m", {"type": "tool_use", "id": "c", "name": "sh", "input": {}})
    writer.exchange("Next", "Yes")
    client = afterword.Client(home)
    with client, client.subscribe(writer.id, len(read), revisions=True) as events:
        revised, call = next(events), next(events)
    assert (revised.seq, call.seq, call.type) == (read[-1]["seq"], len(read), "tool/call")
    assert len(blocks_of(message_of(revised.type, revised.data))) == 2


@pytest.mark.slow
def test_tail_prints_only_what_an_answer_has_gained(rpc, user_home):
    writer = agents.ClaudeCode(user_home)
    writer.ask("Go")
    writer.piece("m", logs.text("Looking")[0])
    rpc.call("daemon.attach", path=str(writer.folder))
    command = [*AFTERWORD, "tail", writer.id]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as tail:
        try:
            assert any("Looking" in line for line in tail.stdout)
            writer.piece("m", {"type": "tool_use", "id": "c", "name": "sh", "input": {}})
            gained = next(line for line in tail.stdout if line.startswith("  "))
            assert gained == "  calls sh {}\n"
        finally:
            tail.kill()


def test_a_rewrite_that_only_a_read_notices_does_not_lose_the_session(rpc, user_home):
    writer = agents.ClaudeCode(user_home).exchange("old question", "yes")
    rpc.call("daemon.attach", path=str(writer.folder))
    assert rpc.session_ids() == [writer.id]
    stamp = writer.path.stat()
    with writer.path.open("r+b") as file:
        file.write(writer.path.read_bytes().replace(b"old question", b"new question"))
    os.utime(writer.path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert rpc.session_ids() == [writer.id]
    assert dialogue_of(rpc.events(writer.id))[0] == ("user", "new question")
