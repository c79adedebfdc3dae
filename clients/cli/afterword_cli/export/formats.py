"""The export formats, each a generator of bytes that holds one conversation at a time."""

import codecs
import csv
import hashlib
import io
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from afterword import Client, errors
from afterword.client import Filters
from afterword_cli.escaping import cell
from afterword_cli.exits import USAGE, Failure
from afterword_cli.export import chat
from afterword_cli.output import json_line, local_time
from afterword_schemas import codec, methods
from afterword_schemas.base import Json
from afterword_schemas.feedback import Entry
from afterword_schemas.sessions import MessagesParams

_CSV_COLUMNS = [
    "kind",
    "rating",
    "category",
    "note",
    "model",
    "prompt",
    "answer",
    "cwd",
    "sessionId",
    "messageId",
]
_JOURNAL_KINDS = ("rating", "consumed", "deleted", "recorded")
_JOURNAL_FILTERS = {"session_id", "since", "until"}
_UNREADABLE = (errors.LogCorrupt, errors.FormatUnsupported, errors.SessionNotFound)


class _Example(NamedTuple):
    prompt: list[Json]
    completion: list[Json]
    extra: Json


@dataclass
class Export:
    """What to export, and the counts so far."""

    client: Client
    filters: Filters
    with_tools: bool
    warn: Callable[[str], None]
    rows: int = 0
    unpaired: int = 0
    unreadable: int = 0

    def line(self, row: Any) -> bytes:
        self.rows += 1
        return json_line(row)

    def entries(self) -> Iterator[Entry]:
        return self.client.search(**self.filters)

    def examples(self) -> Iterator[tuple[Entry, _Example]]:
        if self.filters.get("kind") not in (None, "rating"):
            raise Failure("Training data is made of ratings, so --kind does not apply.", USAGE)
        for entry in self.client.search(**(self.filters | {"kind": "rating"})):
            if example := self.example(entry):
                yield entry, example

    def example(self, entry: Entry) -> _Example | None:
        """The surface just after the answer was appended: the answer, and what the model saw."""
        request, messages = self.messages(entry, model_view=True) or (None, None)
        if messages is None:
            return None
        if not messages or messages[-1].get("id") != entry.message_id:
            self._skip(entry, "Its log changed during the export.")
            return None
        turns = chat.conversation(request, messages)
        if len(turns) == 1:
            self.warn(f"An answer in session {entry.session_id} has no prompt, and is left out.")
            return None
        extra = {"tools": chat.tool_schemas(request)} if self.with_tools else {}
        return _Example(turns[:-1], turns[-1:], extra)

    def messages(self, entry: Entry, *, model_view: bool) -> tuple[Json | None, list[Json]] | None:
        """The request's header and the messages, up to and including the entry's place."""
        params = MessagesParams(
            entry.session_id,
            view="model" if model_view else "transcript",
            before_seq=None if entry.seq is None else entry.seq + 1,
            include_request=model_view,
        )
        messages: list[Json] = []
        try:
            while True:
                page = self.client.request(methods.SESSION_MESSAGES, params)
                messages += (found.message for found in page.messages)
                if page.next_cursor is None:
                    return page.request, messages
                params.cursor = page.next_cursor
        except _UNREADABLE as error:
            self._skip(entry, error.message)
            return None

    def _skip(self, entry: Entry, reason: str) -> None:
        self.unreadable += 1
        self.warn(f"The conversation of a {entry.kind} in {entry.session_id} is left out. {reason}")


def _kto(export: Export) -> Iterator[bytes]:
    for entry, (prompt, completion, extra) in export.examples():
        label = entry.rating == "positive"
        yield export.line({"prompt": prompt, "completion": completion, "label": label, **extra})


def _dpo(export: Export) -> Iterator[bytes]:
    """Contexts are matched by hash first, and only those that pair are read again."""
    contexts: dict[bytes, list[tuple[Entry, bytes]]] = defaultdict(list)
    for entry, example in export.examples():
        contexts[_hash(example.prompt)].append((entry, _hash(example.completion)))
    for rated in contexts.values():
        ups = {answer: entry for entry, answer in rated if entry.rating == "positive"}
        downs = {answer: entry for entry, answer in rated if entry.rating == "negative"}
        for entry, answer in rated:
            partners = downs if entry.rating == "positive" else ups
            export.unpaired += not partners.keys() - {answer}
        for up, down in itertools.product(ups, downs):
            chosen = None if up == down else export.example(ups[up])
            if chosen and (rejected := export.example(downs[down])):
                pair = {"chosen": chosen.completion, "rejected": rejected.completion}
                yield export.line({"prompt": chosen.prompt, **pair, **chosen.extra})


def _jsonl(export: Export) -> Iterator[bytes]:
    for entry in export.entries():
        found = export.messages(entry, model_view=False)
        yield export.line({**msgspec.to_builtins(entry), "conversation": found and found[1]})


def _csv(export: Export) -> Iterator[bytes]:
    """Without the BOM, Excel reads the file in the system's legacy encoding."""
    yield codecs.BOM_UTF8 + _csv_row(["time", *_CSV_COLUMNS])
    for entry in export.entries():
        fields = msgspec.to_builtins(entry)
        export.rows += 1
        time = local_time(entry.ts, "%Y-%m-%d %H:%M:%S")
        yield _csv_row([time, *(fields.get(column, "") for column in _CSV_COLUMNS)])


def _journal(export: Export) -> Iterator[bytes]:
    filters = export.filters
    if any(value is not None and key not in _JOURNAL_FILTERS for key, value in filters.items()):
        raise Failure("The journal can be filtered by --session, --since and --until only.", USAGE)
    since, until = filters.get("since") or 0, filters.get("until")
    yield b"# Feedback journal, exported by Afterword. One JSON object a line, oldest first.\n"
    for row in export.client.journal(filters.get("session_id")):
        if row.kind in _JOURNAL_KINDS and since <= row.ts and (until is None or row.ts < until):
            yield export.line(row)


def _csv_row(values: Iterable[str]) -> bytes:
    """All is quoted, so that a spreadsheet that splits on `;` finds no formula after one."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerow(map(cell, values))
    return text.getvalue().encode()


def _hash(turns: list[Json]) -> bytes:
    return hashlib.sha256(codec.encode(turns)).digest()


FORMATS: dict[str, Callable[[Export], Iterator[bytes]]] = {
    "kto": _kto,
    "dpo": _dpo,
    "jsonl": _jsonl,
    "csv": _csv,
    "journal": _journal,
}
