"""Whole files that `setup` writes. Once the user has edited one, it is theirs and stays."""

import hashlib
import json
import os
import re
from pathlib import Path

from afterword_cli.hosts.files.part import Made, Part

_SKILL = Path("skills", "feedback-adapter", "SKILL.md")
_COMMAND = re.compile(r"^const COMMAND = (\[.*\]);$", re.MULTILINE)


class OwnFile(Part):
    def __init__(self, title: str, path: str, content: str) -> None:
        super().__init__(title, path)
        self._content = content

    def is_edited(self, text: str, made: Made) -> bool:
        """The fingerprint tells an earlier version of ours from the user's."""
        return text not in ("", self._content) and _fingerprint(text) not in made

    def added(self, text: str, made: Made) -> str:
        if self.is_edited(text, made):
            return text
        made.discard(_fingerprint(text))
        made.add(_fingerprint(self._content))
        return self._content

    def removed(self, text: str, made: Made) -> str:
        if self.is_edited(text, made):
            return text
        made.discard(_fingerprint(text))
        return ""

    def found(self, text: str) -> list[str] | None:
        return [] if text else None

    def in_brief(self) -> str:
        return ""


class Script(OwnFile):
    """JavaScript whose line `const COMMAND = [];` gets the command to run."""

    def __init__(self, title: str, path: str, source: str, words: list[str]) -> None:
        line = f"const COMMAND = {json.dumps(words)};"
        super().__init__(title, path, _COMMAND.sub(lambda _: line, Path(source).read_text("utf-8")))

    def found(self, text: str) -> list[str] | None:
        try:
            return [str(word) for word in json.loads(_COMMAND.findall(text)[0])]
        except (IndexError, ValueError):
            return super().found(text)


def skill(host_folder: str) -> OwnFile:
    content = (Path(__file__).parents[1] / _SKILL).read_text("utf-8")
    return OwnFile("The skill", os.path.join(host_folder, _SKILL), content)


def _fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
