"""Which homes are attached, and which sessions' feedback is out of step with them."""

import os
import threading

from afterword_daemon.attach.extras import HomeExtras
from afterword_daemon.feedback.intake import Extras, Intake
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.index.catalog import Catalog, Record
from afterword_daemon.index.folders import OWN, Home
from afterword_daemon.index.log import Log
from afterword_daemon.logformat import paths
from afterword_schemas.base import Problem
from afterword_schemas.daemon import Attached
from afterword_schemas.errors import InvalidParams
from afterword_schemas.text import well_formed

_MAX_PROBLEMS = 1000


class Attachments:
    """Thread-safe. Every method blocks."""

    def __init__(self, store: FeedbackStore, catalog: Catalog) -> None:
        self._store = store
        self._catalog = catalog
        self._lock = threading.Lock()
        homes = catalog.homes.values()
        self._extras = {home: HomeExtras(home.path) for home in homes if home.rank != OWN}
        self.intake = Intake(store, self._extras_for)

    @property
    def paths(self) -> list[str]:
        return [home.path for home in self._extras]

    def attach(self, given: str) -> Home:
        path = canonical_path(given)
        if path == self._catalog.own.path:
            raise InvalidParams(f"{path} is Afterword's own home. Its sessions are read already.")
        if not os.path.isdir(path):
            raise InvalidParams(f"{path} is not a DSH home: there is no such folder.")
        if not os.access(f"{path}/sessions/.", os.R_OK | os.X_OK):
            hint = " Give its parent." if os.path.basename(path) == "sessions" else ""
            raise InvalidParams(f"{path} is not a DSH home: it has no readable sessions/.{hint}")
        with self._lock:
            for home in self._extras:
                if home.path == path:
                    return home
            with self._store.changing() as database:
                added = database.execute("INSERT INTO attachments (path) VALUES (?)", (path,))
            assert added.lastrowid is not None
            home = Home(added.lastrowid, path)
            self._extras = {**self._extras, home: HomeExtras(path)}
            self._catalog.add_home(home)
            return home

    def detach(self, given: str) -> list[Record]:
        """The catalog's rows for the home. Detaching one that is not attached does nothing."""
        path = canonical_path(given)
        with self._lock:
            home = next((home for home in self._extras if home.path in (path, given)), None)
            if home is None:
                return []
            with self._store.changing() as database:
                database.execute("DELETE FROM attachments WHERE rank = ?", (home.rank,))
            self._extras = {kept: extras for kept, extras in self._extras.items() if kept != home}
            return self._catalog.forget_home(home)

    def out_of_step(self, swept: bool) -> set[str]:
        """Sessions with extras not yet taken in; after a sweep, also those that came or went."""
        marks: dict[str, str] = {}
        for extras in self._extras.values():
            marks = extras.marks(only_changed=not swept) | marks
        if not marks and not swept:
            return set()
        with self._store.searching() as database:
            rows = database.execute("SELECT session_id, extras_mark FROM sessions WHERE present")
            present = dict(rows.fetchall())
        listed = self._catalog.listed_names()
        taken = present | self.intake.marks
        stale = {key for key, mark in marks.items() if taken.get(key) != mark}
        return {key for key in stale if paths.session_folder(key) in listed} | {
            key for key in present if paths.session_folder(key) not in listed
        }

    def problems(self, home: Home | None = None) -> list[Problem]:
        """What could not be read, in one home or in all."""
        found = [
            Problem(record.path, record.problem["data"]["code"], record.problem["message"])
            for record in self._catalog.with_problems()
            if record.problem is not None
        ]
        for problems in list(self.intake.problems.values()):
            found += problems
        for extras in self._extras.values():
            found += extras.problems(
                lambda key: bool(self._catalog.named(paths.session_folder(key)))
            )
        if home is not None:
            found = [problem for problem in found if f"{problem.path}/".startswith(home.path + "/")]
        return found[:_MAX_PROBLEMS]

    def report(self, home: Home) -> Attached:
        headers = [
            record.header_fields() for record in self._catalog.in_home(home) if record.listed
        ]
        here = {(h.id, h.created_at, well_formed(h.cwd or "")) for h in headers}
        with self._store.searching() as database:
            counts = database.execute(
                "SELECT s.session_id, s.created_at, s.cwd, count(*) FROM entries e"
                " JOIN sessions s ON s.id = e.session WHERE e.kind = 'rating' GROUP BY e.session"
            ).fetchall()
        ratings = sum(row[3] for row in counts if row[:3] in here)
        return Attached(len(headers), ratings, self.problems(home))

    def _extras_for(self, log: Log, known_mark: str | None) -> Extras | None:
        extras = self._extras.get(log.record.folder.home)
        return extras.for_session(log.header, known_mark) if extras else None


def canonical_path(given: str) -> str:
    if not os.path.isabs(given) or "\0" in given:
        raise InvalidParams("`path` must be absolute: the daemon does not share your folder.")
    return os.path.realpath(given)
