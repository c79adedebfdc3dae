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
    """Appends turns to a session of its own and rates them, remembering what it was answered.

    One that `numbers` its requests sends the unanswered one again. The other never resends.
    """

    def __init__(self, session_id, seed, *, numbers):
        self.session_id, self.chance, self.numbers = session_id, random.Random(seed), numbers
        self.answered, self.unanswered, self.versions, self.turns = [], [], {}, 0

    def work(self, rpc):
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                self.turns += 1
                text = self.chance.randbytes(self.chance.choice([10, 10, 5000])).hex()
                self.unanswered = logs.turn(self.turns, answered=text, deltas="abcd")
                self.send(rpc)
                if self.chance.random() < 0.1:
                    item = rpc.rate(self.session_id, f"a{self.turns}")
                    self.versions[item["messageId"]] = item["version"]

    def send(self, rpc):
        number = {"writerId": "soak", "counter": self.turns} if self.numbers else {}
        rpc.append(self.session_id, self.unanswered, flush=self.chance.random() < 0.1, **number)
        self.answered, self.unanswered = self.answered + self.unanswered, []

    def check(self, rpc):
        if self.numbers and self.unanswered:
            self.send(rpc)
        events = logs.unnumbered(rpc.events(self.session_id))
        assert len(events) >= len(self.answered), "answered events were lost"
        assert events in (self.answered, self.answered + self.unanswered), "not what was sent"
        self.answered, self.unanswered, self.turns = events, [], len(events) // 10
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
                writers = [Writer(f"s{kill}-{n}", kill + n, numbers=n % 2) for n in range(WRITERS)]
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
            totals.update(events=len(writer.answered), ratings=len(writer.versions))
    run(home, "doctor", "--repair", timeout=None)
    return totals


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        totals = soak(f"{folder}/home", int(sys.argv[1]) if sys.argv[1:] else 500)
    print(
        "Nothing was lost or doubled:",
        ", ".join(f"{count:,} {name}" for name, count in totals.items()),
    )
