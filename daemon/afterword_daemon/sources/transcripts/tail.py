"""Reads only the newest lines of a transcript, to see whether the model has lost any context.

A hook cannot wait for the index, which reads the whole file again after a rewind. This reads at
most `_MAX_BYTES`, and works on a transcript that is not attached. It uses the agent's `Dialect`: a
line that does not continue the conversation is taken for a rewind. That is sometimes wrong, and
then costs only a repeated lesson.
"""

import contextlib
import os
from typing import Any

from msgspec import Struct

from afterword_common import digests
from afterword_daemon.sources.transcripts.content import text_of
from afterword_daemon.sources.transcripts.dialect import Dialect, Memory
from afterword_daemon.sources.transcripts.files import FileSource
from afterword_daemon.sources.transcripts.lines import open_file
from afterword_daemon.sources.transcripts.parts import Answer, Context, Prompt, Summary
from afterword_daemon.sources.transcripts.reader import tail_checksum

# Parsing this much takes about 10 ms. A file that has grown by more counts as compacted.
_MAX_BYTES = 2 * 2**20


class Position(Struct, array_like=True):
    """Where a read stopped. `checksum` covers the bytes just before `offset`."""

    offset: int = 0
    checksum: int = 0
    memory: Memory = {}


class ContextChange(Struct):
    """What has happened to a model's context. `digest_lines` are known to be in it now."""

    rewound: bool = False
    compacted: bool = False
    digest_lines: set[str] = set()
    has_unanswered_prompt: bool = False
    has_unanswered_digest: bool = False
    """The last prompt came with a digest, and has no answer."""


def read(source: FileSource, path: str, position: Position) -> tuple[ContextChange, Position]:
    """Read the lines after `position`. A transcript that does not exist yet has none."""
    change = ContextChange()
    try:
        with open_file(path) as file:
            size, offset = file.seek(0, os.SEEK_END), position.offset
            memory = dict(position.memory)
            if offset > size or tail_checksum(file, offset) != position.checksum:
                change.rewound, offset, memory = True, 0, {}
            if size - offset > _MAX_BYTES:
                change.compacted, offset, memory = True, size - _MAX_BYTES, {}
            file.seek(offset)
            # The agent may still be writing the last line.
            complete, newline, _ = file.read(size - offset).rpartition(b"\n")
            offset += len(complete) + len(newline)
            checksum = tail_checksum(file, offset)
    except FileNotFoundError:
        return change, position
    dialect = source.dialect(path)
    for line in filter(None, map(bytes.strip, complete.split(b"\n"))):
        with contextlib.suppress(ValueError):
            _follow(dialect, line, memory, change)
    # Positions are stored, and must hold none of a conversation's text.
    memory.pop("captions", None)
    return change, Position(offset, checksum, memory)


def _follow(dialect: Dialect[Any], line: bytes, memory: Memory, change: ContextChange) -> None:
    if (entry := dialect.parse(line)) is None:
        return
    if not dialect.continues(entry, memory):
        change.rewound, change.digest_lines = True, set()
    for part in dialect.follow(entry, memory):
        if isinstance(part, Summary):
            change.compacted, change.digest_lines = True, set()
        elif isinstance(part, Context):
            lines = digests.item_lines(text_of(part.blocks))
            change.digest_lines.update(lines)
            change.has_unanswered_digest |= change.has_unanswered_prompt and bool(lines)
        elif isinstance(part, Prompt):
            change.has_unanswered_prompt = True
        elif isinstance(part, Answer):
            change.has_unanswered_prompt = change.has_unanswered_digest = False
