"""A home that a release wrote opens, whole, in this one."""

import json
import shutil

import pytest

from tests.support.logs import turn
from tests.support.needs import ROOT

RELEASED = sorted(path for path in (ROOT / "tests/data/released").iterdir() if path.is_dir())


def contents(rpc):
    sessions = {
        session_id: {
            "header": rpc.call("session.get", sessionId=session_id)["header"],
            "events": rpc.events(session_id),
            "ratings": rpc.ratings(session_id),
            "undelivered": rpc.call("feedback.digest", sessionId=session_id)["items"],
        }
        for session_id in rpc.session_ids()
    }
    feedback = {"entries": rpc.search(), "journal": rpc.journal(), **rpc.call("lesson.list")}
    return {"sessions": sessions, **feedback, **rpc.call("lesson.suggest")}


def holds(found, expected):
    """Later releases may add fields."""
    if isinstance(expected, dict):
        return all(key in found and holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


@pytest.mark.parametrize("stored", RELEASED, ids=lambda path: path.name)
def test_it_reads_back_and_takes_more(start, home, cli, stored):
    shutil.copytree(stored, home).chmod(0o700)
    rpc = start().rpc
    assert holds(contents(rpc), json.loads((stored / "expected.json").read_bytes()))
    rpc.append("s/一", turn(9))
    assert rpc.put("s/一", "a9")["ok"]
    cli("doctor")


def test_the_counters_of_0_2_0_still_tell_a_repeat(start, home):
    """Counter 1 is in the session's folder, and 3 only in the write-ahead log."""
    shutil.copytree(ROOT / "tests/data/released/0.2.0", home).chmod(0o700)
    rpc = start().rpc
    answers = [rpc.append("s/一", turn(9), writerId="app", counter=each) for each in (1, 3)]
    assert [(each["firstSeq"], each["nextSeq"]) for each in answers] == [(0, 19), (10, 19)]
