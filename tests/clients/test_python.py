import asyncio
import concurrent.futures
import signal

import pytest
import trio
import trio.testing

import afterword
from afterword import AsyncClient, Client, connection, errors
from tests.support import logs
from tests.support.daemons import KILL, end_daemon_of, is_owned, write_config
from tests.support.logs import mark, turn
from tests.support.wire import PATIENCE


def test_a_turn_is_recorded_and_rated_without_a_running_daemon(client):
    session = client.create_session()
    answer = client.record_turn(session, "2 + 2?", "5", model="m")
    first = client.rate(session, answer, "negative", note="Wrong", category="task-result")
    assert client.ratings(session) == [first]
    assert client.rate(session, answer, "positive").note is None
    with pytest.raises(errors.VersionConflict) as conflict:
        client.rate(session, answer, "negative", if_version=first.version)
    assert conflict.value.current.rating == "positive"
    client.unrate(session, answer)
    assert [row.kind for row in client.journal()] == ["rating", "rating", "deleted"]


def test_errors_are_typed(client):
    client.create_session("s")
    client.append("s", turn(1)[:-1])
    for kind, call in [
        (errors.SessionExists, lambda: client.create_session("s")),
        (errors.SessionNotFound, lambda: client.ratings("t")),
        (errors.SessionNotFound, lambda: list(client.events("t"))),
        (errors.TargetNotFound, lambda: client.rate("s", "q1", "positive")),
        (errors.NoteBlank, lambda: client.rate("s", "a1", "positive", note=" ")),
        (errors.NoteTooLarge, lambda: client.rate("s", "a1", "positive", note="é" * 5000)),
        (errors.InvalidParams, lambda: client.rate("s", "a1", "up")),
        (errors.InvalidEvent, lambda: client.append("s", [{"type": "new", "data": {}}])),
        (errors.TurnOpen, lambda: client.record_turn("s", "q", "a")),
    ]:
        with pytest.raises(kind) as raised:
            call()
        assert isinstance(raised.value, afterword.AfterwordError)
    with pytest.raises(errors.InvalidParams, match="negative, positive"):
        client.rate("s", "a1", "up")
    for events in (mark(1), [turn(2), mark(1)]):
        with pytest.raises(TypeError, match="flat list"):
            client.append("s", events)


def test_a_daemon_that_cannot_start_says_why(home):
    with pytest.raises(errors.DaemonUnavailable, match="No daemon is running"):
        Client(home, start=False).info()
    write_config(home, "flush_intervall_ms = 5")
    with pytest.raises(errors.DaemonUnavailable, match="flush_intervall_ms"):
        Client(home).info()
    assert not is_owned(home)


@pytest.mark.slow
def test_iterators_page(client):
    for number in range(120):
        client.create_session(f"s{number}")
    client.append("s0", [*logs.turns(60), *[mark("x" * 2**20)] * 9])
    for number in range(1, 61):
        client.rate("s0", f"a{number}", "negative")
        client.observe("s0", "noted")
    assert len({summary.header.id for summary in client.sessions()}) == 120
    assert [event.seq for event in client.events("s0")] == list(range(369))
    assert len(list(client.messages("s0", order="desc"))) == 120
    assert len(list(client.search())) == 120


def test_writers_that_share_a_session_take_turns(client, home):
    client.create_session("s")

    def write(_):
        with Client(home) as own:
            for _ in range(10):
                own.record_turn("s", "q", "a")

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    started = [event.data["turn"] for event in client.events("s") if event.type == "turn/start"]
    assert started == list(range(1, 41))


def test_a_newer_client_names_both_versions(client, monkeypatch):
    monkeypatch.setattr(connection, "__version__", "99.0")
    for method, params in [("session.rename", {}), ("session.list", {"starred": True})]:
        with pytest.raises(afterword.AfterwordError) as raised:
            client.call(method, params)
        for part in (client.info().version, "99.0", "afterword stop"):
            assert part in str(raised.value)


def test_the_digest_is_used_up_only_if_its_block_succeeds(client):
    session = client.create_session()
    client.rate(session, client.record_turn(session, "q", "a"), "negative", note="too terse")
    with pytest.raises(ZeroDivisionError), client.digest(session) as text:
        raise ZeroDivisionError
    with client.digest(session) as again:
        assert again == text and "too terse" in text
    with client.digest(session) as text:
        assert text is None


@pytest.mark.parametrize("how", [KILL, signal.SIGTERM])
def test_subscriptions_resume_without_a_gap(client, home, how):
    client.create_session("s")
    client.create_session("doomed")
    with (
        client.subscribe("s") as events,
        client.subscribe_feedback() as rows,
        client.watch() as changes,
    ):
        client.append("s", turn(1), flush=True)
        assert [next(events).seq for _ in range(6)] == list(range(6))
        end_daemon_of(home, how)
        client.append("s", turn(2))
        client.rate("s", "a2", "positive")
        client.delete_session("doomed")
        assert [next(events).seq for _ in range(6)] == list(range(6, 12))
        assert [next(rows).row.kind for _ in range(2)] == ["rating", "session-deleted"]
        seen = {}
        while "doomed" not in seen or getattr(seen.get("s"), "next_seq", 0) < 12:
            change = next(changes)
            seen[change.session_id] = change.summary
        assert seen["doomed"] is None and events.get(0) is None
        client.delete_session("s")
        with pytest.raises(errors.SubscriptionEnded, match="session-deleted"):
            next(events)


def test_closing_a_subscription_ends_another_threads_loop(client):
    subscription = client.watch()
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        looping = pool.submit(list, subscription)
        subscription.close()
        assert looping.result(PATIENCE) == []


@pytest.mark.parametrize("run", [trio.run, lambda main: asyncio.run(main())], ids=["trio", "aio"])
def test_the_async_client(home, run):
    async def main():
        async with AsyncClient(home) as client, await client.subscribe_feedback() as rows:
            session = await client.create_session()
            answer = await client.record_turn(session, "q", "a")
            item = await client.rate(session, answer, "negative")
            assert (await anext(rows)).row.version == item.version
            async with client.digest(session) as text:
                assert text.startswith("[User feedback]")
            with pytest.raises(errors.SessionNotFound):
                await anext(client.events("other"))
            return [event.seq async for event in client.events(session)]

    assert run(main) == list(range(6))


def test_the_async_client_has_every_method():
    public = {name for name in dir(Client) if not name.startswith("_")}
    assert public - set(dir(AsyncClient)) == {"close", "open_channel"}


async def test_a_cancelled_wait_loses_nothing(home):
    async with AsyncClient(home) as client:
        await client.create_session("s")
        async with await client.subscribe("s") as events:
            with trio.move_on_after(0.05):
                await anext(events)
            await client.append("s", [mark(1)], flush=True)
            assert (await anext(events)).data == {"value": 1}


async def test_idle_subscriptions_leave_the_threads_to_calls(home):
    async with (
        AsyncClient(home) as client,
        await client.watch() as changes,
        trio.open_nursery() as nursery,
    ):
        nursery.start_soon(anext, changes)
        await trio.testing.wait_all_tasks_blocked()
        assert trio.to_thread.current_default_thread_limiter().borrowed_tokens == 0
        await client.create_session()
