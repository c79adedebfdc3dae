"""What the index remembers of one log: how far it has been read, and what it said so far."""

from msgspec import Struct, field

from afterword_daemon.index.folders import OWN, Stamp
from afterword_daemon.logformat.frames import Place
from afterword_daemon.logformat.paths import LOG_NAME
from afterword_schemas import codec
from afterword_schemas.sessions import OpenTurn, Summary


class LogState(Struct, array_like=True):
    stamp: Stamp
    """The file as it was when it was last looked at."""
    resume: Place = field(default_factory=lambda: Place(0))
    """After the last whole frame that has been indexed."""
    fingerprint: int = 0
    """A hash of the bytes before `resume`, which hold that frame's checksum."""
    caught_up: bool = False
    rewrites: int = 0
    """How often the file was found to hold other events than before."""
    next_seq: int = 0
    damage: tuple[int, str] | None = None
    """The offset of, and reason for, damage that is not a tail."""
    unmarked_bytes: int = 0

    updated_at: int = 0
    title: str | None = None
    open_turn: OpenTurn | None = None
    last_turn: int | None = None
    last_prompt: int | None = None

    remarks_seen: int = 0
    seed_ended: bool = False
    open_command: tuple[str, str] | None = None
    """The id and text of a `/feedback` of the oldest kind that has not been answered yet."""

    is_new: bool = True
    """Indexed from the start since its feedback was last taken in."""
    has_notices: bool = False


def is_writable(home: int, state: LogState) -> bool:
    return home == OWN and state.stamp.file == LOG_NAME


def summarize(home: int, header: bytes, state: LogState) -> Summary:
    summary = Summary(codec.splice(header), state.updated_at, not is_writable(home, state))
    if state.caught_up:
        summary.next_seq = state.next_seq
        summary.title = state.title
        summary.open_turn = state.open_turn
        summary.last_turn = state.last_turn
    return summary
