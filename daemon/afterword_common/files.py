"""Atomic writes of a file that another program may read at any moment."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def replacing(path: Path, *, private: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that atomically replaces `path` when the block ends without an error.

    A link stays a link, and the mode is kept. A new file is for its owner alone if `private`.
    """
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    opener = partial(os.open, mode=0o600 if private else 0o666)
    try:
        with open(temporary, "xb", opener=opener) as file:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        # Name the target in the error, not the temporary file.
        if error.filename in (temporary, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def replace_file(path: Path, content: bytes, *, private: bool = True) -> None:
    with replacing(path, private=private) as file:
        file.write(content)
