"""What every export format reads: the chosen feedback, and the conversation around each piece."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from afterword import Client, errors
from afterword.client import Filters
from afterword_cli.terminal.exits import USAGE, Failure
from afterword_common.chat import templates
from afterword_common.masking import Masker
from afterword_schemas import methods
from afterword_schemas.base import Json
from afterword_schemas.feedback import Entry
from afterword_schemas.messages import SURFACE_TYPES, blocks_of, message_of, speaker_of
from afterword_schemas.sessions import Message, MessagesParams

T = TypeVar("T")

_UNREADABLE = (errors.LogCorrupt, errors.FormatUnsupported, errors.SessionNotFound)


class Example(NamedTuple):
    """A rated answer. `request` and `context` are what the model saw, as they are stored."""

    entry: Entry
    request: Json | None
    context: list[Json]
    completion: list[Json]

    @property
    def prompt(self) -> list[Json]:
        return templates.conversation(self.request, self.context)

    @property
    def correction(self) -> list[Json] | None:
        better = self.entry.better
        return [{"role": "assistant", "content": better}] if better else None


@dataclass
class Export:
    """What to export, and the counts so far."""

    client: Client
    filters: Filters
    warn: Callable[[str], None]
    with_tools: bool = False
    with_ids: bool = False
    whole_turn: bool = False
    masker: Masker | None = None
    rows: int = 0
    unpaired: int = 0
    unreadable: int = 0

    def masked(self, value: T) -> T:
        """Mask plain JSON data, unless masking is off."""
        masked: T = self.masker.value(value) if self.masker else value
        return masked

    def counted(self, row: T) -> T:
        self.rows += 1
        return self.masked(row)

    def entries(self) -> Iterator[Entry]:
        return self.client.search(**self.filters)

    def examples(self, wanted: Callable[[Entry], Any] = bool) -> Iterator[Example]:
        if self.filters.get("kind") not in (None, "rating"):
            raise Failure("Training data is made of ratings, so --kind does not apply.", USAGE)
        entries = self.client.search(**(self.filters | {"kind": "rating"}))
        for entry in filter(wanted, self._last_of_each_turn(entries)):
            if example := self.example(entry):
                yield example

    def example(self, entry: Entry) -> Example | None:
        try:
            return self._example(entry)
        except _UNREADABLE as error:
            self._skip(entry, error.message)
            return None

    def transcript(self, entry: Entry) -> tuple[Json | None, list[Json]] | None:
        """Return the request's header and the messages, up to and including the entry's place."""
        if not entry.session_id:
            return None
        before = None if entry.seq is None else entry.seq + 1
        try:
            request, found = self.messages(MessagesParams(_holder(entry), before_seq=before))
        except _UNREADABLE as error:
            self._skip(entry, error.message)
            return None
        return request, [each.message for each in found]

    def messages(self, params: MessagesParams) -> tuple[Json | None, list[Message]]:
        params.include_request = True
        found: list[Message] = []
        while True:
            page = self.client.request(methods.SESSION_MESSAGES, params)
            found += page.messages
            if page.next_cursor is None:
                return page.request, found
            params.cursor = page.next_cursor

    def _example(self, entry: Entry) -> Example | None:
        """Read a rated answer, with the context that the model had when it began."""
        assert entry.seq is not None
        first = self._turn_start(entry) if self.whole_turn else entry.seq
        request, found = self.messages(MessagesParams(_holder(entry), "model", None, first + 1))
        context = [each.message for each in found]
        done = self._turn_from(_holder(entry), first) if self.whole_turn else _pop_answer(context)
        if entry.message_id not in (message.get("id") for message in done):
            self._skip(entry, "Its log changed during the export.")
            return None
        if self.whole_turn:
            context = context[:-1]
        if not any(speaker_of(each) not in ("system", "developer") for each in context):
            self.warn(f"An answer in session {entry.session_id} has no prompt, and is left out.")
            return None
        return Example(entry, request, context, templates.agent_turns(done))

    def _last_of_each_turn(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        """Keep only the rating of each turn's last rated answer, if `whole_turn` is set."""
        if not self.whole_turn:
            yield from entries
            return
        turns: dict[tuple[str, int], Entry] = {}
        for entry in entries:
            try:
                turn = _holder(entry), self._turn_start(entry)
            except _UNREADABLE as error:
                self._skip(entry, error.message)
                continue
            turns[turn] = max(turns.get(turn, entry), entry, key=lambda each: each.seq or 0)
        yield from turns.values()

    def _turn_start(self, entry: Entry) -> int:
        """Return the seq of the first answer after the person's last prompt."""
        assert entry.seq is not None
        earlier = self.client.messages(_holder(entry), order="desc", before_seq=entry.seq)
        turn = itertools.takewhile(lambda each: speaker_of(each.message) != "user", earlier)
        return min((e.seq for e in turn if speaker_of(e.message) == "assistant"), default=entry.seq)

    def _turn_from(self, session_id: str, seq: int) -> list[Json]:
        """Return the messages from `seq` to the last answer before the person's next prompt."""
        events = self.client.events(session_id, seq)
        appended = (e for e in events if e.type in SURFACE_TYPES and e.surface_op == "append")
        messages = filter(blocks_of, (message_of(event.type, event.data) for event in appended))
        turn = list(itertools.takewhile(lambda message: speaker_of(message) != "user", messages))
        while turn and speaker_of(turn[-1]) != "assistant":
            turn.pop()
        return turn

    def _skip(self, entry: Entry, reason: str) -> None:
        self.unreadable += 1
        self.warn(f"The conversation of a {entry.kind} in {entry.session_id} is left out. {reason}")


def _holder(entry: Entry) -> str:
    return entry.branch or entry.session_id


def _pop_answer(messages: list[Json]) -> list[Json]:
    """Take the last message, with those before it that are parts of the same answer."""
    answer = [messages.pop()] if messages else []
    while (
        messages
        and speaker_of(messages[-1]) == "assistant"
        and len(templates.agent_turns([messages[-1], *answer])) == 1
    ):
        answer.insert(0, messages.pop())
    return answer
