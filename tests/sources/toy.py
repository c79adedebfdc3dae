"""A source in one short file: each `*.chat` file is a conversation, a message on each line."""

import json
import os
from pathlib import Path

import msgspec

from afterword_daemon.log.folders import Stamp
from afterword_daemon.sources.protocol import Listing, Mark, Portion, Source
from afterword_schemas.sessions import Event, Header


def events_in(address):
    for seq, line in enumerate(Path(address).read_text().splitlines()):
        speaker, _, words = line.partition(": ")
        message = {"id": f"m{seq}", "content": [{"type": "text", "text": words}]}
        if speaker == "me":
            data = {**message, "role": "user", "source": {"kind": "user"}}
            yield Event("user/message", seq, seq, data, "append")
        else:
            source = {"kind": "model", "provider": "toy", "model": speaker}
            data = {"message": {**message, "role": "assistant", "source": source}}
            yield Event("assistant/message", seq, seq, data, "append")


class Toy(Source):
    agent = "toy"

    def recognise(self, path):
        return path if self.listing(path, path).conversations else None

    def listing(self, root, folder):
        return Listing({str(path): self.stamp(path) for path in Path(folder).glob("*.chat")})

    def stamp(self, address):
        return Stamp(os.path.getsize(address), 0) if os.path.exists(address) else None

    def header(self, address):
        return Header(0, Path(address).stem, 0)

    def read(self, address, checkpoint):
        events, done = list(events_in(address)), json.loads(checkpoint or "0")
        yield Portion(b"%d" % len(events), len(events), events[done:], [Mark(0, b"")])

    def events(self, address, spans):
        events = list(events_in(address))
        for span in spans:
            yield from map(msgspec.json.encode, events[span.start : span.stop])
