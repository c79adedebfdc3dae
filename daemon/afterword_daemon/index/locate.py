"""Finds the log that answers to a session id, and keeps the catalog true of every copy."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from afterword_daemon.index.catalog import Catalog, Record
from afterword_daemon.index.database import IndexLost
from afterword_daemon.index.folders import Folder, Stamp
from afterword_daemon.index.indexer import corruption, fingerprint
from afterword_daemon.index.state import LogState
from afterword_daemon.logformat import paths
from afterword_daemon.logformat.frames import Damage, LogFile
from afterword_daemon.logformat.header import check_version, read_header
from afterword_daemon.platform import disk
from afterword_schemas.base import Json
from afterword_schemas.errors import FormatUnsupported, StorageFailed

MISPLACED = "misplaced-log"
DUPLICATE = "duplicate-session"


def locate(catalog: Catalog, session_id: str) -> Record | None:
    """The row of the winning log. It has no `header` if that is unreadable.

    The row is valid for the file, but may have to catch up with it.
    """
    name = paths.session_folder(session_id)
    known = {record.folder: record for record in catalog.named(name)}
    copies: list[Record] = []
    for home in catalog.homes.values():
        here = [folder for folder in known if folder.home == home]
        found = _examine_all(catalog, here, known)
        if not copies and not any(record.header for record in found):
            others = [folder for folder in home.probe(name) if folder not in known]
            found += _examine_all(catalog, others, known)
        copies += sorted(found, key=lambda record: record.header is None)
    for record in copies:
        if record.header is not None:
            _rank(catalog, record, copies[0])
    return copies[0] if copies else None


def inspect(folder: Folder, stamp: Stamp) -> Record:
    """A new row for a log, from its header alone."""
    state = LogState(stamp, updated_at=stamp.mtime // 1_000_000)
    record = Record(0, folder, state)
    generation = paths.newest_generation([stamp.file])
    assert generation is not None
    try:
        check_version(generation[0], record.path)
        with disk.opened(record.path, os.O_RDONLY | os.O_NONBLOCK) as fd:
            file = LogFile(fd, stamp.size, compressed=stamp.file.endswith(".zstd"))
            header = read_header(file, record.path)
            state.resume = header.first_event
            state.fingerprint = fingerprint(fd, state.resume)
        if header.fields.version != generation[0]:
            raise Damage(0, f"its header says format v{header.fields.version}, its name does not")
    except Damage as damage:
        record.problem = corruption(record.path, damage.offset, damage.reason, 0).to_json()
    except FormatUnsupported as error:
        record.problem = error.to_json()
    except (PermissionError, IsADirectoryError, FileNotFoundError) as error:
        record.problem = StorageFailed(f"{record.path} cannot be read: {error.strerror}.").to_json()
    else:
        project = paths.project_folder(header.fields.cwd)
        name = paths.session_folder(header.fields.id)
        # A file system that ignores case keeps the spelling of the project's first session.
        if name == folder.name and project.lower() == folder.project.lower():
            record.header, record.listed = header.encoded, True
        else:
            record.problem = _problem(
                MISPLACED,
                f"{record.path} belongs in sessions/{project}/{name}, so it is ignored. "
                "If it is a copy, move it out of the home.",
            )
    return record


def continues(state: LogState, stamp: Stamp, fd: int) -> bool:
    """Whether the file only grew since `state` was made."""
    old = state.stamp
    return stamp == old or (
        (stamp.file, stamp.inode) == (old.file, old.inode)
        and state.damage is None
        # A file that changed without changing size was written in place.
        and (stamp.size != old.size or old.size > state.resume.offset)
        and stamp.size >= state.resume.offset
        and fingerprint(fd, state.resume) == state.fingerprint
    )


@contextmanager
def opened_log(record: Record, inode: int) -> Iterator[int]:
    """Raises `IndexLost` if the log has been replaced, as DSH does when it upgrades one."""
    try:
        fd = os.open(record.path, os.O_RDONLY)
    except FileNotFoundError:
        raise IndexLost from None
    try:
        if os.fstat(fd).st_ino != inode:
            raise IndexLost
        yield fd
    finally:
        os.close(fd)


def _examine_all(
    catalog: Catalog, folders: list[Folder], known: dict[Folder, Record]
) -> list[Record]:
    """The rows of those folders that hold a log of this session, readable or not."""
    records = (_examine(catalog, folder, known.get(folder)) for folder in folders)
    return [record for record in records if record and _code(record) != MISPLACED]


def _examine(catalog: Catalog, folder: Folder, old: Record | None) -> Record | None:
    stamp = folder.stamp()
    if stamp is None:
        if old is not None:
            catalog.remove(old)
        return None
    if old is not None and old.header is not None:
        if stamp == old.state.stamp:
            return old
        if (stamp.file, stamp.inode) == (old.state.stamp.file, old.state.stamp.inode):
            with opened_log(old, stamp.inode) as fd:
                if continues(old.state, stamp, fd):
                    return old
    record = inspect(folder, stamp)
    if _code(record) == MISPLACED and folder.name not in os.listdir(os.path.dirname(folder.path)):
        return None  # Another session's folder, on a file system that ignores case.
    if old is not None:
        kept_events = record.state.stamp[:3] == old.state.stamp[:3]
        record.state.rewrites = old.state.rewrites + (not kept_events)
    catalog.replace(old, record)
    return record


def _rank(catalog: Catalog, record: Record, winner: Record) -> None:
    duplicate = _problem(
        DUPLICATE, f"{record.path} is ignored: {winner.path} has the same session id."
    )
    if record is winner and not record.listed:
        record.listed, record.state.is_new = True, True
        damage = record.state.damage
        next_seq = record.state.next_seq
        record.problem = damage and corruption(record.path, *damage, next_seq).to_json()
    elif record is not winner and record.problem != duplicate:
        record.listed, record.problem = False, duplicate
    else:
        return
    catalog.save(record)


def _problem(code: str, message: str) -> Json:
    return {"message": message, "data": {"code": code}}


def _code(record: Record) -> str | None:
    return None if record.problem is None else str(record.problem["data"]["code"])
