"""Checks `[sharing]` before the daemon starts. No message here repeats a header's value."""

import importlib.util
import re
from urllib.parse import urlsplit

from afterword_daemon.config import SharingConfig, uploads
from afterword_daemon.platform.home import CannotStart

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_HEADER_VALUE = re.compile(r"[!-~]([ -~]*[!-~])?|")


def shown_endpoint(endpoint: str) -> str:
    """Return the URL without the parts that may hold a credential."""
    url = urlsplit(endpoint)
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"


def check(config: SharingConfig | None) -> None:
    """Raise `CannotStart` if the sharing settings are invalid."""
    if config is None or not uploads(config.mode):
        return
    where = f'[sharing] in config.toml has mode = "{config.mode}"'
    if not _is_url(config.endpoint or ""):
        raise CannotStart(
            f"{where}, which needs `endpoint`: the full URL of an OTLP/HTTP logs receiver, "
            "such as https://collector.example:4318/v1/logs."
        )
    for number, (name, value) in enumerate(config.headers.items(), 1):
        if not _HEADER_NAME.fullmatch(name) or not _HEADER_VALUE.fullmatch(value):
            raise CannotStart(
                f"{where}, but entry {number} of `headers` is not an HTTP header: use printable "
                "ASCII, with no space at either end."
            )
    for number, pattern in enumerate(config.redact, 1):
        try:
            re.compile(pattern)
        except re.error as error:
            message = (
                f"{where}, but entry {number} of `redact` is not a regular expression: {error}."
            )
            raise CannotStart(message) from None
    if not all(map(_is_installed, ("httpx", "opentelemetry.proto"))):
        raise CannotStart(f"{where}, which needs Afterword installed with its extra [otel].")


def _is_url(endpoint: str) -> bool:
    try:
        url = urlsplit(endpoint)
        plain = endpoint.isprintable() and " " not in endpoint
        return plain and url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


def _is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ImportError:
        return False
