"""The three sources of logs in DSH's format: DSH's homes, our own logs, and our kept copies.

An address is the path of a session folder's newest log, so a format upgrade is a new address.
"""

import contextlib
import os
import re
import time
from collections.abc import Generator, Iterable, Iterator, Mapping

from afterword_daemon.log import paths
from afterword_daemon.log.folders import Stamp, has_exact_name, newest_log, subfolders, sync_names
from afterword_daemon.log.frames import Damage
from afterword_daemon.log.header import StoredHeader, check_version, read_header
from afterword_daemon.platform import disk
from afterword_daemon.sources.dsh import reading
from afterword_daemon.sources.protocol import Listing, MisplacedLog, Portion, Source, Span
from afterword_schemas import codec
from afterword_schemas.agents import OWN_AGENT
from afterword_schemas.base import Json

# By then the kernel has written a file's changes back of its own accord.
_WRITTEN_BACK_SECONDS = 120
_BRANCH = re.compile(r"(.+)-(branch-[0-9]+)", re.DOTALL)


class _Logs(Source):
    """A root holds a folder for each project, and each of those a folder for each session."""

    keeps_history = True

    def recognise(self, path: str) -> str | None:
        return None

    def listing(self, root: str, folder: str) -> Listing:
        if root in (folder, os.path.dirname(folder)):
            return Listing({}, subfolders(folder))
        log = newest_log(folder)
        return Listing(dict([log] if log else []))

    def find(self, root: str, session_id: str) -> Iterator[tuple[str, str]]:
        names = paths.folder_names(session_id)
        for project in subfolders(root):
            for name in names:
                folder = os.path.join(project, name)
                if has_exact_name(folder) and (log := newest_log(folder)):
                    yield folder, log[0]

    def stamp(self, address: str) -> Stamp | None:
        log = newest_log(os.path.dirname(address))
        return log[1] if log and log[0] == address else None

    def header(self, address: str) -> Json | None:
        stored = _stored_header(address)
        project = paths.project_folder(stored.fields.cwd)
        names = paths.folder_names(stored.fields.id)
        project_path, name = os.path.split(os.path.dirname(address))
        # A file system that ignores case keeps the spelling of the project's first session.
        if name in names and project.lower() == os.path.basename(project_path).lower():
            return dict(codec.decode(stored.encoded))
        raise MisplacedLog(
            "misplaced-log",
            f"{address} belongs in sessions/{project}/{names[0]}, so it is ignored. "
            "If it is a copy, move it out of the home.",
        )

    def id_at(self, address: str) -> str | None:
        return paths.session_id_of(os.path.basename(os.path.dirname(address)))

    def read(self, address: str, checkpoint: bytes | None) -> Generator[Portion, None, None]:
        with disk.opened(address) as fd:
            if time.time() - os.fstat(fd).st_mtime < _WRITTEN_BACK_SECONDS:
                self._make_durable(address, fd, is_new=not checkpoint)
            yield from reading.portions(fd, address, checkpoint)

    def events(self, address: str, spans: Iterable[Span]) -> Generator[bytes, None, None]:
        with contextlib.closing(self.lines(address, spans, deltas=True)) as pieces:
            for count, lines in pieces:
                yield from lines.split(b"\n") if count > 1 else (lines,)

    def lines(
        self, address: str, spans: Iterable[Span], *, deltas: bool
    ) -> Generator[tuple[int, bytes], None, None]:
        return reading.lines_at(address, spans, deltas=deltas)

    def _make_durable(self, address: str, fd: int, *, is_new: bool) -> None:
        """Sync the file.

        A killed writer's bytes may not be on disk, but what is indexed must be.
        """
        # A read-only file system may refuse, and has nothing to sync.
        with contextlib.suppress(OSError):
            disk.sync(fd)


