"""Attaches and detaches agents' folders, and finds the sessions whose feedback is stale."""

import os
import sqlite3
from collections.abc import Mapping
from pathlib import PurePath

from afterword_daemon.feedback.identity import NO_SESSION, stored_moves
from afterword_daemon.feedback.store import FILE_NAME, FeedbackStore
from afterword_daemon.index import database as index_database
from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.database import Index
from afterword_daemon.index.log import Log
from afterword_daemon.index.record import Record, Root, roots_of
from afterword_daemon.sources import agents
from afterword_daemon.sources.dsh.logs import DshHomes
from afterword_daemon.sources.dsh.side_files import SideFiles
from afterword_daemon.sources.protocol import Source
from afterword_daemon.sync.feedback_import import (
    FeedbackImporter,
    PreparedImport,
    stored_import_count,
)
from afterword_schemas.agents import AgentFolder
from afterword_schemas.base import Problem
from afterword_schemas.daemon import Attached
from afterword_schemas.errors import InvalidParams

_MAX_PROBLEMS = 1000


class Attachments:
    """The attached folders. Every method blocks.

    Thread-safe, given one `attach` or `detach` at a time.
    """

    def __init__(self, store: FeedbackStore, catalog: Catalog) -> None:
        self._store = store
        self._catalog = catalog
        self._side_files: dict[Root, SideFiles] = {}
        self.importer = FeedbackImporter(store, catalog)
        for root in self.roots:
            self._read_side_files(root)

    @property
    def roots(self) -> list[Root]:
        return [root for root in self._catalog.roots.values() if root.is_attached]

    def usual_folders(self, environ: Mapping[str, str], user_home: str) -> list[AgentFolder]:
        """Return the agents' default folders that exist, and whether each is attached."""
        found = []
        for source in agents.SOURCES:
            roots = [root.path for root in self.roots if root.source is source]
            for folder in filter(os.path.exists, source.usual_folders(environ, user_home)):
                path = os.path.realpath(folder)
                wanted = os.path.realpath(source.expected_root(path))
                attached = any(_covers(root, wanted) for root in roots)
                found.append(AgentFolder(source.agent, path, attached))
        return found

    def attach(self, given: str, agent: str | None) -> Root:
        """Attach a folder and return its root. With `agent`, the folder may still be empty."""
        path = canonical_path(given)
        source, path = self._recognise(path, agent)
        for root in self.roots:
            if root.source is source and _covers(root.path, path):
                return root
        covered = [
            root
            for root in self.roots
            if root.path == path or (root.source is source and _covers(path, root.path))
        ]
        with self._store.transaction() as database:
            gone = [(each,) for each in (path, *(root.path for root in covered))]
            database.executemany("DELETE FROM attachments WHERE path = ?", gone)
            query = "INSERT INTO attachments (path, agent) VALUES (?, ?)"
            rank = database.execute(query, (path, source.agent)).lastrowid
        assert rank is not None
        for root in covered:
            self._catalog.forget_root(root)
        root = Root(rank, path, source)
        self._read_side_files(root)
        self._catalog.add_root(root)
        return root

    def detach(self, given: str) -> list[Record]:
        """Detach a folder and return the catalog's records for it.

        Do nothing if it is not attached.
        """
        path = canonical_path(given)
        for root in self.roots:
            # The agent may have emptied or removed its folder since.
            meant = path, given, os.path.realpath(root.source.expected_root(path))
            if root.path in meant or root.path == root.source.recognise(path):
                with self._store.transaction() as database:
                    database.execute("DELETE FROM attachments WHERE rank = ?", (root.rank,))
                self._side_files = {r: f for r, f in self._side_files.items() if r != root}
                return self._catalog.forget_root(root)
        return []

    def import_feedback(
        self, session_id: str, log: Log | None, batch: list[PreparedImport] | None
    ) -> None:
        """Import a session's feedback from its log, and from the files beside its root's logs."""
        self.importer.run(
            session_id, log, self._side_files.get(log.record.root) if log else None, batch
        )

    def stale_sessions(self, swept: bool) -> set[str]:
        """Return the sessions with new side-file feedback, and those whose logs have disappeared.

        Unless `swept`, only changed side files are checked.
        """
        marks: dict[str, str] = {}
        for files in self._side_files.values():
            marks = files.marks(only_changed=not swept) | marks
        if not marks and not swept:
            return set()
        with self._store.snapshot() as database:
            rows = database.execute("SELECT session_id, side_mark FROM sessions WHERE present")
            present = dict(rows.fetchall())
        listed = self._catalog.listed_ids()
        taken = present | self.importer.marks
        stale = {key for key, mark in marks.items() if taken.get(key) != mark}
        return stale & listed | present.keys() - listed - {NO_SESSION.header.id}

    def problems(self, root: Root | None = None) -> list[Problem]:
        """Return what could not be read, in one root or in all."""
        found = [each for record in self._catalog.with_problems() for each in record.problems()]
        for problems in list(self.importer.problems.values()):
            found += problems
        for files in self._side_files.values():
            found += files.problems(lambda key: bool(self._catalog.copies_of(key)))
        for path in (each.path for each in self._side_files):
            if has_unmerged_feedback(self._store, path):
                message = f"The ratings in {path} are not shown. Attach it again to copy them."
                found.append(Problem(path, "feedback-not-read", message))
        if root is not None:
            found = [problem for problem in found if _covers(root.path, problem.path)]
        return found[:_MAX_PROBLEMS]

    def report(self, root: Root) -> Attached:
        """Return the result of `attach`: a root's sessions, ratings and problems."""
        headers = [each.header_fields() for each in self._catalog.in_root(root) if each.listed]
        here = {(header.id, header.created_at) for header in headers}
        with self._store.snapshot() as database:
            counts = database.execute(
                "SELECT s.session_id, s.created_at, count(*) FROM entries e JOIN sessions s"
                " ON s.id = e.session WHERE e.kind = 'rating' AND s.present GROUP BY e.session"
            ).fetchall()
        ratings = sum(row[2] for row in counts if row[:2] in here)
        return Attached(len(headers), ratings, self.problems(root), root.source.agent, root.path)

    def _recognise(self, path: str, agent: str | None) -> tuple[Source, str]:
        home = os.path.dirname(self._catalog.own.path)
        if _covers(home, path):
            raise InvalidParams(f"{path} is Afterword's own home. Its sessions are read already.")
        sources = [source for source in agents.SOURCES if agent in (None, source.agent)]
        if not sources:
            known = ", ".join(source.agent for source in agents.SOURCES)
            raise InvalidParams(f"`agent` can be: {known}.")
        if not os.path.exists(path):
            raise InvalidParams(f"{path} cannot be attached: there is no such folder.")
        for root in self.roots:
            if root.path == path and root.source in sources:
                return root.source, path
        for source in sources:
            if (found := source.recognise(path)) is not None:
                return source, os.path.realpath(found)
        if agent is not None and os.path.isdir(path):
            return sources[0], os.path.realpath(sources[0].expected_root(path))
        if has_unmerged_feedback(self._store, path):
            raise InvalidParams(
                f"{path} is an Afterword home with no logs of its own to read in place. "
                "`afterword merge` copies its ratings, lessons and kept copies."
            )
        wanted = "; ".join(source.looks_for for source in sources)
        raise InvalidParams(f"{path} holds no conversations to read. Looked for: {wanted}.")

    def _read_side_files(self, root: Root) -> None:
        if isinstance(root.source, DshHomes):
            self._side_files = {**self._side_files, root: SideFiles(root.path)}


