"""DSH's own libraries and recordings as the oracle."""

import copy
import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import logs, needs
from tests.support.logs import answer, delta, question, replacing, tool_result, turn, turns
from tests.support.peer import running_peer
from tests.support.wire import RpcError


def test_the_recordings_round_trip_and_dsh_opens_what_we_wrote(daemon):
    recorded = logs.expectations(needs.corpus("recorded-v0"))
    assert len(recorded) == 80
    for session in recorded:
        header = {k: v for k, v in session["header"].items() if k not in ("version", "id")}
        daemon.rpc.create(session["sessionId"], **header)
        for first in range(0, len(session["events"]), 37):
            daemon.rpc.append(session["sessionId"], session["events"][first : first + 37])
    rpc = daemon.restart()
    for session in recorded:
        session_id = session["sessionId"]
        assert rpc.call("session.get", sessionId=session_id)["header"] == session["header"]
        assert rpc.events(session_id) == session["events"]
        assert rpc.message_ids(session_id, view="model") == session["modelMessageIds"]
        assert all(rpc.put(session_id, target)["ok"] for target in session["ratable"])
        assert not any(rpc.put(session_id, target)["ok"] for target in session["notRatable"])
    daemon.stop()
    with running_peer(daemon.home) as peer:
        for session in recorded:
            opened = peer.call("session.inspect", sessionId=session["sessionId"])
            assert opened["events"][: session["nextSeq"]] == session["events"]


def test_we_continue_what_dsh_wrote_and_dsh_continues_that(start, home):
    home.mkdir(mode=0o700)
    with running_peer(home) as peer:
        peer.call("session.create", sessionId="s", cwd="/p")
        peer.append("s", turn(1, deltas="abcd"))
        theirs = peer.call("command.execute", sessionId="s", line="/feedback theirs")
    daemon = start()
    daemon.rpc.append("s", turn(2, deltas="efgh"))
    ours = daemon.rpc.call("command.execute", sessionId="s", line="/feedback ours")
    assert ours["result"]["text"].split("\n")[0] == theirs["result"]["text"].split("\n")[0]
    daemon.rpc.call("session.fork", sessionId="s", beforeSeq=10, newSessionId="fork")
    written = daemon.rpc.events("s")
    daemon.stop()
    with running_peer(home) as peer:
        assert peer.call("session.inspect", sessionId="s")["events"] == written
        assert peer.call("session.inspect", sessionId="fork")["events"] == written[:10]
        peer.call("session.resume", sessionId="s")
        peer.append("s", turn(3))
    assert start().rpc.message_ids("s")[-2:] == ["q3", "a3"]


class Side:
    """Names versions by their order of appearance, so that two servers' answers compare."""

    def __init__(self, wire):
        self.wire, self.versions = wire, []

    def ask(self, method, params, version):
        if method != "messageFeedback.list":
            known = version is not None and version < len(self.versions)
            params = {
                **params,
                "ifVersion": self.versions[version] if known else version and "stale",
            }
            params["ifVersion"] = params["ifVersion"] or None
        return self.plain(self.wire.call(method, **params))

    def plain(self, value):
        if isinstance(value, list):
            return [self.plain(member) for member in value]
        if not isinstance(value, dict):
            return value
        if "version" in value:
            assert value["createdAt"] <= value["updatedAt"]
            if value["version"] not in self.versions:
                self.versions.append(value["version"])
            return value | {
                "version": self.versions.index(value["version"]),
                "createdAt": 0,
                "updatedAt": 0,
            }
        return {key: self.plain(member) for key, member in value.items()}


@pytest.mark.parametrize("seed", [needs.slow(1), 2])
def test_random_rating_calls_get_dshs_answers(rpc, dsh, seed):
    chance, outcomes, latest = random.Random(seed), set(), {}
    events = [*turns(3), answer([], "empty"), replacing(answer("new", "swap"), 3, 3, [3])]
    notes = [None, None, "a", " b ", " ", "\ufeff", "\u0085", "\x1c", "好" * 2731, "x" * 8192]
    with running_peer(dsh) as peer:
        sides = [Side(rpc), Side(peer)]
        for side, session_id in itertools.product(sides, "st"):
            side.wire.call("session.create", sessionId=session_id, cwd="/p")
            side.wire.append(session_id, events)
        for _ in range(600):
            verb = chance.choice(["put", "put", "put", "delete", "list"])
            params = {"sessionId": chance.choice("sssstttx")}
            if verb != "list":
                params["messageId"] = chance.choice(
                    [*["a1", "a2", "a3"] * 3, "q1", "empty", "swap"]
                )
            if verb == "put":
                params["rating"] = chance.choice(["positive", "negative"])
                params |= {"note": note} if (note := chance.choice(notes)) is not None else {}
            key = (params["sessionId"], params.get("messageId"))
            version = chance.choice([latest.get(key), latest.get(key), None, chance.randrange(50)])
            ours, theirs = (side.ask(f"messageFeedback.{verb}", params, version) for side in sides)
            assert ours == theirs, (verb, params, version)
            outcomes.add((verb, ours.get("error", {}).get("code")))
            if ours["ok"] and verb != "list":
                latest[key] = ours["value"].get("version")
    assert len(outcomes) == 11


