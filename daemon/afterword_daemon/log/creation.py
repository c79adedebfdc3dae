"""Creates a log atomically: write it under a temporary name, sync, rename.

`link()` is never used, since some file systems deny it. The session's lock is what keeps the
rename from overwriting a log.
"""

import contextlib
import os
import uuid
from collections.abc import Iterable, Iterator

from afterword_daemon.common.clock import now_ms
from afterword_daemon.common.pacing import pace
from afterword_daemon.log import frames, packing, paths
from afterword_daemon.log.folders import has_exact_name, newest_log, sync_names
from afterword_daemon.log.header import encode_header
from afterword_daemon.platform import disk, system
from afterword_schemas.errors import InvalidParams, SessionExists, SessionLocked
from afterword_schemas.sessions import CreateParams, Header

_STAGED = ".afterword-staged-"


def new_header(params: CreateParams) -> Header:
    """Build the header of a new session. Raises `InvalidParams`."""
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


def stage(root: str, header: Header, rows: Iterable[bytes | packing.Run] = ()) -> str:
    """Write a log in a root's folder, and return its path. The caller must `discard` it."""
    path = os.path.join(root, f"{_STAGED}{uuid.uuid4().hex}")
    try:
        with disk.opened(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as fd:
            frame, size = frames.compress(encode_header(header)), 0
            disk.write(fd, frame, size)
            for text in frame_texts(rows):
                frame, size = frames.compress(text), size + len(frame)
                disk.write(fd, frame, size)
                pace()
            disk.sync(fd)
    except BaseException:
        discard(path)
        raise
    return path


def discard(staged: str) -> None:
    with contextlib.suppress(OSError):
        disk.remove(staged)


def prepare_root(root: str) -> None:
    """Create a root's folder, and remove any staged files that a crash left in it."""
    os.makedirs(root, exist_ok=True)
    for name in os.listdir(root):
        if name.startswith(_STAGED):
            discard(os.path.join(root, name))
    home = os.path.dirname(root)
    for folder in (home, os.path.dirname(home)):
        with contextlib.suppress(PermissionError):
            disk.sync_folder(folder)


def publish(root: str, header: Header, staged: str, lookalikes: Iterable[str]) -> str:
    """Rename a staged log into its session's folder, and return its path.

    `lookalikes` are the folders of ids that differ only in case.
    """
    project = os.path.join(root, paths.project_folder(header.cwd))
    os.makedirs(project, exist_ok=True)
    folder = os.path.join(project, paths.session_folder(header.id))
    if folder.lower() in map(str.lower, lookalikes) or not _claim(folder):
        folder = os.path.join(project, paths.fallback_folder(header.id))
        os.makedirs(folder, exist_ok=True)
    lock = take_lock(folder)
    try:
        if newest_log(folder) is not None:
            raise SessionExists(f"{folder} already holds another session's log. Choose another id.")
        path = os.path.join(folder, paths.LOG_NAME)
        disk.rename(staged, path)
        try:
            sync_names(path)
        except OSError:
            disk.remove(path)
            # Else a power cut could bring back a log whose creation was reported as failed.
            with contextlib.suppress(OSError):
                disk.sync_folder(folder)
            raise
    finally:
        os.close(lock)
    return path


def _claim(folder: str) -> bool:
    """Create the folder if needed. Return False if its name is not portable or is ambiguous."""
    if not paths.is_portable(os.path.basename(folder)):
        return False
    try:
        os.mkdir(folder)
    except FileExistsError:
        return has_exact_name(folder)
    return True


def take_lock(folder: str) -> int:
    """Lock a session's folder and return the descriptor. Raises `SessionLocked`."""
    path = os.path.join(folder, paths.LOCK_NAME)
    lock = system.try_lock(path)
    if lock is None:
        raise SessionLocked(
            f"Another program, probably DSH, holds {path}. Close the session there and try again."
        )
    return lock


def frame_texts(rows: Iterable[bytes | packing.Run]) -> Iterator[bytes]:
    held: list[bytes | packing.Run] = []
    size = 0
    for row in rows:
        held.append(row)
        size += packing.row_bytes(row)
        if size >= frames.FRAME_BYTES:
            yield packing.to_text(held)
            held, size = [], 0
    if held:
        yield packing.to_text(held)
