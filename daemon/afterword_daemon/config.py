"""`config.toml`. Every key is optional, and an unknown one is an error that names it."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, field

from afterword_daemon.home import CannotStart

_Locale = Literal["en", "zh"]
_Mode = Literal["full", "feedback-only", "disabled"]
_LogLevel = Literal["debug", "info", "warning", "error"]
_CHOICES = {"digest.locale": _Locale, "sharing.mode": _Mode, "log_level": _LogLevel}


class _Table(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    pass


class DigestConfig(_Table, frozen=True):
    enabled: bool = True
    max_items: Annotated[int, Meta(ge=1, le=100)] = 3
    max_chars_per_item: Annotated[int, Meta(ge=20)] = 200
    max_total_chars: Annotated[int, Meta(ge=100)] = 600
    locale: _Locale = "en"


class SharingConfig(_Table, frozen=True):
    mode: _Mode
    endpoint: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    redact: list[str] = field(default_factory=list)


class Config(_Table, frozen=True):
    max_message_bytes: Annotated[int, Meta(ge=1024, le=64 * 2**20)] = 32 * 2**20
    max_note_bytes: Annotated[int, Meta(ge=1, le=2**20)] = 8192
    flush_interval_ms: Annotated[int, Meta(ge=1, le=3_600_000)] = 100
    idle_exit_seconds: Annotated[float, Meta(gt=0)] = 600
    log_level: _LogLevel = "info"
    digest: DigestConfig = DigestConfig()
    sharing: SharingConfig | None = None


def load_config(home: str, flags: dict[str, Any]) -> Config:
    """The home's settings, with `flags` over them. Raises `CannotStart`."""
    path = Path(home, "config.toml")
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        msgspec.convert(settings, Config)
    except UnicodeDecodeError:
        raise CannotStart(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, ValueError) as error:
        raise CannotStart(f"{path}: {_plain(error)}") from None
    try:
        return msgspec.convert(settings | flags, Config)
    except ValueError as error:
        raise CannotStart(f"A flag is wrong: {_plain(error)}") from None


def _plain(error: Exception) -> str:
    text = str(error).replace("Object contains unknown field", "unknown key").replace("`$.", "`")
    for key, choices in _CHOICES.items():
        if text.endswith(f" at `{key}`"):
            return f"{text}. It can be: {', '.join(get_args(choices))}."
    return text
