"""Changing a rating as a person means it, and taking the last such change back.

A reason for one thumb stays while the thumb does, and never moves to the other.

The home remembers the last change by ids and versions alone. The words are read back from the
journal, so that deleting a session leaves none of them behind.
"""

import contextlib
from pathlib import Path
from typing import NamedTuple

import msgspec

from afterword import Client, errors
from afterword_cli.terminal.exits import NOT_FOUND, Failure
from afterword_common.files import replace_file
from afterword_schemas.feedback import Category, Item, JournalRow, Rating


class Change(NamedTuple):
    session_id: str
    message_id: str
    old: Item | None
    new: Item | None

    @property
    def replaced(self) -> Item | None:
        """The old rating, unless it is still the current one."""
        return None if self.old == self.new else self.old


class _LastChange(msgspec.Struct, rename="camel"):
    session_id: str
    message_id: str
    old_version: str | None
    new_version: str | None


def rate(
    client: Client,
    session_id: str,
    message_id: str,
    rating: Rating,
    note: str | None = None,
    category: Category | None = None,
    better: str | None = None,
) -> Change:
    """With the same thumb, what is None stays as it was, and an empty text is dropped."""
    old = _current(client, session_id, message_id)
    if old is not None and old.rating == rating:
        note, category = old.note if note is None else note, category or old.category
        better = old.better if better is None else better
    new = client.rate(
        session_id, message_id, rating, note=note or None, category=category, better=better or None
    )
    return _remembered(client, Change(session_id, message_id, old, new))


def clear(client: Client, session_id: str, message_id: str) -> Change:
    old = _current(client, session_id, message_id)
    client.unrate(session_id, message_id)
    return _remembered(client, Change(session_id, message_id, old, None))


def undo(client: Client) -> Change:
    """Refuses if the rating has been changed elsewhere since, as that change would be lost."""
    try:
        last = msgspec.json.decode(_memory(client).read_bytes(), type=_LastChange)
    except (FileNotFoundError, msgspec.DecodeError):
        raise Failure("There is no change to take back.", NOT_FOUND) from None
    ids = last.session_id, last.message_id
    current, restored = _current(client, *ids), None
    try:
        if (current and current.version) != last.new_version:
            raise errors.VersionConflict("")
        if last.old_version is not None:
            row = _journal_row(client, last)
            assert row.rating is not None
            restored = client.rate(
                *ids,
                row.rating,
                note=row.note,
                category=row.category,
                better=row.better,
                if_version=last.new_version,
            )
        elif current is not None:
            client.unrate(*ids, if_version=current.version)
    except errors.VersionConflict:
        raise Failure("That rating has been changed elsewhere since, so it stays.") from None
    _memory(client).unlink(missing_ok=True)
    return Change(*ids, current, restored)


def _current(client: Client, session_id: str, message_id: str) -> Item | None:
    return next((i for i in client.ratings(session_id) if i.message_id == message_id), None)


def _journal_row(client: Client, last: _LastChange) -> JournalRow:
    for row in client.journal(last.session_id):
        if (row.kind, row.message_id, row.version) == ("rating", last.message_id, last.old_version):
            return row
    raise Failure("The earlier rating is no longer in the journal.", NOT_FOUND)


def _remembered(client: Client, change: Change) -> Change:
    if change.old != change.new:
        old, new = (item.version if item else None for item in (change.old, change.new))
        last = _LastChange(change.session_id, change.message_id, old, new)
        # The rating is saved by now, and must not be reported as a failure.
        with contextlib.suppress(OSError):
            replace_file(_memory(client), msgspec.json.encode(last))
    return change


def _memory(client: Client) -> Path:
    return Path(client.home, "last-rating.json")
