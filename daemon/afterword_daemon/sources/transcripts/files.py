"""A source whose conversations are files of JSON lines. An address is a file's path.

Credentials lie beside transcripts, so a file is opened only if its name and place are a
transcript's, or if the user named it.
"""

import contextlib
import errno
import functools
import itertools
import os
import stat
from collections.abc import Generator, Iterable, Iterator
from typing import Any, BinaryIO

from afterword_daemon.log.folders import Stamp
from afterword_daemon.platform import disk
from afterword_daemon.sources.protocol import Listing, Portion, Source, Span
from afterword_daemon.sources.transcripts import content, drafts, lines
from afterword_daemon.sources.transcripts.assembler import AssemblyState
from afterword_daemon.sources.transcripts.dialect import Dialect, damaged
from afterword_schemas.base import Json
from afterword_schemas.errors import LogCorrupt
from afterword_schemas.sessions import Header

# A folder is an agent's if one of its first files is. Some are empty, or hold only bookkeeping.
_FILES_TRIED = 50
_UNREACHABLE = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP, errno.EINVAL)
_BUFFER_BYTES = 64 * 1024


def open_bytes(path: str) -> BinaryIO:
    """The agent can still move or delete the file, on Windows too."""
    return open(path, "rb", _BUFFER_BYTES, opener=disk.open_file)


def file_stamp(path: str) -> Stamp | None:
    try:
        found = os.stat(path)
    except OSError as error:
        if error.errno in _UNREACHABLE:
            return None
        raise
    is_file = stat.S_ISREG(found.st_mode)
    return Stamp(found.st_size, found.st_mtime_ns, str(found.st_ino)) if is_file else None


def new_header(
    session_id: str,
    created_at: int | None,
    cwd: object,
    parent: object = None,
    *,
    subagent: bool = False,
) -> Header:
    return Header(
        version=0,
        id=session_id,
        created_at=created_at or 0,
        cwd=cwd if isinstance(cwd, str) and cwd else None,
        parent_session=parent if isinstance(parent, str) and parent else None,
        origin="subagent" if subagent else None,
        delegation_depth=int(subagent),
    )


class FileSource(Source):
    suffixes: tuple[str, ...] = (".jsonl",)

    def roots_in(self, folder: str) -> list[str]:
        """The roots that the user may mean by `folder`, the likeliest first."""
        raise NotImplementedError

    def is_transcript(self, folder: str, name: str) -> bool:
        """Asked only of names with one of `suffixes`."""
        raise NotImplementedError

    def leads_on(self, below_root: list[str]) -> bool:
        """Whether the folder with this path from the root may hold transcripts, or lead to some."""
        raise NotImplementedError

    def header_from(self, address: str, records: Iterator[Json]) -> Header | None:
        raise NotImplementedError

    def dialect(self, address: str) -> Dialect[Any]:
        raise NotImplementedError

    def open(self, address: str) -> BinaryIO:
        return open_bytes(address)

    def name_hint(self, session_id: str) -> str:
        """What the name of this session's file contains."""
        return session_id

    def recognise(self, path: str) -> str | None:
        if os.path.isfile(path):
            is_ours = path.lower().endswith(self.suffixes) and self._is_readable(path)
            return path if is_ours else None
        for root in self.roots_in(path):
            found = itertools.islice(self.find(root, ""), _FILES_TRIED)
            if os.path.isdir(root) and any(self._is_readable(address) for _, address in found):
                return root
        return None

    def root_to_be(self, folder: str) -> str:
        roots = self.roots_in(folder)
        is_agents_own = os.path.basename(folder).startswith(".")
        return roots[0] if is_agents_own else next(filter(os.path.isdir, roots), folder)

    def listing(self, root: str, folder: str) -> Listing:
        addresses, folders = self._scan(root, folder, "")
        stamps = {address: stamp for address in addresses if (stamp := file_stamp(address))}
        return Listing(stamps, folders)

    def find(self, root: str, session_id: str) -> Iterator[tuple[str, str]]:
        folders = [root]
        for folder in folders:
            addresses, below = self._scan(root, folder, self.name_hint(session_id))
            folders += below
            yield from ((folder, address) for address in addresses)

    def stamp(self, address: str) -> Stamp | None:
        return file_stamp(address)

    def header(self, address: str) -> Header | None:
        with self.open(address) as file:
            header = self.header_from(address, records_of(file))
            if header is None:
                _check_first_line(file, address)
            return header

    def read(self, address: str, checkpoint: bytes | None) -> Generator[Portion, None, None]:
        stamp = file_stamp(address) or Stamp(0, 0)
        with self.open(address) as file:
            progress = lines.resume(checkpoint) if checkpoint else None
            given, appended = progress is not None, address.endswith(".jsonl")
            if progress and not lines.has_only_grown(file, progress, stamp, appended=appended):
                progress = None
            reader = lines.LineReader(file, address, self.agent, self.dialect(address))
            while True:
                replaced = given and progress is None
                if progress is None:
                    if (header := self.header_from(address, records_of(file))) is None:
                        return
                    state = AssemblyState.beginning(
                        header.created_at, delegated=bool(header.origin)
                    )
                    progress = reader.beginning(state)
                progress.stamp = stamp
                if (portion := reader.portion(progress)) is None:
                    progress = None
                    continue
                portion.replaced, given = replaced, True
                yield portion
                if portion.is_last:
                    return

    def events(self, address: str, spans: Iterable[Span]) -> Generator[bytes, None, None]:
        with self.open(address) as file:
            load = functools.partial(lines.load, file, self.dialect(address))
            yield from drafts.read_back(spans, functools.lru_cache(16)(load), self.agent)

    def _is_readable(self, address: str) -> bool:
        try:
            return file_stamp(address) is not None and self.header(address) is not None
        except (OSError, LogCorrupt):
            return False

    def _scan(self, root: str, folder: str, hint: str) -> tuple[list[str], list[str]]:
        try:
            with os.scandir(folder) as scanned:
                entries = list(scanned)
        except OSError as error:
            if error.errno in _UNREACHABLE:
                return [root] if os.path.isfile(root) else [], []
            raise
        above = [name for name in folder[len(root) :].split(os.sep) if name]
        names = {entry.name for entry in entries}
        addresses, folders = [], []
        for entry in entries:
            name = entry.name
            if name.endswith(self.suffixes):
                if hint in name and self.is_transcript(folder, name) and not _is_old(name, names):
                    addresses.append(entry.path)
            elif name[0] != "." and self.leads_on([*above, name]) and os.path.isdir(entry):
                folders.append(entry.path)
        return addresses, folders


def _is_old(name: str, names: set[str]) -> bool:
    """Agents that resume a compressed or an older file copy it to a `.jsonl` beside it."""
    plain = name.removesuffix(".zst") if name.endswith(".zst") else f"{name}l"
    return plain in names


def _check_first_line(file: BinaryIO, address: str) -> None:
    """It names the session, so damage there is not to be passed over in silence."""
    first = list(itertools.islice(lines.lines_of(file), 2))
    try:
        if len(first) == 2 and first[0][2]:
            content.decode(content.OBJECT, first[0][2])
    except ValueError as error:
        raise damaged(address, f"its first line is damaged: {error}") from None


def records_of(file: BinaryIO) -> Iterator[Json]:
    """The lines that are objects."""
    for _, _, line in lines.lines_of(file):
        with contextlib.suppress(ValueError):
            yield content.decode(content.OBJECT, line)
