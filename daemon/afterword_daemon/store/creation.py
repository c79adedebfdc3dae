"""Making a new log appear in one step: write it under a temporary name, sync, rename.

`link()` is never used, since some file systems deny it. The session's lock is what keeps the
rename from overwriting a log.
"""

import contextlib
import os
import uuid
from collections.abc import Iterable, Iterator

from afterword_daemon.common.clock import now_ms
from afterword_daemon.index.folders import Folder, Home
from afterword_daemon.index.log import Log
from afterword_daemon.logformat import frames, packing, paths
from afterword_daemon.logformat.header import encode_header
from afterword_daemon.logformat.rows import encoded_events
from afterword_daemon.platform import disk, system
from afterword_daemon.store.writer import FRAME_BYTES
from afterword_schemas.errors import InvalidParams, SessionExists, SessionLocked
from afterword_schemas.sessions import CreateParams, Header

_STAGED = ".afterword-staged-"


def new_header(params: CreateParams) -> Header:
    """Raises `InvalidParams`."""
    header = Header(
        version=0,
        id=params.session_id or str(uuid.uuid4()),
        created_at=now_ms() if params.created_at is None else params.created_at,
        cwd=params.cwd,
        parent_session=params.parent_session,
        seed_length=params.seed_length,
        origin=params.origin,
        delegation_depth=params.delegation_depth or 0,
        agent_preset=params.agent_preset,
    )
    if not 0 < len(paths.session_folder(header.id)) <= paths.MAX_NAME_BYTES:
        raise InvalidParams(
            f"A session id takes 1 to {paths.MAX_NAME_BYTES} bytes once escaped for the path, "
            "where each character outside A-Z a-z 0-9 . _ - takes 5 or 10."
        )
    if header.cwd is not None and not os.path.isabs(header.cwd):
        raise InvalidParams("cwd must be an absolute path on this host.")
    return header


def fork_header(source: Header, session_id: str | None, seed_length: int) -> Header:
    wanted = CreateParams(
        session_id=session_id,
        cwd=source.cwd if os.path.isabs(source.cwd or "") else None,
        parent_session=source.id,
        seed_length=seed_length,
        agent_preset=source.agent_preset,
    )
    return new_header(wanted)


def stage(home: Home, header: Header, rows: Iterable[bytes | packing.Run] = ()) -> str:
    """Write a log and return its path. The caller must `discard` it."""
    path = f"{home.sessions}/{_STAGED}{uuid.uuid4().hex}"
    try:
        with disk.opened(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as fd:
            frame, size = frames.compress(encode_header(header)), 0
            disk.write(fd, frame, size)
            for text in _frame_texts(rows):
                frame, size = frames.compress(text), size + len(frame)
                disk.write(fd, frame, size)
            disk.sync(fd)
    except BaseException:
        discard(path)
        raise
    return path


def discard(staged: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(staged)


def prepare_home(home: Home) -> None:
    """Create the `sessions` folder, or clear it of what a crash left staged."""
    os.makedirs(home.sessions, exist_ok=True)
    for name in os.listdir(home.sessions):
        if name.startswith(_STAGED):
            discard(f"{home.sessions}/{name}")
    for folder in (home.path, os.path.dirname(home.path)):
        with contextlib.suppress(PermissionError):
            disk.sync_folder(folder)


def publish(home: Home, header: Header, staged: str) -> None:
    folder = Folder(home, paths.project_folder(header.cwd), paths.session_folder(header.id))
    os.makedirs(folder.path, exist_ok=True)
    lock = take_lock(folder)
    try:
        if folder.stamp() is not None:
            raise SessionExists(
                f"{folder.path} already holds another session's log. Choose another id."
            )
        path = f"{folder.path}/{paths.LOG_NAME}"
        disk.rename(staged, path)
        try:
            folder.sync_names()
        except OSError:
            os.unlink(path)
            # Else a power cut could bring back a log whose creation was reported as failed.
            with contextlib.suppress(OSError):
                disk.sync_folder(folder.path)
            raise
    finally:
        os.close(lock)


def take_lock(folder: Folder) -> int:
    lock = system.try_lock(f"{folder.path}/{paths.LOCK_NAME}")
    if lock is None:
        raise SessionLocked(
            f"Another program, probably DSH, holds {folder.path}/{paths.LOCK_NAME}. "
            "Close the session there and try again."
        )
    return lock


def seed_rows(
    source: Log, before_seq: int, *, between_turns: bool = True
) -> Iterator[bytes | packing.Run]:
    """The source's events below `before_seq`, for a fork."""
    open_turn = None
    with contextlib.closing(source.rows(0)) as stored:
        for row in stored:
            content = row.content
            if row.first >= before_seq:
                break
            if isinstance(content, packing.Run):
                del content.times[before_seq - row.first :], content.texts[before_seq - row.first :]
                yield content
            else:
                yield from encoded_events(row, row.first)
                if content.type in ("turn/start", "turn/end"):
                    open_turn = content.seq if content.type == "turn/start" else None
    if between_turns and open_turn is not None:
        raise InvalidParams(
            f"beforeSeq {before_seq} lies inside the turn that starts at seq {open_turn}. "
            "A fork must be cut between turns."
        )


def _frame_texts(rows: Iterable[bytes | packing.Run]) -> Iterator[bytes]:
    held: list[bytes | packing.Run] = []
    size = 0
    for row in rows:
        held.append(row)
        size += packing.row_bytes(row)
        if size >= FRAME_BYTES:
            yield packing.to_text(held)
            held, size = [], 0
    if held:
        yield packing.to_text(held)
