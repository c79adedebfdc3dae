"""Several files, compressed or not, read as one."""

import io
from collections.abc import Sequence
from typing import Any, BinaryIO, cast

import zstandard

from afterword_daemon.sources.transcripts.dialect import damaged
from afterword_daemon.sources.transcripts.files import open_bytes

_BUFFER_BYTES = 256 * 1024


def open_joined(pieces: Sequence[tuple[str, int | None]]) -> BinaryIO:
    """A piece is a path, and how many of its plain bytes count. Of the last, all do."""
    return cast(BinaryIO, io.BufferedReader(_Joined(pieces), _BUFFER_BYTES))


class _Joined(io.RawIOBase):
    """Seeking is free until the next read. Going back in a compressed file starts it again."""

    def __init__(self, pieces: Sequence[tuple[str, int | None]]) -> None:
        self._pieces = pieces
        self._position = 0
        self._path: str | None = None
        self._file: BinaryIO = io.BytesIO()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (self._position if whence == io.SEEK_CUR else 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        at, pieces = self._position, iter(self._pieces)
        path, size = next(pieces)
        while size is not None and at >= size:
            at -= size
            path, size = next(pieces)
        try:
            data = self._read(
                path, at, len(buffer) if size is None else min(len(buffer), size - at)
            )
        except zstandard.ZstdError as error:
            raise damaged(path, f"it cannot be decompressed: {error}") from None
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()

    def _read(self, path: str, at: int, count: int) -> bytes:
        compressed = path.endswith(".zst")
        if path != self._path or (compressed and at < self._file.tell()):
            self._file.close()
            self._path, self._file = None, open_bytes(path)
            if compressed:
                decompressor = zstandard.ZstdDecompressor()
                self._file = decompressor.stream_reader(self._file, read_across_frames=True)
            self._path = path
        self._file.seek(at)
        return self._file.read(count)
