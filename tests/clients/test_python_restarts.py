"""The Python client, when daemons die and replies are lost."""

import concurrent.futures
import contextlib
import os
import random
import socket
import time

import pytest
import trio

from afterword import AsyncClient, Client, channel, errors, link
from afterword_common.home import owner_pid, socket_path
from tests.support import logs
from tests.support.daemons import KILL, NEVER, end_daemon_of, write_config
from tests.support.logs import mark, turn
from tests.support.wire import PATIENCE


def values(events):
    return [event.data["value"] for event in events]


def test_an_answered_append_needs_no_client_to_outlive_a_kill(client, home):
    write_config(home, f"flush_interval_ms = {NEVER}")
    client.create_session("s")
    for batch in ([1], [1], [1, 1], [2]):
        client.append("s", map(mark, batch))
    end_daemon_of(home)
    with Client(home) as other:
        other.append("s", [mark("rival")])
    client.append("s", [mark(3)])
    assert values(client.events("s")) == [1, 1, 1, 1, 2, "rival", 3]


def test_a_new_clients_event_is_not_taken_for_an_equal_old_one(client, home):
    twin = mark("twin") | {"time": 5}
    client.append(client.create_session("s"), [twin], flush=True)
    with Client(home, timeout=PATIENCE) as new:
        new.info()
        with losing_one_reply(new, delivered=False, meanwhile=lambda: end_daemon_of(home)):
            assert new.append("s", [twin]).first_seq == 1
    assert values(client.events("s")) == ["twin", "twin"]


@pytest.mark.parametrize("reused", [False, True])
def test_a_deleted_session_is_neither_written_back_nor_followed(client, home, reused):
    client.call("session.create", {"sessionId": "s", "createdAt": 1})
    with client.subscribe("s") as events:
        client.append("s", [mark("secret")])
        assert next(events).data == {"value": "secret"}
        end_daemon_of(home)
        with Client(home) as other:
            other.delete_session("s")
            if reused:
                other.create_session("s")
        assert [summary.next_seq for summary in client.sessions()] == [0] * reused
        with pytest.raises(errors.SubscriptionEnded, match="session-deleted"):
            next(events)


@contextlib.contextmanager
def losing_one_reply(client, *, delivered=True, meanwhile=lambda: None):
    """The client's next request gets no reply, whether or not it reaches the daemon."""
    ours, theirs = socket.socketpair()

    def relay():
        with ours, socket.socket(socket.AF_UNIX) as daemon, ours.makefile("rb") as requests:
            request = requests.readline()
            if delivered:
                daemon.connect(socket_path(client.home))
                daemon.sendall(request)
                daemon.recv(1)
            meanwhile()

    client._channel.close()
    client._channel = channel.Channel(link.Link(theirs), PATIENCE)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        relayed = pool.submit(relay)
        yield
        relayed.result()


@pytest.mark.parametrize("delivered", [False, True])
@pytest.mark.parametrize("before", ["nothing", "durable", "pending", "empty", "rival"])
def test_an_append_without_a_reply_is_stored_once(client, home, before, delivered):
    write_config(home, f"flush_interval_ms = {NEVER}")
    twin = mark("twin") | {"time": 5}
    client.create_session("s")
    if before != "nothing":
        client.append("s", [twin, twin], flush=before == "durable")
    if before == "empty":
        client.append("s", [])
    if before == "rival":
        with Client(home) as other:
            other.append("s", [mark("rival")])
    with losing_one_reply(client, delivered=delivered):
        reply = client.append("s", [twin])
    expected = {"nothing": [], "rival": ["twin", "twin", "rival"]}.get(before, ["twin", "twin"])
    assert reply.first_seq == len(expected)
    assert values(client.events("s")) == [*expected, "twin"]


@pytest.mark.parametrize("write", ["append", "delete"])
def test_a_write_without_a_reply_spares_a_new_session_with_its_id(client, home, write):
    client.call("session.create", {"sessionId": "s", "createdAt": 1})
    client.append("s", [mark("old")], flush=True)

    def reuse():
        with Client(home) as other:
            other.delete_session("s")
            other.append(other.create_session("s"), [mark("new")])

    with losing_one_reply(client, meanwhile=reuse):
        if write == "append":
            with pytest.raises(errors.SessionNotFound):
                client.append("s", [mark("secret")])
        else:
            with pytest.raises(errors.ConnectionLost):
                client.delete_session("s")
    client.append("s", [mark("later")])
    assert values(client.events("s")) == ["new", "later"]


