"""The feedback files beside one attached home's logs, parsed again whenever they change."""

import hashlib
import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from afterword_daemon.sources.dsh import plugin_journal, sidecar
from afterword_daemon.sources.dsh.outside_feedback import SideFeedback
from afterword_schemas import codec
from afterword_schemas.base import Problem
from afterword_schemas.sessions import Header
from afterword_schemas.text import is_well_formed

T = TypeVar("T")

_MAX_FILE_BYTES = 256 * 2**20
_SEGMENTS = ("sessions", ".segments", "sessions.sqlite")


class _File(Generic[T]):
    """The first of `paths` that exists, as a row for each session."""

    def __init__(
        self,
        paths: Sequence[str],
        parse: Callable[[bytes, str], tuple[dict[str, T], list[Problem]]],
    ) -> None:
        self._paths = paths
        self._parse = parse
        self._stamp: tuple[str, int, int, int] | None = None
        self.path = paths[0]
        self.mtime = 0
        self.rows: dict[str, T] = {}
        self.marks: dict[str, str] = {}
        self.problems: list[Problem] = []

    def refresh(self) -> set[str]:
        """Parse the file again if it has changed, and return the sessions whose rows changed."""
        rows: dict[str, T] = {}
        problems: list[Problem] = []
        stamp = None
        path = next(filter(os.path.isfile, self._paths), None)
        try:
            if path is not None:
                status = os.stat(path)
                stamp = (path, status.st_ino, status.st_size, status.st_mtime_ns)
                if stamp == self._stamp:
                    return set()
                if status.st_size > _MAX_FILE_BYTES:
                    raise OSError(0, f"it is larger than {_MAX_FILE_BYTES} bytes")
                self.path, self.mtime = path, status.st_mtime_ns // 1_000_000
                rows, problems = self._parse(Path(path).read_bytes(), path)
        except OSError as error:
            message = f"{path} cannot be read: {error.strerror}."
            stamp, problems = None, [Problem(path or "", "storage-failed", message)]
        marks = {
            session_id: hashlib.sha256(codec.encode(row)).hexdigest()[:16]
            for session_id, row in rows.items()
            if is_well_formed(session_id)
        }
        changed = {key for key, mark in marks.items() if self.marks.get(key) != mark}
        self._stamp, self.rows, self.marks, self.problems = stamp, rows, marks, problems
        return changed


class SideFiles:
    """The sidecar and the plugin's journal of one DSH home. Thread-safe."""

    def __init__(self, home: str) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._sidecar = _File([os.path.join(home, *sidecar.PATH.split("/"))], sidecar.parse)
        journals = [os.path.join(home, *path.split("/")) for path in plugin_journal.PATHS]
        self._journal = _File(journals, plugin_journal.parse)
        self._changed: set[str] = set()

    def marks(self, *, only_changed: bool) -> dict[str, str]:
        """Return the marks of all sessions with side feedback, or of the newly changed ones."""
        with self._lock:
            self._refresh()
            # A sweep leaves the changes, since the query that needs them does not wait for it.
            if only_changed:
                wanted, self._changed = self._changed, set()
            else:
                wanted = {*self._sidecar.marks, *self._journal.marks}
            return {session_id: self._mark(session_id) for session_id in wanted}

    def for_session(self, header: Header, known_mark: str | None) -> SideFeedback | None:
        with self._lock:
            self._refresh()
            mark = self._mark(header.id)
            if mark in (known_mark, "/"):
                return None
            side = SideFeedback(mark, after_log=self._journal.rows.get(header.id, []))
            if header.id in self._sidecar.rows:
                row, file = self._sidecar.rows[header.id], self._sidecar
                side.before_log, side.problems = sidecar.changes(row, header, file.path, file.mtime)
            return side

    def problems(self, is_stored: Callable[[str], bool]) -> list[Problem]:
        with self._lock:
            self._refresh()
            found = self._sidecar.problems + self._journal.problems
            path, journalled = self._journal.path, list(self._journal.marks)
        for session_id in journalled:
            if not is_stored(session_id):
                message = f"The lines on session {session_id!r} were skipped: it has no log."
                found.append(Problem(path, "session-not-found", message))
        if not os.path.isdir(os.path.join(self._home, "sessions")):
            message = f"{self._home} is attached but cannot be read. Is its disk mounted?"
            found.append(Problem(self._home, "home-missing", message))
        if os.path.exists(segments := os.path.join(self._home, *_SEGMENTS)):
            message = (
                "DSH has moved sessions into this database, which Afterword does not read. "
                "Their logs may be out of date."
            )
            found.append(Problem(segments, "format-unsupported", message))
        return found

    def _refresh(self) -> None:
        self._changed |= self._sidecar.refresh() | self._journal.refresh()

    def _mark(self, session_id: str) -> str:
        return "/".join(file.marks.get(session_id, "") for file in (self._sidecar, self._journal))
