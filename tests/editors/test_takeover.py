"""A conversation that the proxy recorded, whose agent's transcript is attached afterwards."""

import contextlib
import json
import shutil
import time

import pytest

from afterword import Client, events
from tests.support import agents
from tests.support.wire import RpcError


@pytest.fixture
def recorded(daemon, home, user_home, tmp_path):
    """The same two turns in the transcript and in our log, where the second has another id."""
    codex = agents.Codex(user_home, "s", tmp_path, started=int(time.time() * 1000) - 60_000)
    codex.ask("one")
    said = [{"type": "output_text", "text": "first"}]
    codex.line("response_item", type="message", role="assistant", id="msg_1", content=said)
    codex.exchange("two", "second")
    with Client(home) as client:
        client.create_session("s", cwd=tmp_path)
        for turn, (asked, answered) in enumerate([("one", "first"), ("two", "second")], 1):
            said = [events.question(asked), events.answer(turn, answered, f"msg_{turn}")]
            whole = [*events.turn_start(turn), *said, *events.turn_end(turn)]
            client.append("s", [event | {"time": codex.clock} for event in whole])
        client.rate("s", "msg_1", "negative", note="wrong")
        client.remark("s", "slow")
    return codex


def listed(rpc):
    return {s["header"]["id"]: s["agent"] for s in rpc.call("session.list")["sessions"]}


def notes(rpc):
    return sorted(entry["note"] for entry in rpc.search())


def test_the_transcript_takes_over_once_it_goes_further(recorded, daemon):
    rpc = daemon.rpc
    rpc.call("daemon.attach", path=str(recorded.folder))
    recorded.name("Renamed, which is no new turn")
    assert listed(rpc) == {"s": "afterword"}
    recorded.exchange("in a terminal", "third")
    for reach in (daemon.connect, lambda: daemon.restart(kill=True)):
        rpc = reach()
        assert listed(rpc) == {"s": "codex"}
        assert len(rpc.message_ids("s")) == 6
        assert [item["messageId"] for item in rpc.ratings("s")] == ["msg_1"]
        assert notes(rpc) == ["slow", "wrong"]
    recorded.path.unlink()
    assert listed(rpc) == {"s": "codex"}
    assert (len(rpc.message_ids("s")), notes(rpc)) == (6, ["slow", "wrong"])


def test_a_rated_answer_that_the_transcript_names_otherwise_stays_readable(recorded, rpc):
    rpc.rate("s", "msg_2", note="also wrong")
    recorded.exchange("in a terminal", "third")
    rpc.call("daemon.attach", path=str(recorded.folder))
    assert listed(rpc)["s"] == "codex"
    assert notes(rpc) == ["also wrong", "slow", "wrong"]
    (entry,) = rpc.search(query="also")
    assert rpc.events(entry["branch"], entry["seq"])[0]["data"]["message"]["id"] == "msg_2"


@pytest.mark.parametrize("fault", ["error", "power-cut"])
@pytest.mark.slow
def test_a_fault_at_any_point_of_it_loses_nothing(recorded, daemon, faulty, tmp_path, fault):
    daemon.rpc.rate("s", "msg_2", note="also wrong")
    daemon.rpc.call("daemon.attach", path=str(recorded.folder))
    daemon.stop()
    before = recorded.path.read_bytes()
    # The calls after these are the keeper's.
    for calls in range(11):
        recorded.path.write_bytes(before)
        home = shutil.copytree(daemon.home, tmp_path / f"home{calls}")
        with faulty.start(home) as struck:
            assert listed(struck.rpc) == {"s": "afterword"}
            disarm = struck.arm(fault, calls)
            recorded.exchange("in a terminal", "third")
            with contextlib.suppress(RpcError, EOFError, OSError):
                listed(struck.rpc)
            disarm()
            if fault == "error":
                assert len(struck.rpc.ratings("s")) == 2
        with faulty.start(home) as restarted:
            rpc = restarted.rpc
            assert listed(rpc)["s"] == "codex"
            assert len(rpc.message_ids("s")) == 6
            assert notes(rpc) == ["also wrong", "slow", "wrong"]
            (entry,) = rpc.search(query="also")
            assert "msg_2" in rpc.message_ids(entry["branch"])


def test_another_conversation_with_the_same_id_takes_nothing_over(recorded, rpc, tmp_path):
    stranger = agents.Codex(tmp_path / "other", "s", started=recorded.clock)
    stranger.exchange("one", "something else").exchange("two", "more")
    rpc.call("daemon.attach", path=str(stranger.folder))
    assert listed(rpc) == {"s": "afterword"}


@pytest.mark.parametrize("is_attached", [False, True])
def test_the_hook_rates_the_answer_that_was_given_outside(recorded, rpc, cli, is_attached):
    if is_attached:
        rpc.call("daemon.attach", path=str(recorded.folder))
    recorded.exchange("in a terminal", "third")
    event = {"session_id": "s", "transcript_path": recorded.address, "prompt": "-1: worse"}
    reply = json.loads(cli("hook", "--rate", input=json.dumps(event)).stdout)
    assert '👎 for "third"' in reply["reason"]
    assert notes(rpc) == ["slow", "worse", "wrong"]