class DshHomes(_Logs):
    """A root is a whole home, since DSH keeps ratings in files beside `sessions/`."""

    agent = "dsh"
    looks_for = "DSH's sessions/*/*/session.jsonl.zstd"

    def usual_folders(self, environ: Mapping[str, str], user_home: str) -> list[str]:
        return [environ.get("DSH_HOME") or os.path.join(user_home, ".dsh")]

    def recognise(self, path: str) -> str | None:
        if paths.newest_generation([os.path.basename(path)]):
            path = os.path.normpath(os.path.join(path, *[os.pardir] * 3))
        home = os.path.dirname(path) if os.path.basename(path) == "sessions" else path
        projects = subfolders(os.path.join(home, "sessions"))
        has_log = any(newest_log(folder) for each in projects for folder in subfolders(each))
        return home if has_log else None

    def listing(self, root: str, folder: str) -> Listing:
        sessions = os.path.join(root, "sessions")
        if folder.startswith(sessions):
            return super().listing(sessions, folder)
        # The other folders hold no logs. They are named so that they are watched.
        wanted = re.compile(r"sessions|storages|data|dsh-feedback-\w+")
        below = subfolders(folder)
        return Listing({}, [path for path in below if wanted.fullmatch(os.path.basename(path))])

    def find(self, root: str, session_id: str) -> Iterator[tuple[str, str]]:
        return super().find(os.path.join(root, "sessions"), session_id)


class OwnLogs(_Logs):
    """The root is our home's `sessions/`."""

    agent = OWN_AGENT

    def __init__(self) -> None:
        self.durable: set[str] = set()
        """The logs that need no sync now, because this daemon vouches for them."""

    def _make_durable(self, address: str, fd: int, *, is_new: bool) -> None:
        if address not in self.durable:
            with disk.opened(address, os.O_RDWR if os.access(address, os.W_OK) else 0) as own:
                disk.sync(own)
            if is_new:
                sync_names(address)


class KeptCopies(_Logs):
    """The root is our home's `kept/`: `<agent>/<id>/`, with any `branch-<time>/` inside that."""

    agent = OWN_AGENT
    keeps_history = False

    def listing(self, root: str, folder: str) -> Listing:
        log = newest_log(folder)
        return Listing(dict([log] if log else []), subfolders(folder))

    def find(self, root: str, session_id: str) -> Iterator[tuple[str, str]]:
        for folder in kept_folders(root, session_id):
            if log := newest_log(folder):
                yield folder, log[0]

    def header(self, address: str) -> Json | None:
        return dict(codec.decode(_stored_header(address).encoded))

    def agent_at(self, address: str) -> str:
        above = os.path.dirname(os.path.dirname(address))
        is_branch = os.path.basename(os.path.dirname(above)) != "kept"
        return os.path.basename(os.path.dirname(above) if is_branch else above)


def kept_folder(root: str, agent: str, session_id: str) -> str:
    name = paths.session_folder(session_id)
    if session_id != session_id.lower() or not paths.is_portable(name):
        name = paths.fallback_folder(session_id)
    return os.path.join(root, agent, name)


def kept_folders(root: str, session_id: str) -> list[str]:
    """Return the kept folders that exist for this id, whichever agent it came from."""
    agents = [os.path.basename(path) for path in subfolders(root)]
    folders = [kept_folder(root, agent, session_id) for agent in agents]
    if branch := _BRANCH.fullmatch(session_id):
        folders += (os.path.join(kept_folder(root, each, branch[1]), branch[2]) for each in agents)
    return list(filter(os.path.isdir, folders))


def _stored_header(address: str) -> StoredHeader:
    generation = paths.newest_generation([os.path.basename(address)])
    assert generation is not None
    check_version(generation[0], address)
    try:
        with disk.opened(address) as fd:
            stored = read_header(reading.log_file(fd, address, os.fstat(fd).st_size), address)
        if stored.fields.version != generation[0]:
            raise Damage(0, f"its header says format v{stored.fields.version}, its name does not")
    except Damage as damage:
        raise reading.corruption(address, damage.offset, damage.reason, 0) from None
    return stored
