"""Masks secrets in an outgoing copy, for sharing and for exports. Best effort, with no I/O."""

import json
import re
from collections.abc import Sequence
from typing import Any

from afterword_schemas.messages import NOTE_START
from afterword_schemas.text import well_formed

MASK = "[masked]"

_SECRET_NAME = (
    r"(?:api[_-]?key|access[_-]?key|private[_-]?key|secret(?:[_-]?key)?|passw(?:or)?d|token)"
)
# Between a name and its value, also inside JSON text that is itself in a string.
_IS = r"""\\?["']?[ \t]{0,40}[:=][ \t]{0,40}"""
# Where a pattern has a group, the text that the group matches is kept in front of the mask.
_COMMON = [
    re.compile(pattern)
    for pattern in (
        r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----.*?(?:-----END [A-Z ]+-----|\Z)",
        r"(?i)(bearer +|authorization\\?[\"']?[:=] *\\?[\"']?(?:basic|token) +)[\w.~+/=-]{8,}",
        r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))(?:[sr]k[-_]|xox[a-z]-|glpat-|hf_|npm_|pypi-)[\w-]{16,}",
        r"(?:gh[pousr]_|github_pat_|AIza)[\w-]{20,}|(?:AKIA|ASIA)[0-9A-Z]{16}",
        r"eyJ[\w-]{8,2000}\.eyJ[\w-]{8,8000}\.[\w-]*",
        r"(://[^\s/:@]{0,200}:)[^\s/@]{1,200}(?=@)",
        rf'(?i)({_SECRET_NAME}{_IS}")(?:[^"\\\n]|\\.)++',
        rf'(?i)({_SECRET_NAME}{_IS}\\")(?:(?!\\").)++',
        rf"(?i)({_SECRET_NAME}{_IS}')[^'\n]+",
        rf"(?i)({_SECRET_NAME}{_IS})(?![\"'=]|\\[\"'n])(?:(?!\\n)\S)++",
    )
]
_SECRET_KEY = re.compile(rf"(?i)(?:{_SECRET_NAME}|authorization|cookie)\Z")


class Masker:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._own = [re.compile(pattern) for pattern in patterns]

    def text(self, text: str) -> str:
        """The result is valid Unicode, which protobuf demands."""
        text = well_formed(text)
        for pattern in self._own:
            text = pattern.sub(lambda found: found[0] and MASK, text)
        for pattern in _COMMON:
            text = pattern.sub(r"\1" + MASK if pattern.groups else MASK, text)
        return text

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._note(value) if value.startswith(NOTE_START) else self.text(value)
        if isinstance(value, list):
            return [self.value(member) for member in value]
        if isinstance(value, dict):
            return {
                self.text(key): MASK if _is_secret(key, member) else self.value(member)
                for key, member in value.items()
            }
        return value

    def _note(self, text: str) -> str:
        """It repeats a message under one more layer of escapes, which would hide a secret."""
        try:
            return json.dumps(self.value(json.loads(text)), ensure_ascii=False)
        except (ValueError, RecursionError):
            return self.text(text)


def _is_secret(key: str, value: Any) -> bool:
    return isinstance(value, str) and bool(_SECRET_KEY.search(key))