VALID = [
    *turn(2),
    delta("x"),
    {
        "type": "assistant/chunk",
        "data": {
            "turn": 1,
            "step": 1,
            "chunk": {
                "type": "tool-call-delta",
                "index": 0,
                "id": "c",
                "name": "n",
                "argumentsDelta": "{",
            },
        },
    },
    answer([{"type": "tool-call", "id": "c1", "name": "echo", "arguments": "{}"}], "call"),
    answer([], "usage") | {"sourceEventSeqs": []},
    tool_result("out", "t2") | {"sourceEventSeqs": [0]},
    replacing(tool_result("pruned", "t1"), 6, 6, [6]),
    replacing(question("summary", "sum", kind="plugin"), 2, 3, [2, 3]),
    {
        "type": "turn/end",
        "data": {"turn": 2, "reason": {"kind": "aborted", "reason": {"kind": "user"}}},
    },
    {
        "type": "turn/end",
        "data": {"turn": 2, "reason": {"kind": "error", "error": {"message": "m", "code": "C"}}},
    },
    {
        "type": "request/header",
        "data": {
            "reason": "initial",
            "header": {
                "adapterDefaults": {"maxTokens": True},
                "config": {
                    "provider": "p",
                    "model": "m",
                    "maxTokens": 5,
                    "reasoningEffort": "high",
                },
            },
        },
    },
    {
        "type": "tool/call",
        "data": {"turn": 2, "step": 1, "callId": "c1", "name": "echo", "arguments": "{}"},
    },
    {"type": "session/title", "data": {"title": "t"}},
    {"type": "session/end-seed", "data": {}},
    {"type": "feedback/record", "data": {"text": "t"}},
    logs.mark(1) | {"time": 5},
]
ODD = [
    None,
    True,
    False,
    0,
    -1,
    1,
    2,
    1.5,
    -0.0,
    2**53,
    1e300,
    "",
    "x",
    "\ud83d",
    "fallback",
    [],
    {},
    [None],
    {"kind": "x"},
]
KEYS = [
    "extra",
    "kind",
    "id",
    "content",
    "turn",
    "step",
    "source",
    "reason",
    "ignorable",
    "time",
    "trigger",
    "messagePrefix",
]


def places(value):
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@st.composite
def nearly_valid_events(draw):
    event = copy.deepcopy(draw(st.sampled_from(VALID)))
    for _ in range(draw(st.integers(0, 2))):
        holder, key = draw(st.sampled_from(list(places(event))))
        change = draw(st.sampled_from(["set", "add", "drop"]))
        if change == "drop":
            del holder[key]
        else:
            key = (
                draw(st.sampled_from(KEYS)) if change == "add" and isinstance(holder, dict) else key
            )
            holder[key] = copy.deepcopy(draw(st.sampled_from(ODD)))
    return [event] * draw(st.sampled_from([1, 1, 3]))


def test_dsh_opens_whatever_append_accepts(daemon):
    names, accepted = itertools.count(), []
    with running_peer(daemon.home) as peer:

        @settings(max_examples=needs.repeats(25, 250))
        @given(st.lists(nearly_valid_events(), min_size=4, max_size=12))
        def check(batches):
            session_id = f"s{next(names)}"
            daemon.rpc.create(session_id, [*turn(1), tool_result("long", "t1")])
            for batch in batches:
                try:
                    daemon.rpc.append(session_id, batch)
                    accepted.append(True)
                except RpcError as error:
                    assert error.data["code"] in ("invalid-event", "invalid-params")
                    accepted.append(False)
            written = daemon.rpc.events(session_id)
            assert len(peer.call("session.inspect", sessionId=session_id)["events"]) >= len(written)

        check()
    assert 0.2 < sum(accepted) / len(accepted) < 0.95
