"""Reads one of a host's own settings."""

import tomllib
from pathlib import Path
from typing import Any

from afterword_cli.hosts.files import json_text
from afterword_cli.hosts.files.part import Uneditable


def read_setting(path: str, *keys: str) -> Any:
    """Return the value under these keys in a JSON or TOML file. None if it cannot be read."""
    try:
        text = Path(path).read_text("utf-8-sig")
        value = tomllib.loads(text) if path.endswith(".toml") else json_text.load(text)
    except (OSError, ValueError, Uneditable):
        return None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if keys or isinstance(value, dict) else None
