"""The Python client, sending appends without waiting for their answers."""

import os
import signal

import pytest

from afterword import AsyncClient, Client, errors
from tests.support.daemons import end_daemon_of
from tests.support.logs import mark

INVALID = {"type": "turn/start", "data": {}}


def values(client, session_id):
    return [event.data["value"] for event in client.events(session_id)]


def test_appends_keep_their_order_and_what_they_were_given(client):
    client.create_session("s")
    event = mark(0)
    for event["data"]["value"] in range(1000):
        client.append_ahead("s", [event])
    assert client.append("s", [mark(1000)]).first_seq == 1000
    assert values(client, "s") == list(range(1001))


@pytest.mark.slow
def test_at_most_256_go_unanswered_and_a_new_daemon_gets_them(daemon, home):
    with Client(home, timeout=2) as client:
        daemon.rpc.create("s")
        client.info()
        daemon.process.send_signal(signal.SIGSTOP)
        sent = 0
        with pytest.raises(errors.DaemonUnavailable):
            while sent <= 256:
                client.append_ahead("s", [mark(sent)])
                sent += 1
        assert 0 < sent <= 256
        daemon.restart(kill=True)
        client._timeout = None
        assert values(client, "s") == list(range(sent))


def test_a_stream_hears_of_a_refusal_once_and_gets_its_events_back(client):
    client.create_session("s")
    client.append_ahead("s", [INVALID, mark("with it")])
    sent = 0
    with pytest.raises(errors.InvalidEvent) as refusal:
        while sent < 256:
            client.append_ahead("s", [mark(sent)])
            sent += 1
    assert refusal.value.data["unsent"] == [INVALID, mark("with it")]
    assert client.flush("s") == sent
    assert values(client, "s") == list(range(sent))


def test_a_refusal_comes_back_with_its_own_session_and_costs_no_other(client):
    for name in "abcde":
        client.create_session(name)
    for name in "abcd":
        client.append_ahead(name, [mark(name) | {"seq": 7}])
    client.append_ahead("e", [mark("e")])
    assert values(client, "e") == ["e"]
    with pytest.raises(errors.SeqConflict) as by_turn:
        client.record_turn("b", "q", "a")
    with pytest.raises(errors.SeqConflict) as by_flush:
        client.flush("c")
    with pytest.raises(errors.SeqConflict) as by_close:
        client.close()
    raised = by_turn.value, by_flush.value, by_close.value, *by_close.value.data["others"]
    named = [e.data["sessionId"] + e.data["unsent"][0]["data"]["value"] for e in raised]
    assert named[:2] == ["bb", "cc"] and sorted(named[2:]) == ["aa", "dd"]


def test_closing_hands_back_what_no_daemon_answered(daemon, home):
    client = Client(home, start=False)
    client.create_session("s")
    daemon.process.send_signal(signal.SIGSTOP)
    client.append_ahead("s", [mark(1)])
    daemon.kill()
    with pytest.raises(errors.ConnectionLost, match="No daemon is running") as lost:
        client.close()
    assert lost.value.data["unsent"] == [mark(1)]


def test_a_stopping_daemon_loses_none(client, home):
    client.create_session("s")
    for value in range(600):
        if value == 300:
            end_daemon_of(home, signal.SIGTERM)
        client.append_ahead("s", [mark(value)])
    assert values(client, "s") == list(range(600))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_is_another_writer(client):
    client.create_session("s")
    for _ in range(2):
        if (child := os.fork()) == 0:
            try:
                client.append("s", [mark("child")])
            finally:
                os._exit(0)
        os.waitpid(child, 0)
    client.append("s", [mark("parent")])
    assert values(client, "s") == ["child", "child", "parent"]


async def test_the_async_client_sends_ahead_too(home):
    async with AsyncClient(home) as client:
        await client.create_session("s")
        await client.append_ahead("s", [mark(0)])
        await client.append_ahead("s", [INVALID])
        with pytest.raises(errors.InvalidEvent):
            await client.flush("s")
        assert await client.flush("s") == 1
