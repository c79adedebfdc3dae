"""The public methods against a small model, across restarts and lost indexes."""

import itertools
import shutil
import signal
from dataclasses import dataclass, field

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from tests.support import logs, needs

IDS = st.sampled_from(["a", "a", "b", "一/c"])
TARGETS = st.sampled_from(["a1", "a2", "a3"])


@dataclass
class Modelled:
    events: list = field(default_factory=list)
    durable: int = 0
    ratings: dict = field(default_factory=dict)
    given: set = field(default_factory=set)
    requests: list = field(default_factory=list)
    """The counter, events and first seq of each append."""

    def flush(self):
        self.durable = len(self.events)

    def count(self, kind):
        return sum(event["type"] == kind for event in self.events)


class Home(RuleBasedStateMachine):
    def __init__(self, faulty, folder):
        super().__init__()
        self.faulty, self.home, self.old_index = faulty, folder / "home", folder / "old-index"
        self.daemon, self.sessions = faulty.start(self.home), {}
        self.counters = itertools.count()

    def teardown(self):
        self.daemon.end(signal.SIGKILL)

    @property
    def rpc(self):
        return self.daemon.rpc

    def stored(self, session_id):
        if session_id not in self.sessions:
            assert self.rpc.error("session.get", sessionId=session_id)["number"] == 1001
        return self.sessions.get(session_id)

    @initialize()
    def begin(self):
        self.create("a")
        self.append("a", 0, True)

    @rule(session_id=IDS)
    def create(self, session_id):
        if session_id in self.sessions:
            assert self.rpc.error("session.create", sessionId=session_id)["number"] == 1002
        else:
            self.rpc.create(session_id, cwd="/p")
            self.sessions[session_id] = Modelled()

    @rule(session_id=IDS, deltas=st.integers(0, 5), flush=st.booleans())
    def append(self, session_id, deltas, flush):
        if session := self.stored(session_id):
            events = logs.turn(session.count("turn/start") + 1, deltas="x" * deltas)
            counter = next(self.counters)
            result = self.rpc.append(session_id, events, flush=flush, writerId="w", counter=counter)
            session.requests.append((counter, events, len(session.events)))
            assert result["firstSeq"] == len(session.events)
            session.events += events
            assert not flush or result["durableSeq"] == len(session.events)
            session.durable = max(session.durable, result["durableSeq"])

    @rule(session_id=IDS, back=st.integers(1, 3))
    def repeat(self, session_id, back):
        if (session := self.stored(session_id)) and session.requests:
            counter, events, first_seq = session.requests[-back:][0]
            result = self.rpc.append(session_id, events, writerId="w", counter=counter)
            assert (result["firstSeq"], result["nextSeq"]) == (first_seq, len(session.events))

    @rule(session_id=IDS, from_seq=st.integers(0, 20))
    def read(self, session_id, from_seq):
        if session := self.stored(session_id):
            assert (
                logs.unnumbered(self.rpc.events(session_id, from_seq)) == session.events[from_seq:]
            )
            assert len(self.rpc.message_ids(session_id)) == 2 * session.count("turn/start")
            session.flush()

    @rule(session_id=IDS, new_id=IDS)
    def fork(self, session_id, new_id):
        if (session := self.stored(session_id)) and new_id not in self.sessions:
            size = len(session.events)
            self.rpc.call("session.fork", sessionId=session_id, beforeSeq=size, newSessionId=new_id)
            session.flush()
            self.sessions[new_id] = Modelled(list(session.events), size)

    @rule(session_id=IDS, message_id=TARGETS, up=st.booleans(), knows=st.booleans())
    def put(self, session_id, message_id, up, knows):
        if session := self.stored(session_id):
            current, rating = session.ratings.get(message_id), "positive" if up else "negative"
            version = current["version"] if current and knows else None
            outcome = self.rpc.put(session_id, message_id, rating, ifVersion=version)
            session.flush()
            if int(message_id[1]) > session.count("turn/start"):
                assert outcome["error"]["code"] == "target-not-found"
            elif current and not knows:
                assert outcome["error"] == {"code": "version-conflict", "current": current}
            else:
                assert outcome["value"]["rating"] == rating
                session.ratings[message_id] = outcome["value"]

    @rule(session_id=IDS, message_id=TARGETS)
    def unrate(self, session_id, message_id):
        if (session := self.stored(session_id)) and message_id in session.ratings:
            assert self.rpc.unrate(session_id, session.ratings.pop(message_id))["ok"]

    @rule(session_id=IDS)
    def digest(self, session_id):
        if session := self.stored(session_id):
            items = self.rpc.call("feedback.digest", sessionId=session_id)["items"]
            downs = {r["version"] for r in session.ratings.values() if r["rating"] == "negative"}
            assert {item["version"] for item in items} == downs - session.given
            self.rpc.call("feedback.consume", sessionId=session_id, items=items)
            session.given |= downs

    @rule(session_id=IDS)
    def delete(self, session_id):
        self.rpc.call("session.delete", sessionId=session_id)
        self.sessions.pop(session_id, None)

    @rule()
    def list_and_search(self):
        assert sorted(self.rpc.session_ids()) == sorted(self.sessions)
        versions = [r["version"] for each in self.sessions.values() for r in each.ratings.values()]
        assert sorted(entry["version"] for entry in self.rpc.search()) == sorted(versions)

    @rule(
        how=st.sampled_from(["stop", "kill", "power-cut"]),
        index=st.sampled_from(["kept", "deleted", "stale"]),
    )
    def restart(self, how, index):
        if how == "power-cut":
            self.daemon.cut_power()
        else:
            self.daemon.end(signal.SIGTERM if how == "stop" else signal.SIGKILL)
        self.swap_index(index)
        self.daemon = self.faulty.start(self.home)
        for session_id, session in self.sessions.items():
            events = logs.unnumbered(self.rpc.events(session_id))
            assert len(events) >= (session.durable if how == "power-cut" else len(session.events))
            assert events == session.events[: len(events)]
            assert not events or events[-1]["type"] == "turn/end"
            session.events = events
            session.requests = [each for each in session.requests if each[2] < len(events)]
            session.flush()

    def swap_index(self, index):
        """A stale index is the one from the restart before."""
        present = self.home.with_name("present-index")
        present.mkdir()
        for path in self.home.glob("index.db*"):
            shutil.move(path, present)
        source = {"kept": present, "stale": self.old_index}.get(index)
        for path in source.glob("*") if source else ():
            shutil.copy(path, self.home)
        shutil.rmtree(self.old_index, ignore_errors=True)
        present.rename(self.old_index)

    @invariant()
    def ratings_agree(self):
        for session_id, session in self.sessions.items():
            assert self.rpc.ratings(session_id) == list(session.ratings.values())


def test_the_daemon_behaves_as_its_model(faulty, tmp_path):
    runs = itertools.count()
    run_state_machine_as_test(
        lambda: Home(faulty, tmp_path / str(next(runs))),
        settings=settings(max_examples=needs.repeats(3, 25), stateful_step_count=40),
    )
