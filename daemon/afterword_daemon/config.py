"""`config.toml`. Every key is optional, and an unknown one is an error that names it."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from afterword_daemon.common.validation import describe
from afterword_daemon.platform.home import CannotStart
from afterword_schemas.sharing import SharingMode


class _Table(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    pass


class DigestConfig(_Table, frozen=True):
    enabled: bool = True
    max_items: Annotated[int, Meta(ge=1, le=100)] = 3
    max_chars_per_item: Annotated[int, Meta(ge=20)] = 200
    max_total_chars: Annotated[int, Meta(ge=100)] = 600
    max_lesson_chars: Annotated[int, Meta(ge=1100)] | None = None
    """For the lessons in one message. By default only the host limits them."""
    locale: Literal["en", "zh"] = "en"


class SharingConfig(_Table, frozen=True):
    mode: Literal["full", "feedback-only", "disabled"]
    endpoint: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    redact: list[str] = field(default_factory=list)


class Config(_Table, frozen=True):
    max_message_bytes: Annotated[int, Meta(ge=1024, le=64 * 2**20)] = 32 * 2**20
    max_note_bytes: Annotated[int, Meta(ge=1, le=2**20)] = 8192
    flush_interval_ms: Annotated[int, Meta(ge=1, le=3_600_000)] = 100
    idle_exit_seconds: Annotated[float, Meta(ge=0.1)] = 600
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    digest: DigestConfig = DigestConfig()
    sharing: SharingConfig | None = None


def load_config(home: str, flags: dict[str, Any]) -> Config:
    """Return the home's settings, overridden by `flags`. Raises `CannotStart`."""
    path = Path(home, "config.toml")
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        msgspec.convert(settings, Config)
    except UnicodeDecodeError:
        raise CannotStart(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, ValueError) as error:
        raise CannotStart(f"{path}: {describe(error, Config, 'key')}") from None
    try:
        return msgspec.convert(settings | flags, Config)
    except ValueError as error:
        raise CannotStart(f"A flag is wrong: {describe(error, Config, 'key')}") from None


def mode_of(config: SharingConfig | None) -> SharingMode:
    return "not-configured" if config is None else config.mode


def uploads(mode: SharingMode) -> bool:
    """Return whether this mode sends anything to the collector."""
    return mode in ("full", "feedback-only")
