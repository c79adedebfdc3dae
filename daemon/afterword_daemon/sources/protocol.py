"""The interface between the daemon and every kind of stored conversation.

A source turns what one agent stores into our events, numbered from 0. It keeps these rules:

- It changes nothing, opens no file but transcripts, and holds none open between calls.
- The same content gives the same events, whether it is read at once or as it grows.
- Addresses, checkpoints and locators mean something to the source alone. The index stores them,
  so they last through a restart.
- Its methods block, may be called from several threads, and may raise `OSError`.
"""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from afterword_daemon.log.folders import Stamp as Stamp
from afterword_schemas.base import Json, Problem
from afterword_schemas.sessions import Event, Header


class Listing(NamedTuple):
    """The direct contents of one folder."""

    conversations: Mapping[str, Stamp]
    """By address."""
    folders: Sequence[str] = ()
    """Those below it that may hold more. Each is listed in its turn, and watched."""


class Mark(NamedTuple):
    """The events from `seq` up to the next mark can be read back with `locator`."""

    seq: int
    locator: bytes


class Span(NamedTuple):
    """The events from `start` up to `stop`. No other mark lies between `mark` and `stop`."""

    mark: Mark
    start: int
    stop: int


@dataclass(slots=True)
class Portion:
    """A step of a read: some milliseconds of work, after which the read can be resumed.

    Only the latest answer can change. If it has grown since an earlier portion, it is given again
    with the seq that it had, and so is its mark.
    """

    checkpoint: bytes
    next_seq: int
    events: list[Event] = field(default_factory=list)
    """For the index, which needs no stream chunks, no `tool/call`, and no tool's output."""
    marks: list[Mark] = field(default_factory=list)
    """There is one at seq 0."""
    last_time: int | None = None
    """Of the last event, if that is not in `events`."""
    header: Header | None = None
    """A fuller one than `Source.header` gave. The id and `createdAt` stay."""
    replaced: bool = False
    """The conversation did more than grow, and this portion starts again from seq 0."""
    first_own_seq: int = 0
    """Earlier events were copied from a parent session, and searches find them only there."""
    is_last: bool = False
    """The source knows that none follows, which saves the index a transaction."""
    problems: list[Problem] = field(default_factory=list)
    """Records that had to be skipped."""


class Moved(Exception):
    """A locator no longer leads to its events. The conversation is then read afresh."""


class MisplacedLog(Exception):
    """A file looks like a conversation, but is not in the folder that its header names."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Source(Protocol):
    """Subclass it to get the defaults. A `root` is what `recognise` returned."""

    agent: str
    """The `agent` of its sessions."""
    looks_for: str = "transcripts"
    """What `recognise` wants to find, for the message when it finds nothing."""
    keeps_history: bool = False
    """False if the agent may delete or duplicate conversations as a matter of course."""
    leaves_copies: bool = False
    """True if a conversation may go on at a new address while the old one stays as it was."""

    def usual_folders(self, environ: Mapping[str, str], user_home: str) -> list[str]:
        """Return where the agent would keep its data, whether or not that exists."""
        return []

    def recognise(self, path: str) -> str | None:
        """Return the root to attach if `path` is this agent's folder or one of its transcripts."""

    def expected_root(self, folder: str) -> str:
        """Return the root for a folder that is known to be this agent's. Opens no file."""
        return folder

    def listing(self, root: str, folder: str) -> Listing:
        """List the root, or a folder from an earlier listing. A missing folder lists nothing."""

    def stamp(self, address: str) -> Stamp | None:
        """Return a value that changes when the conversation does, or None if it is gone."""

    def header(self, address: str) -> Header | Json | None:
        """Read the header. Return None if it is not written yet, or if this is no conversation.

        As JSON it may have keys that `Header` lacks, which clients then get.
        Raises `LogCorrupt` or `FormatUnsupported` for one that cannot be read, or `MisplacedLog`.
        """

    def id_at(self, address: str) -> str | None:
        """Return the session id that the address implies, for when the header cannot be read."""
        return None

    def generation(self, address: str) -> str:
        """Return a sort key for a conversation's copies. The greatest is the current copy.

        It comes from the address, since copying or compressing an old file makes it look new.
        """
        return ""

    def agent_at(self, address: str) -> str:
        """Return the agent that wrote a conversation."""
        return self.agent

    def read(self, address: str, checkpoint: bytes | None) -> Generator[Portion, None, None]:
        """Read from the start or a checkpoint to the current end. A half-written record waits.

        Raises `LogCorrupt`, after the intact portions, at damage that hides the rest.
        """

    def events(self, address: str, spans: Iterable[Span]) -> Generator[bytes, None, None]:
        """Yield each span's events as JSON. Spans come in order of seq. Raises `Moved`."""

    def lines(
        self, address: str, spans: Iterable[Span], *, deltas: bool
    ) -> Generator[tuple[int, bytes], None, None]:
        """Yield what `events` does in pieces: a number of events, and their JSON joined by "\\n".

        Without `deltas`, a piece of `assistant/chunk` events has its number and no text.
        """
        with closing(self.events(address, spans)) as events:
            yield from ((1, event) for event in events)

    def find(self, root: str, session_id: str) -> Iterator[tuple[str, str]]:
        """Yield each `(folder, address)` that may be this session. A source may narrow these."""
        folders = [root]
        for folder in folders:
            listing = self.listing(root, folder)
            folders += listing.folders
            yield from ((folder, address) for address in listing.conversations)
