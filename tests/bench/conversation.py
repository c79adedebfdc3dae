"""Seeded conversations, streamed a token at a time as DSH 0.1.0 logs them.

The text is the Python language reference, which every Python carries: real prose and code.
"""

import os
import random
import re
import time
import uuid
from pydoc_data.topics import topics

import msgspec

from afterword_daemon.log import packing
from afterword_schemas.sessions import NewEvent
from tests.support import logs

# About 3.5 characters each, like the deltas in recordings of DSH.
_TOKENS = re.findall(r" ?\w{1,5}|\s+|[^\w\s]{1,2}", re.sub(r" +", " ", "".join(topics.values())))
_MODELS = ["quick-1", "careful-2", "large-3"]
_CATEGORIES = ["task-result", "instruction-following", "resource-cost", "other"]


class Conversation:
    """`answers` holds the id of each answer taken so far."""

    def __init__(self, seed=0, tokens=(100, 700)):
        self._random = random.Random(seed)
        self._tokens = tokens
        self._turns = self.length = 0
        self.answers = []

    def take(self, count):
        """Whole turns, until there are at least `count` events in all."""
        while self.length < count:
            yield from self.turn()

    def turn(self):
        self._turns += 1
        step = {"turn": self._turns, "step": 1}
        chunks, blocks = [], []
        for index, kind in enumerate(("reasoning", "text")):
            tokens = self._passage(self._random.randint(*self._tokens) // 2)
            blocks.append({"type": kind, "text": "".join(tokens)})
            chunks.append({"type": "block-start", "index": index, "blockType": kind})
            chunks += ({"type": f"{kind}-delta", "index": index, "text": t} for t in tokens)
            chunks.append({"type": "block-end", "index": index, "block": blocks[-1]})
        chunks.append({"type": "finish", "reason": {"kind": "stop"}})
        self.answers.append(self._id())
        answer = logs.answer(blocks, self.answers[-1], self._turns, self._pick(_MODELS))
        first_chunk = self.length + 3
        events = [
            {"type": "turn/start", "data": {"turn": self._turns}},
            {"type": "step/start", "data": step},
            logs.question(self.text(30), self._id()),
            *({"type": "assistant/chunk", "data": {**step, "chunk": chunk}} for chunk in chunks),
            answer | {"sourceEventSeqs": list(range(first_chunk, first_chunk + len(chunks)))},
            *logs.turn(self._turns)[-2:],
        ]
        self.length += len(events)
        return events

    def rating(self, message_id, time):
        """An item as DSH stores it."""
        more = {"note": self.text(20) + ".", "category": self._pick(_CATEGORIES)}
        return logs.item(message_id, self._id(), time, self._pick(["positive", "negative"]), **more)

    def text(self, tokens):
        return "".join(self._passage(tokens))

    def _pick(self, choices):
        return self._random.choice(choices)

    def _passage(self, count):
        start = self._random.randrange(len(_TOKENS) - count)
        return _TOKENS[start : start + count]

    def _id(self):
        return str(uuid.UUID(int=self._random.getrandbits(128), version=4))


def write_home(home, sessions, *, ratings_each=0):
    """Short sessions in 100 projects, over a year, written straight to disk. Returns one answer."""
    for number in range(sessions):
        talk = Conversation(number, tokens=(10, 40))
        session_id, project = f"session-{number}", f"project-{number % 100}"
        created = logs.CREATED + number * 365 * 86_400_000 // sessions
        events = [e for _ in range(ratings_each or 1) for e in talk.turn()]
        if ratings_each:
            events += [logs.put_event(session_id, talk.rating(id, created)) for id in talk.answers]
        write_log(home, session_id, events, project, created)
    age(home)
    return session_id, talk.answers[0]


def age(folder):
    """Like a real history, it is on the disk, and was not written a moment ago."""
    long_ago = time.time() - 86_400
    for path in folder.rglob("*"):
        os.utime(path, (long_ago, long_ago))
    os.sync()


def write_log(home, session_id, events, project="project", created=logs.CREATED):
    """As DSH 0.1.0 stores it."""
    timed = [{"time": created + seq, **event} for seq, event in enumerate(events)]
    rows = packing.to_text(packing.to_rows(msgspec.convert(timed, list[NewEvent]), 0, 0))
    header = logs.header(session_id, cwd=f"/work-area/{project}", createdAt=created)
    home.mkdir(mode=0o700, exist_ok=True)
    folder = home / f"sessions/--work-area-{project}--" / session_id
    folder.mkdir(parents=True)
    (folder / "session.jsonl.zstd").write_bytes(logs.frame([header]) + logs.frame(rows))