def open_catalog(home: str, store: FeedbackStore) -> Catalog:
    with store.locked_read() as database:
        roots = [*roots_of(home), *attached_roots(database)]
        moves = stored_moves(database)
    index = Index(
        os.path.join(home, index_database.FILE_NAME), store.user_id, stored_import_count(store)
    )
    return Catalog(index, roots, moves)


def attached_roots(database: sqlite3.Connection) -> list[Root]:
    """Return the roots stored in `feedback.db`. In format 1 they were all DSH homes."""
    roots = []
    for rank, path, *agent in database.execute("SELECT * FROM attachments ORDER BY rank"):
        if source := agents.source_for(agent[0] if agent else DshHomes.agent):
            roots.append(Root(rank, path, source))
    return roots


def canonical_path(given: str) -> str:
    if not os.path.isabs(given) or "\0" in given:
        raise InvalidParams("`path` must be absolute: the daemon does not share your folder.")
    return os.path.realpath(given)


def _covers(folder: str, path: str) -> bool:
    return PurePath(path).is_relative_to(folder)


def has_unmerged_feedback(store: FeedbackStore, home: str) -> bool:
    """Return whether `home` is an Afterword home that was never merged into this one."""
    return os.path.isfile(os.path.join(home, FILE_NAME)) and not store.setting(f"merged {home}")
