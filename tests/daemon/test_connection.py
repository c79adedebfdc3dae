"""A connection on memory streams, with handlers that know nothing of sessions."""

import contextlib
import json

import pytest
import trio
import trio.testing

from afterword_daemon.api.routes import as_protocol_error, sessions_named
from afterword_daemon.rpc import memory
from afterword_daemon.rpc.connection import Connection
from afterword_daemon.rpc.dispatch import Endpoint
from afterword_daemon.rpc.handlers import Handler
from afterword_schemas.base import Params
from tests.support.wire import line, request


class Step(Params):
    name: str
    session_id: str | None = None
    new_session_id: str | None = None


class Stage:
    """`held` waits for the gate of its name. `quick` has an answer at once."""

    def __init__(self, folder):
        self.started, self.gates, self.runs = [], {}, []
        handlers = {
            "held": Handler(Step, self.held),
            "quick": Handler(Step, self.held, at_once=self.quick),
            "page": Handler(Step, self.page, page_bytes=1),
        }
        self.endpoint = Endpoint(
            handlers,
            subjects=sessions_named,
            explain=as_protocol_error,
            max_message_bytes=2**22,
            private_folder=str(folder),
        )

    async def held(self, caller, step):
        self.started.append(step.name)
        await self.gates.setdefault(step.name, trio.Event()).wait()
        return step.name

    def quick(self, steps):
        self.runs.append(len(steps))
        self.started += (step.name[:10] for step in steps)
        return [step.name for step in steps]

    async def page(self, caller, step):
        return self.quick([step])[0]

    async def open(self, name):
        self.gates[name].set()
        await trio.testing.wait_all_tasks_blocked()

    @contextlib.asynccontextmanager
    async def client(self):
        """Its stream has no buffer: the daemon's end can send only while the test reads."""
        ours, theirs = trio.testing.lockstep_stream_pair()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(Connection(theirs, self.endpoint).serve)
            yield ours
            await ours.aclose()
            for gate in self.gates.values():
                gate.set()


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path)


def step(method, name, *sessions):
    named = dict(zip(("sessionId", "newSessionId"), sessions, strict=False))
    return request(method, {"name": name, **named})


async def send(stream, *messages):
    await stream.send_all(b"".join(map(line, messages)))
    await trio.testing.wait_all_tasks_blocked()


async def results(stream, count):
    data = b""
    while data.count(b"\n") < count:
        data += await stream.receive_some(2**22)
    replies = map(json.loads, data.splitlines())
    return [[e["result"] for e in r] if isinstance(r, list) else r["result"] for r in replies]


async def test_a_request_waits_only_for_those_that_name_its_sessions(stage):
    async with stage.client() as client:
        await send(client, step("held", "a", "A"))
        await send(client, step("held", "b", "B"), step("held", "fork", "A", "B"))
        await send(client, step("quick", "after", "B"), step("quick", "other", "C"))
        assert sorted(stage.started) == ["a", "b", "other"]
        await stage.open("b")
        assert stage.started[3:] == []
        await stage.open("a")
        assert stage.started[3:] == ["fork"]
        await stage.open("fork")
        assert await results(client, 5) == ["other", "b", "a", "fork", "after"]


async def test_requests_sent_ahead_are_answered_together_and_in_one_write(stage):
    names = [str(number) for number in range(30)]
    async with stage.client() as client:
        await send(client, step("held", "slow", "A"), *(step("quick", n, "A") for n in names))
        await stage.open("slow")
        assert (await client.receive_some()).count(b"\n") == 31
        assert stage.started == ["slow", *names] and stage.runs == [30]


async def test_a_listing_waits_for_its_clients_earlier_writes_and_holds_up_nothing(stage):
    async with stage.client() as client:
        await send(client, step("held", "write", "A"), step("page", "list"))
        await send(client, step("quick", "later", "B"))
        assert sorted(stage.started) == ["later", "write"]
        await stage.open("write")
        assert stage.started[2:] == ["list"]


async def test_what_was_admitted_runs_though_the_client_leaves_and_the_daemon_stops(stage):
    async with stage.client() as client:
        await send(client, step("held", "first", "A"), step("quick", "second", "A"))
        stage.endpoint.stopping = True
        await send(client, step("quick", "too late", "B"))
    assert stage.started == ["first", "second"]


async def test_past_the_shared_bound_messages_go_through_a_file_unchanged(stage, monkeypatch):
    monkeypatch.setattr(memory, "_MAX_SPOOLED_BYTES", 0)
    names = ["".join(map(str, range(start, start + 300_000))) for start in range(3)]
    budget = stage.endpoint.budget
    async with stage.client() as client, trio.open_nursery() as nursery:
        batch = [step("page", name) for name in names[1:]]
        nursery.start_soon(client.send_all, line(step("page", names[0])) + line(batch))
        await trio.testing.wait_all_tasks_blocked()
        assert len(stage.started) == 3 and budget.spooled_bytes <= memory.OWN_BYTES
        assert await results(client, 2) == [names[0], names[1:]]
    assert budget.spooled_bytes == budget.request_bytes == 0


async def test_large_requests_wait_for_one_another_and_small_ones_for_none(stage, monkeypatch):
    monkeypatch.setattr(memory, "_MAX_REQUEST_BYTES", 100_000)
    first, second = "1" * 100_000, "2" * 100_000
    async with stage.client() as one, stage.client() as two, stage.client() as three:
        await send(one, step("held", first))
        await send(two, step("quick", second))
        await send(three, step("quick", "small"))
        assert stage.started == [first, "small"]
        await stage.open(first)
        assert await results(two, 1) == [second]
