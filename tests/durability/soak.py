"""`kill -9` under load from several clients: python -m tests.durability.soak [KILLS]"""

import concurrent.futures
import contextlib
import random
import sys
import tempfile
import time
from collections import Counter

from tests.support import logs
from tests.support.daemons import Daemon, run

WRITERS = 4
KILLS_PER_SESSION = 10


class Writer:
    """Appends turns to a session of its own and rates them, remembering what it was promised."""

    def __init__(self, session_id, seed):
        self.session_id, self.chance = session_id, random.Random(seed)
        self.sent, self.durable, self.versions, self.turns = [], 0, {}, 0

    def work(self, rpc):
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                self.turns += 1
                text = self.chance.randbytes(self.chance.choice([10, 10, 5000])).hex()
                events = logs.turn(self.turns, answered=text, deltas="abcd")
                self.sent += events
                done = rpc.append(self.session_id, events, flush=self.chance.random() < 0.2)
                self.durable = max(self.durable, done["durableSeq"])
                if self.chance.random() < 0.2:
                    item = rpc.rate(self.session_id, f"a{self.turns}")
                    self.versions[item["messageId"]] = item["version"]
                    self.durable = len(self.sent)

    def check(self, rpc):
        events = logs.unnumbered(rpc.events(self.session_id))
        assert len(events) >= self.durable, "durable events were lost"
        assert events == self.sent[: len(events)], "the log is not what was sent"
        assert len(events) % 10 == 0, "half of an append is there"
        self.sent, self.durable, self.turns = events, len(events), len(events) // 10
        stored = {item["messageId"]: item["version"] for item in rpc.ratings(self.session_id)}
        assert self.versions.items() <= stored.items(), "an acknowledged rating was lost"
        assert all(int(target[1:]) <= self.turns for target in stored), "a rating has no target"


def soak(home, kills):
    """Counts of what was checked."""
    chance, everyone = random.Random(kills), []
    with (
        concurrent.futures.ThreadPoolExecutor(WRITERS) as pool,
        contextlib.closing(Daemon(home)) as daemon,
    ):
        for kill in range(kills):
            if kill % KILLS_PER_SESSION == 0:
                writers = [Writer(f"s{kill}-{n}", kill + n) for n in range(WRITERS)]
                everyone += writers
                for writer in writers:
                    daemon.rpc.create(writer.session_id)
            working = [pool.submit(writer.work, daemon.connect()) for writer in writers]
            time.sleep(chance.uniform(0.02, 0.3))
            daemon.process.kill()
            for future in working:
                future.result()
            daemon.restart(kill=True)
            for writer in writers:
                writer.check(daemon.rpc)
        totals = Counter(kills=kills)
        for writer in everyone:
            writer.check(daemon.rpc)
            totals.update(events=writer.durable, ratings=len(writer.versions))
    run(home, "doctor", "--repair", timeout=None)
    return totals


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        totals = soak(f"{folder}/home", int(sys.argv[1]) if sys.argv[1:] else 500)
    print("Nothing was lost:", ", ".join(f"{count:,} {name}" for name, count in totals.items()))
