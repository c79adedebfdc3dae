"""Params and results of the maintenance calls: merging, moving and pruning."""

from typing import Annotated

from msgspec import Meta, field

from afterword_schemas.base import Id, Params, Problem, Result, Time
from afterword_schemas.feedback import Rating


class Move(Params):
    """The project that was at `old`, with all below it, is now at `new`."""

    old: Id
    new: Id


class MergeParams(Params):
    """`path` is a home or a backup. Without it, `moves` apply to what this home already knows."""

    path: str | None = None
    moves: Annotated[list[Move], Meta(max_length=100)] | None = None
    progress_token: str | None = None


class Disagreement(Result):
    """Both homes had rated an answer, and the later change won. No `rating` means withdrawn."""

    session_id: str
    message_id: str
    theirs_won: bool
    rating: Rating | None = None
    note: str | None = None


class SetApart(Result):
    """Their session differs from ours with the same id, so it is stored under `newSessionId`."""

    session_id: str
    new_session_id: str


class Merged(Result, kw_only=True, omit_defaults=False):
    """Each number counts what was new or changed here. `disagreements` lists the first 1,000.

    `waiting` ratings are on conversations that neither home holds. Attaching those shows them.
    """

    sessions: int = 0
    ratings: int = 0
    remarks: int = 0
    observations: int = 0
    lessons: int = 0
    waiting: int = 0
    disagreements: list[Disagreement] = field(default_factory=list)
    set_apart: list[SetApart] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


class PruneParams(Params):
    """The home's sessions and kept copies with no activity since `until`.

    One with any feedback stays unless `includeRated`. `only` narrows them to a list that someone
    has approved, such as the result of a `dryRun`.
    """

    until: Time
    include_rated: bool | None = None
    cwd: str | None = None
    only: list[Id] | None = None
    dry_run: bool | None = None
    progress_token: str | None = None


class Prunable(Result):
    """`feedback` counts its ratings, remarks and observations."""

    session_id: str
    updated_at: int
    bytes: int
    feedback: int
    title: str | None = None


class Pruned(Result):
    """`sessions` were erased, or would be. `spared` counts those kept for their feedback."""

    sessions: list[Prunable]
    spared: int
    problems: list[Problem]
