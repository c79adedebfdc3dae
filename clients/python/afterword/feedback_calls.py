"""The part of `Client` for feedback: ratings, remarks and the digest."""

import contextlib
import enum
from collections.abc import Iterator, Sequence
from typing import Literal, TypedDict, Unpack

from afterword import errors
from afterword.connection import Connection
from afterword.paths import Path, folder_filter
from afterword_schemas import feedback as f
from afterword_schemas import methods as m


class Version(enum.Enum):
    ANY = "any"


class Filters(TypedDict, total=False):
    """Times are Unix milliseconds: `since` is inclusive and `until` exclusive."""

    query: str | None
    kind: f.EntryKind | None
    rating: f.Rating | None
    category: f.Category | None
    model: str | None
    cwd: str | None
    session_id: str | None
    since: int | None
    until: int | None
    agent: str | None


class FeedbackCalls(Connection):
    def ratings(self, session_id: str) -> list[f.Item]:
        """Return a session's ratings, in order of first creation."""
        params = f.ListRatingsParams(session_id, limit=2000)
        items: list[f.Item] = []
        while page := (outcome := self.request(m.RATING_LIST, params)).value:
            items += page.items
            if page.next_cursor is None:
                return items
            params.cursor = page.next_cursor
        assert outcome.error is not None
        raise errors.from_refusal(outcome.error)

    def rate(
        self,
        session_id: str,
        message_id: str,
        rating: f.Rating,
        *,
        note: str | None = None,
        category: f.Category | None = None,
        better: str | None = None,
        if_version: str | Version | None = Version.ANY,
    ) -> f.Item:
        """Set an answer's whole rating, replacing any. `better` is the answer that was wanted.

        With `if_version`, only that version is replaced, and with None only a first rating is
        made; otherwise this raises `VersionConflict`.
        """
        expected = None if if_version is Version.ANY else if_version
        params = f.PutParams(session_id, message_id, rating, note, category, expected, better)
        while (outcome := self.request(m.RATING_PUT, params)).value is None:
            params.if_version = _version_to_retry(outcome.error, if_version)
        return outcome.value

    def change_rating(
        self,
        session_id: str,
        rating: f.Rating,
        *,
        message_id: str | None = None,
        note: str | None = None,
        category: f.Category | Literal[""] | None = None,
        better: str | None = None,
        if_version: str | None = None,
    ) -> f.RatingChange:
        """Rate an answer, by default the latest turn's.

        Unlike `rate`, it keeps the reasons that are left out if the thumb stays the same, and
        restores them when going back to an earlier thumb. An empty text removes a reason.
        """
        params = f.RateParams(session_id, rating, message_id, note, category, better, if_version)
        return self.request(m.FEEDBACK_RATE, params)

    def undo_rating(
        self, session_id: str | None = None, message_id: str | None = None
    ) -> f.RatingChange:
        """Undo the latest change of a rating. Raises `TargetNotFound` if none is left."""
        return self.request(m.FEEDBACK_UNDO, f.UndoParams(session_id, message_id))

    def unrate(
        self, session_id: str, message_id: str, *, if_version: str | Version = Version.ANY
    ) -> None:
        """Delete an answer's rating.

        With `if_version`, another version raises `VersionConflict`.
        """
        params = f.DeleteParams(
            session_id, message_id, None if if_version is Version.ANY else if_version
        )
        while not (outcome := self.request(m.RATING_DELETE, params)).ok:
            params.if_version = _version_to_retry(outcome.error, if_version)

    def remark(self, session_id: str, text: str) -> str:
        """Run `/feedback`. Returns the acknowledgement, which says whether anything is shared."""
        result = self.request(m.COMMAND_EXECUTE, f.ExecuteParams(session_id, f"/feedback {text}"))
        if result.result.kind == "error":
            raise errors.InvalidParams(result.result.text)
        return result.result.text

    def search(self, **filters: Unpack[Filters]) -> Iterator[f.Entry]:
        """Yield the current feedback that matches, newest first."""
        filters["cwd"] = folder_filter(filters.get("cwd"))
        params = f.SearchParams(**filters)
        while True:
            page = self.request(m.FEEDBACK_SEARCH, params)
            yield from page.entries
            if page.next_cursor is None:
                return
            params.cursor, params.limit = page.next_cursor, 2000

    def stats(self, group_by: f.GroupBy, **filters: Unpack[Filters]) -> list[f.Group]:
        """Count the matching ratings in groups."""
        filters["cwd"] = folder_filter(filters.get("cwd"))
        return self.request(m.FEEDBACK_STATS, f.StatsParams(group_by=group_by, **filters)).groups

    def journal(
        self, session_id: str | None = None, after_cursor: str | None = None
    ) -> Iterator[f.JournalRow]:
        """Yield the history of feedback, oldest first."""
        params = f.JournalParams(session_id, after_cursor)
        while True:
            page = self.request(m.FEEDBACK_JOURNAL, params)
            yield from page.rows
            if not page.has_more:
                return
            params.after_cursor = page.cursor

    def preview_digest(
        self,
        session_id: str,
        *,
        scope: f.DigestScope = "session",
        cwd: Path | None = None,
        lessons: bool = False,
    ) -> f.Digest:
        """Return the digest without consuming it.

        `lessons` adds the project's undelivered lessons.
        """
        params = f.DigestParams(session_id, scope, folder_filter(cwd), lessons=lessons or None)
        return self.request(m.FEEDBACK_DIGEST, params)

    def consume(
        self,
        session_id: str,
        items: Sequence[f.DigestItem],
        lessons: list[f.DigestLesson] | None = None,
    ) -> None:
        """Record that a session was given these items of a digest."""
        if items or lessons:
            self.request(m.FEEDBACK_CONSUME, f.ConsumeParams(session_id, list(items), lessons))

    @contextlib.contextmanager
    def digest(
        self,
        session_id: str,
        *,
        scope: f.DigestScope = "session",
        cwd: Path | None = None,
        lessons: bool = False,
    ) -> Iterator[str | None]:
        """Yield the text for the model's next turn, or None. Consume it if the block succeeds."""
        digest = self.preview_digest(session_id, scope=scope, cwd=cwd, lessons=lessons)
        yield digest.text
        self.consume(session_id, digest.items, digest.lessons)

    def observe(
        self,
        session_id: str,
        note: str,
        *,
        rating: f.Rating | None = None,
        scope: f.ObservationScope = "session",
    ) -> f.Entry:
        """Record a model's observation."""
        params = f.ObserveParams(session_id, note, rating, scope)
        return self.request(m.FEEDBACK_OBSERVE, params).entry

    def recent(
        self,
        session_id: str | None = None,
        *,
        scope: f.RecentScope | None = None,
        limit: int | None = None,
        rating: f.Rating | None = None,
        include_notes: bool = False,
        cwd: Path | None = None,
    ) -> list[f.Entry]:
        """Return what a model may see. Conversation text comes only from the project at `cwd`."""
        params = f.RecentParams(session_id, scope, limit, rating, include_notes, folder_filter(cwd))
        return self.request(m.FEEDBACK_RECENT, params).entries


def _version_to_retry(refusal: f.Refusal | None, if_version: str | Version | None) -> str | None:
    assert refusal is not None
    error = errors.from_refusal(refusal)
    if not isinstance(error, errors.VersionConflict) or if_version is not Version.ANY:
        raise error
    return error.current.version if error.current else None