def test_an_append_without_a_reply_reaches_a_session_that_the_client_made_anew(client, home):
    client.call("session.create", {"sessionId": "s", "createdAt": 1})
    client.append("s", [mark("old")])
    with Client(home) as other:
        other.delete_session("s")
    client.create_session("s")
    with losing_one_reply(client, delivered=False):
        client.append("s", [mark("new")])
    assert values(client.events("s")) == ["new"]


def test_an_append_that_cannot_be_looked_for_may_have_had_effect(daemon, home):
    with Client(home, start=False) as client:
        client.create_session("s")
        with (
            losing_one_reply(client, meanwhile=daemon.kill),
            pytest.raises(errors.ConnectionLost, match=r"may or may not.*No daemon is running"),
        ):
            client.append("s", [mark(0)], flush=True)


def test_closing_flushes_each_session_that_is_still_there(client, home):
    write_config(home, f"flush_interval_ms = {NEVER}")
    for name in "ab":
        client.append(client.create_session(name), [mark(name)])
    with Client(home) as other:
        other.delete_session("a")
    client.close()
    assert client.append("b", []).durable_seq == 1


def test_a_subscription_learns_of_an_upgrade_that_it_slept_through(client, home, dsh, tmp_path):
    old = logs.write_log(dsh, "s", [*turn(1), *turn(2)], version=3)
    client.attach(dsh)
    with client.subscribe("s", 12) as events:
        end_daemon_of(home)
        new = logs.write_log(tmp_path / "staged", "s", turn(1), version=4)
        new.rename(old.with_name(new.name))
        with pytest.raises(errors.SubscriptionEnded, match="log-replaced"):
            events.get(PATIENCE)


async def test_pages_go_on_after_a_wait_that_was_cancelled_during_a_restart(home):
    async with AsyncClient(home) as client:
        await client.append(await client.create_session("s"), [mark(0), mark(1)], flush=True)
        end_daemon_of(home)
        events, seen = client.events("s"), []
        with trio.move_on_after(0.02):
            seen.append(await anext(events))
        assert values(seen + [event async for event in events]) == [0, 1]


@pytest.mark.parametrize("ahead", [False, True])
@pytest.mark.slow
def test_a_stream_survives_kills_at_any_moment(client, home, ahead):
    chance = random.Random(1)
    client.create_session("s")
    count = 0
    with concurrent.futures.ThreadPoolExecutor() as pool:
        for _ in range(4):
            pid = client.info().pid
            pool.submit(kill_after, chance.uniform(0, 0.1), pid)
            while True:
                if ahead:
                    client.append_ahead("s", [mark(count)])
                else:
                    client.append("s", [mark(count)], flush=chance.random() < 0.3)
                count += 1
                if owner_pid(client.home) != pid:
                    break
    assert values(client.events("s")) == list(range(count))


def kill_after(seconds, pid):
    time.sleep(seconds)
    os.kill(pid, KILL)


def test_a_call_is_not_lost_to_a_daemon_that_was_already_dead(client, home):
    write_config(home, "")
    with socket.socket(socket.AF_UNIX) as dead, concurrent.futures.ThreadPoolExecutor() as pool:
        dead.bind(socket_path(client.home))
        dead.listen()
        dead.settimeout(PATIENCE)
        created = pool.submit(client.create_session)
        with dead.accept()[0] as connection:
            connection.recv(1)
            dead.close()
        assert client.session(created.result()).next_seq == 0


def test_a_lost_reply_never_doubles_a_write(client):
    client.create_session("s")
    with losing_one_reply(client):
        assert client.append("s", turn(1)).next_seq == 6
    with losing_one_reply(client):
        assert client.rate("s", "a1", "negative").rating == "negative"
    with losing_one_reply(client):
        assert client.remark("s", "once")
    with losing_one_reply(client):
        client.call("feedback.record", {"sessionId": "s", "text": "twice"})
    with losing_one_reply(client):
        assert client.observe("s", "noted").note == "noted"
    assert sorted(entry.note or "" for entry in client.search()) == ["", "noted", "once", "twice"]
    assert client.session("s").next_seq == 10
