"""A source whose conversations are files of JSON lines. An address is a file's path.

Credentials are stored next to transcripts, so a file is opened only if its name and place are a
transcript's, or if the user named it.
"""

import errno
import functools
import itertools
import os
import stat
from collections.abc import Generator, Iterable, Iterator
from typing import Any, BinaryIO

from afterword_daemon.log.folders import Stamp
from afterword_daemon.sources.protocol import Listing, Portion, Source, Span
from afterword_daemon.sources.transcripts import events, lines, reader
from afterword_daemon.sources.transcripts.dialect import Dialect
from afterword_schemas.base import Json
from afterword_schemas.errors import LogCorrupt
from afterword_schemas.sessions import Header

# A folder is an agent's if one of its first files is. Some are empty, or hold only bookkeeping.
_FILES_TRIED = 50
_UNREACHABLE = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP, errno.EINVAL)


def file_stamp(path: str) -> Stamp | None:
    """Return a regular file's stamp, or None if no such file can be reached."""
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
    """Build a session's header from values that an agent wrote, which may have any type."""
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
    """An agent's subclass says where its transcripts are, and how they are parsed."""

    suffixes: tuple[str, ...] = (".jsonl",)

    def roots_in(self, folder: str) -> list[str]:
        """Return the roots that the user may mean by `folder`, the likeliest first."""
        raise NotImplementedError

    def is_transcript(self, folder: str, name: str) -> bool:
        """Return whether a file, whose name has one of `suffixes`, is a transcript."""
        raise NotImplementedError

    def may_hold_transcripts(self, below_root: list[str]) -> bool:
        """Return whether transcripts may be in or below the folder at this path from the root."""
        raise NotImplementedError

    def header_from(self, address: str, records: Iterator[Json]) -> Header | None:
        """Build the header from a file's first records, or return None if they give none."""
        raise NotImplementedError

    def dialect(self, address: str) -> Dialect[Any]:
        """Return the parser for a transcript."""
        raise NotImplementedError

    def open(self, address: str) -> BinaryIO:
        """Open a transcript as JSON lines."""
        return lines.open_file(address)

    def name_hint(self, session_id: str) -> str:
        """Return text that the name of this session's file contains."""
        return session_id

    def recognise(self, path: str) -> str | None:
        if os.path.isfile(path):
            is_ours = path.lower().endswith(self.suffixes) and self._is_ours(path, named=True)
            return path if is_ours else None
        for root in self.roots_in(path):
            found = itertools.islice(self.find(root, ""), _FILES_TRIED)
            if os.path.isdir(root) and any(self._is_ours(address) for _, address in found):
                return root
        return None

    def expected_root(self, folder: str) -> str:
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
            header = self.header_from(address, lines.read_objects(file, address))
            if header is None:
                _check_first_line(file, address)
            return header

    def read(self, address: str, checkpoint: bytes | None) -> Generator[Portion, None, None]:
        stamp = file_stamp(address) or Stamp(0, 0)
        with self.open(address) as file:
            at = reader.decode_checkpoint(checkpoint) if checkpoint else None
            has_events, append_only = at is not None, address.endswith(".jsonl")
            if at and not reader.has_only_grown(file, at, stamp, append_only=append_only):
                at = None
            branch = reader.BranchReader(file, address, self.agent, self.dialect(address))
            while True:
                replaced = has_events and at is None
                if at is None:
                    header = self.header_from(address, lines.read_objects(file, address))
                    if header is None:
                        return
                    at = branch.start(header)
                at.stamp = stamp
                if (portion := branch.read_portion(at)) is None:
                    at = None
                    continue
                portion.replaced, has_events = replaced, True
                yield portion
                if portion.is_last:
                    return

    def events(self, address: str, spans: Iterable[Span]) -> Generator[bytes, None, None]:
        with self.open(address) as file:
            load = functools.partial(reader.load_parts, file, self.dialect(address))
            yield from events.read_events(spans, functools.lru_cache(16)(load), self.agent)

    def _is_ours(self, address: str, *, named: bool = False) -> bool:
        """Return whether a file is this agent's. If the user `named` it, say why it is refused."""
        try:
            return file_stamp(address) is not None and self.header(address) is not None
        except lines.LineTooLong:
            if named:
                raise
            return True  # It has a transcript's name and place, and attaching reports the file.
        except (OSError, LogCorrupt):
            return False

    def _scan(self, root: str, folder: str, hint: str) -> tuple[list[str], list[str]]:
        """List a folder's transcripts whose names contain `hint`, and its subfolders to search."""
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
                is_wanted = hint in name and self.is_transcript(folder, name)
                if is_wanted and not _has_newer_copy(name, names):
                    addresses.append(entry.path)
            elif (
                name[0] != "."
                and self.may_hold_transcripts([*above, name])
                and os.path.isdir(entry)
            ):
                folders.append(entry.path)
        return addresses, folders


def _has_newer_copy(name: str, names: set[str]) -> bool:
    """Return whether resuming has copied a `.zst` or `.json` file to a `.jsonl` beside it."""
    plain = name.removesuffix(".zst") if name.endswith(".zst") else f"{name}l"
    return plain in names


def _check_first_line(file: BinaryIO, address: str) -> None:
    """Raise `LogCorrupt` if the first line, which names the session, is damaged."""
    first = list(itertools.islice(lines.read_records(file, address, lines.parse_object), 2))
    if len(first) == 2 and isinstance(error := first[0][-1], ValueError):
        raise lines.damaged(address, f"its first line is damaged: {error}")
