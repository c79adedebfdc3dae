"""Checks a home without changing it, and without trusting its index. A daemon may be running."""

import contextlib
import os
import socket
import sqlite3
import stat
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from afterword_daemon.config import load_config
from afterword_daemon.feedback import migrations, store
from afterword_daemon.index import database as index
from afterword_daemon.index.folders import OWN, Folder, Home, subfolders
from afterword_daemon.maintenance.findings import REPAIR, Finding, Report
from afterword_daemon.maintenance.log_check import Identity, check_log
from afterword_daemon.platform import system
from afterword_daemon.platform.home import CannotStart, check_private
from afterword_daemon.sharing import settings
from afterword_schemas.home import LOCK_NAME, owner_pid, socket_path

_ANSWER_SECONDS = 3
_PING = b'{"jsonrpc":"2.0","id":1,"method":"daemon.info"}\n'


class Stored(NamedTuple):
    """What a check needs from `feedback.db`."""

    homes: list[Home]
    rated: dict[Identity, set[str]]


def check_home(home: str, progress: Callable[[int, int], None]) -> Report:
    """Ratings are read before logs, so that one made meanwhile cannot seem to lack its target."""
    report = Report(0, 0, 0, [*_permissions(home), *_config(home), *_socket(home), *_index(home)])
    stored = _feedback(home, report.findings)
    report.ratings = sum(map(len, stored.rated.values()))
    folders: list[Folder] = []
    for each in stored.homes:
        if each.rank != OWN and not os.path.isdir(each.sessions):
            message = "This attached home cannot be read."
            remedy = "Mount its disk, or run `afterword detach` on it."
            report.findings.append(Finding("home-missing", each.path, message, remedy, True))
        for project in sorted(subfolders(each.sessions)):
            names = sorted(subfolders(f"{each.sessions}/{project}"))
            folders += (Folder(each, project, name) for name in names)
    seen: dict[str, str] = {}
    for done, folder in enumerate(folders, 1):
        check_log(folder, stored.rated, seen, report)
        progress(done, len(folders))
    return report


def _permissions(home: str) -> Iterator[Finding]:
    try:
        check_private(home)
    except CannotStart as refusal:
        yield Finding("home-refused", home, "The daemon refuses this home.", str(refusal), True)
        return
    if os.stat(home).st_mode & (stat.S_IXGRP | stat.S_IXOTH):
        exposed = [
            entry.name
            for entry in os.scandir(home)
            if not entry.is_symlink() and entry.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH)
        ]
        if exposed:
            message = f"Other users of this machine can read {', '.join(sorted(exposed))}."
            yield Finding("home-readable", home, message, f"{REPAIR} makes it private.", True)


def _config(home: str) -> Iterator[Finding]:
    try:
        settings.check(load_config(home, {}).sharing)
    except CannotStart as refusal:
        remedy = "Correct the file. The daemon does not start until then."
        yield Finding("bad-config", f"{home}/config.toml", str(refusal), remedy, True)


def _socket(home: str) -> Iterator[Finding]:
    path = socket_path(home)
    if not system.is_locked(os.path.join(home, LOCK_NAME)):
        if os.path.exists(path):
            message = "No daemon listens on this socket, so the last one was killed."
            yield Finding("stale-socket", path, message, "The next daemon replaces it.", False)
        return
    with socket.socket(socket.AF_UNIX) as probe, contextlib.suppress(OSError):
        probe.settimeout(_ANSWER_SECONDS)
        probe.connect(path)
        probe.sendall(_PING)
        if probe.recv(1):
            return
    pid = owner_pid(home)
    message = f"Process {pid} owns the home but does not answer on this socket."
    remedy = (
        f"If it is suspended, run `kill -CONT {pid}`. Otherwise `kill {pid}` flushes and ends it."
    )
    yield Finding("daemon-silent", path, message, remedy, True)


def _index(home: str) -> Iterator[Finding]:
    path = os.path.join(home, index.FILE_NAME)
    try:
        if os.path.exists(path):
            with _sound_database(path):
                pass
    except sqlite3.Error as error:
        remedy = f"It is made from the logs, so nothing is lost: {REPAIR} rebuilds it."
        yield Finding("index-damaged", path, f"The index is damaged: {error}.", remedy, True)


def _feedback(home: str, findings: list[Finding]) -> Stored:
    path = os.path.join(home, store.FILE_NAME)
    stored = Stored([Home(OWN, home)], defaultdict(set))
    if not os.path.exists(path) and not os.path.exists(path + "-wal"):
        return stored
    try:
        with _sound_database(path) as database:
            migrations.check_format(database)
            attached = database.execute("SELECT rank, path FROM attachments ORDER BY rank")
            stored.homes.extend(Home(*row) for row in attached)
            for *identity, message_id in database.execute(
                "SELECT s.session_id, s.created_at, s.cwd, e.subject FROM entries e"
                " JOIN sessions s ON s.id = e.session WHERE e.kind = 'rating' AND s.present"
            ):
                stored.rated[Identity(*identity)].add(message_id)
    except migrations.NewerFormat as error:
        message = f"The ratings cannot be read: {error}."
        findings.append(Finding("feedback-newer", path, message, "The file is left alone.", True))
    except sqlite3.Error as error:
        remedy = (
            "Nothing can rebuild it, so it is never replaced. Move feedback.db, feedback.db-wal "
            "and feedback.db-shm out of the home, then put in a backup's feedback.db, or one made "
            "with `sqlite3 OLD .recover`. With none there, the home starts without ratings."
        )
        message = f"The database of ratings is damaged: {error}."
        findings.append(Finding("feedback-damaged", path, message, remedy, True))
    return stored


@contextlib.contextmanager
def _sound_database(path: str) -> Iterator[sqlite3.Connection]:
    """A read-only connection. Raises `sqlite3.Error` unless the whole file checks out."""
    uri = f"{Path(path).as_uri()}?mode=ro"
    with contextlib.closing(sqlite3.connect(uri, uri=True)) as database:
        (verdict,) = database.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(" ".join(verdict.split()))
        yield database
