"""Following a conversation through a source as the index does, checking the protocol on the way."""

import json
from itertools import islice

import msgspec

from afterword_daemon.log import rules
from afterword_daemon.sources.agents import SOURCES
from afterword_daemon.sources.protocol import Mark, Span
from afterword_schemas.messages import SURFACE_TYPES, message_of, message_text, speaker_of
from afterword_schemas.sessions import NewEvent


def addresses(source, root):
    folders, found = [root], []
    for folder in folders:
        listing = source.listing(root, folder)
        folders += listing.folders
        found += listing.conversations
    return sorted(found)


def source_for(writer):
    return next(source for source in SOURCES if source.agent == writer.agent)


def follow(writer):
    return Follower(source_for(writer), writer.address).catch_up()


class Follower:
    def __init__(self, source, address):
        self.source, self.address = source, str(address)
        self.checkpoint, self.next_seq = None, 0
        self.indexed, self.marks, self.problems = {}, {}, []
        self.replaced = 0

    def catch_up(self, portions=None):
        for portion in islice(self.source.read(self.address, self.checkpoint), portions):
            if portion.replaced:
                self.indexed, self.marks, self.problems = {}, {}, []
            self.replaced += portion.replaced
            self.checkpoint, self.next_seq = portion.checkpoint, portion.next_seq
            self.indexed |= {event.seq: msgspec.to_builtins(event) for event in portion.events}
            self.marks |= dict(portion.marks)
            self.problems += portion.problems
        return self

    def events(self):
        """As they read back. They are what the index was given, and DSH would take them."""
        starts = sorted(self.marks)
        stops = [*starts[1:], self.next_seq]
        spans = [Span(Mark(a, self.marks[a]), a, b) for a, b in zip(starts, stops, strict=False)]
        events = [json.loads(each) for each in self.source.events(self.address, spans)]
        assert [event["seq"] for event in events] == list(range(self.next_seq))
        for seq, indexed in self.indexed.items():
            assert indexed["type"] == "tool/result" or events[seq] == indexed
        surface_of(events)
        return events

    def dialogue(self):
        return dialogue_of(self.events())


def texts(follower):
    return [text for _, text in follower.dialogue()]


def surface_of(events):
    """The events that the model sees. Fails on any that DSH would refuse."""
    surface = []
    for event in events:
        new = msgspec.convert(event, NewEvent)
        rules.check_event(new, new.seq)
        rules.apply_to_surface(
            surface, new, new.seq, lambda n: (events[n]["type"], events[n]["data"])
        )
    return [events[seq] for seq in surface]


def messages_of(events):
    return [message_of(e["type"], e["data"]) for e in events if e["type"] in SURFACE_TYPES]


def dialogue_of(events):
    """What was typed and answered."""
    said = [(speaker_of(message), message_text(message)) for message in messages_of(events)]
    return [(who, text) for who, text in said if who in ("user", "assistant") and text]
