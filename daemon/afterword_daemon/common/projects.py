"""Which sessions a `cwd` filter takes in: those in that folder or below it."""

import os

from afterword_schemas.text import well_formed


def spellings(folder: str) -> list[str]:
    """As given and without links, each with no slash at its end. Hosts store either."""
    known = folder.startswith("/") and "\0" not in folder
    real = well_formed(os.path.realpath(folder)) if known else folder
    return sorted({folder.rstrip("/"), real.rstrip("/")})


def is_under(path: str | None, stems: list[str]) -> bool:
    """`stems` are a folder's `spellings`."""
    return path is not None and any(f"{path}/".startswith(f"{stem}/") for stem in stems)


def under_folder(column: str, folder: str) -> tuple[str, list[str]]:
    """An SQL condition, and its arguments, for a path that is `folder` or lies below it."""
    stems = spellings(folder)
    condition = " OR ".join([f"{column} = ? OR ({column} >= ? AND {column} < ?)"] * len(stems))
    # "0" is the character after "/".
    return f"({condition})", [stem + end for stem in stems for end in ("", "/", "0")]
