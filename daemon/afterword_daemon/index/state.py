"""What the index remembers of one conversation: how far it was read, and what it said so far."""

from msgspec import Struct

from afterword_daemon.sources.protocol import Stamp
from afterword_schemas.base import Json, Problem
from afterword_schemas.sessions import OpenTurn


class LogState(Struct, array_like=True):
    stamp: Stamp
    """The conversation as it was when it was last looked at."""
    checkpoint: bytes | None = None
    caught_up: bool = False
    rewrites: int = 0
    """Goes up when it is found to hold other events than before. Only a change means anything."""
    next_seq: int = 0
    damage: Json | None = None
    """The error that hides the events from `next_seq` on."""
    skipped: list[Problem] = []
    """The first few records that could not be read."""

    updated_at: int = 0
    title: str | None = None
    model: str | None = None
    open_turn: OpenTurn | None = None
    last_turn: int | None = None
    last_prompt: int | None = None
    compacted_at: int = -1

    remarks_seen: int = 0
    seed_ended: bool = False
    open_command: tuple[str, str] | None = None
    """The id and text of a `/feedback` of the oldest kind that has not been answered yet."""

    is_new: bool = True
    """Indexed from the start since its feedback was last taken in."""
    has_feedback: bool = False
    """Some `LoggedFeedback` waits to be taken in."""

    kept_ends: list[tuple[int, int]] = []
    """The seq and offset at which the last few frames of its kept copy end."""
    kept_seq: int = 0
    """The kept copy's events below this seq are still right."""

    @classmethod
    def unusable(cls) -> "LogState":
        """For a row whose places are being deleted. No source ever gives its stamp."""
        return cls(Stamp(-1, 0))

    @property
    def can_resume(self) -> bool:
        """Whether a change may be read from `checkpoint` on, rather than from the start."""
        return self.damage is None and self.stamp.size >= 0
