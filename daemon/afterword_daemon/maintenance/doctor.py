"""Checks a home without changing it, and without trusting its index. A daemon may be running."""

import contextlib
import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from afterword_common.home import address_file, is_owned, owner_pid, socket_path
from afterword_common.wording import counted
from afterword_daemon.common import sql
from afterword_daemon.config import load_config
from afterword_daemon.feedback import migrations, store
from afterword_daemon.index import database as index
from afterword_daemon.index.locate import inspect
from afterword_daemon.index.record import Record, Root, roots_of
from afterword_daemon.log import recovery, wal
from afterword_daemon.maintenance.log_check import (
    APPEND_AGAIN,
    REPAIR,
    Finding,
    Readable,
    Report,
    check_log,
)
from afterword_daemon.platform import system
from afterword_daemon.platform.home import CannotStart, check_private
from afterword_daemon.sharing import settings
from afterword_daemon.sync.attachments import attached_roots
from afterword_daemon.sync.kept_copies import AGENTS_THAT_KEEP_HISTORY, NOT_COPIED


class _Rated(NamedTuple):
    """A session's rated answers, by the session or branch that should hold them."""

    session_id: str
    holder: str
    agent: str
    is_present: bool


class Stored(NamedTuple):
    """What a check needs from `feedback.db`."""

    roots: list[Root]
    rated: dict[_Rated, set[str]]


def check_home(
    home: str, progress: Callable[[int, int], None], answers: Callable[[str], bool]
) -> Report:
    """Check a home. `answers` returns whether a home's daemon responds to a client.

    Ratings are read before logs, so that one made meanwhile cannot seem to lack its target.
    """
    findings = [*_permissions(home), *_config(home), *_socket(home, answers), *_index(home)]
    report = Report(0, 0, 0, findings)
    stored = _feedback(home, report.findings)
    report.ratings = sum(len(ids) for each, ids in stored.rated.items() if each.is_present)
    records: list[Record] = []
    for root in sorted(stored.roots):
        if root.is_attached and not os.path.exists(root.path):
            message = "This attached folder cannot be read."
            remedy = "Mount its disk, or run `afterword detach` on it."
            # An agent deletes its transcripts, and one may have been attached by itself.
            is_problem = root.source.keeps_history
            report.findings.append(Finding("home-missing", root.path, message, remedy, is_problem))
        records += [inspect(root, *found) for found in root.walk()]
    left_over = {} if is_owned(home) else wal.sessions_in(home)
    unsettled = {each for each, entries in left_over.items() if recovery.unsettled(entries)}
    seen, rated = Readable(), set[str]().union(*stored.rated.values())
    for done, record in enumerate(records, 1):
        check_log(record, rated, unsettled, seen, report)
        progress(done, len(records))
    report.findings += _unreadable_ratings(home, stored.rated, seen, report.findings)
    for path in recovery.orphaned_files(os.path.join(home, wal.FOLDER)):
        message = (
            "These acknowledged events were saved here because their session's folder is gone."
        )
        report.findings.append(Finding("unwritten-events", path, message, APPEND_AGAIN, True))
    return report


def _unreadable_ratings(
    home: str, rated: dict[_Rated, set[str]], seen: Readable, findings: list[Finding]
) -> list[Finding]:
    """Report each session with a rating whose conversation cannot be read, or is not copied."""
    found, reported = [], {finding.session_id for finding in findings}
    for (session_id, holder, agent, is_present), message_ids in rated.items():
        path, is_copied = seen.addresses.get(holder), agent not in AGENTS_THAT_KEEP_HISTORY
        answers, copied = seen.answers.get(holder, set()), seen.copied.get(holder, set())
        if holder in reported and holder not in seen.answers:
            continue
        if path is None or not is_present:
            count = counted(len(message_ids), "rating")
            message = f"Session {session_id} has {count}, but its conversation cannot be read."
            remedy = "Attach the folder that holds it, or restore it from a backup."
            # Detaching a DSH home hides its sessions on purpose.
            code, is_problem = "conversation-missing", agent != "dsh"
        elif lost := message_ids - answers - copied:
            message = f"It no longer holds the rated answers {', '.join(sorted(lost))}."
            remedy = "Restore it from a backup. The ratings are kept."
            code, is_problem = "target-missing", True
        elif is_copied and message_ids - copied:
            message = (
                "It has rated answers that are not copied, and are lost if its agent deletes it."
            )
            remedy = "Make room on the home's disk. The daemon tries again while it runs."
            code, is_problem = NOT_COPIED, True
        else:
            continue
        found.append(Finding(code, path or home, message, remedy, is_problem, session_id))
    return found


def _permissions(home: str) -> Iterator[Finding]:
    try:
        check_private(home)
    except CannotStart as refusal:
        yield Finding("home-refused", home, "The daemon refuses this home.", str(refusal), True)
        return
    if exposed := system.readable_by_others(home):
        message = f"Other users of this machine can read {', '.join(exposed)}."
        yield Finding("home-readable", home, message, f"{REPAIR} makes it private.", True)


def _config(home: str) -> Iterator[Finding]:
    try:
        settings.check(load_config(home, {}).sharing)
    except CannotStart as refusal:
        remedy = "Correct the file. The daemon does not start until then."
        yield Finding("bad-config", os.path.join(home, "config.toml"), str(refusal), remedy, True)


def _socket(home: str, answers: Callable[[str], bool]) -> Iterator[Finding]:
    path = socket_path(home)
    if not is_owned(home):
        if os.path.exists(address_file(home)):
            message = "No daemon listens on this socket, so the last one was killed."
            yield Finding("stale-socket", path, message, "The next daemon replaces it.", False)
        return
    if answers(home):
        return
    pid = owner_pid(home)
    message, remedy = f"Process {pid} owns the home but does not answer.", system.kill_advice(pid)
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
    stored = Stored(roots_of(home), defaultdict(set))
    if not os.path.exists(path) and not os.path.exists(path + "-wal"):
        return stored
    try:
        with _sound_database(path) as database:
            # Format 1 had no other agents' transcripts, and so no branches.
            is_first = migrations.check_format(database) == 1
            stored.roots.extend(attached_roots(database))
            holder = (
                "s.session_id, 'dsh'" if is_first else "ifnull(e.branch, s.session_id), s.agent"
            )
            for message_id, *session in database.execute(
                f"SELECT e.subject, s.session_id, {holder}, s.present FROM entries e"
                " JOIN sessions s ON s.id = e.session WHERE e.kind = 'rating'"
            ):
                stored.rated[_Rated(*session)].add(message_id)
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
    """Open a database read-only. Raises `sqlite3.Error` if it fails the integrity check."""
    uri = sql.uri_of(path, "mode=ro")
    with contextlib.closing(sqlite3.connect(uri, uri=True)) as database:
        (verdict,) = database.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(" ".join(verdict.split()))
        yield database
