"""Whole files that `setup` writes. Once the user has edited one, it is theirs and stays."""

import hashlib
import json
import os
import re
from pathlib import Path

from afterword_cli.hosts.files.launcher import Launcher
from afterword_cli.hosts.files.part import Made, Part
from afterword_cli.hosts.host import Host

_SOURCES = Path(__file__).parents[1]
_SKILL = Path("skills", "feedback-adapter", "SKILL.md")
_COMMAND = re.compile(r"^const COMMAND = (\[.*\]);$", re.MULTILINE)


class OwnFile(Part):
    def __init__(self, title: str, path: str, content: str) -> None:
        super().__init__(title, path)
        self._content = content

    def is_edited(self, text: str, made: Made) -> bool:
        """Return whether the user has edited the file, judging by its fingerprint."""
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

    def in_brief(self, text: str) -> str:
        return ""


class Script(OwnFile):
    """A host's plugin as one file: run-hook.js in place of its import, and constants filled in."""

    def __init__(self, title: str, path: str, host: Host, launcher: Launcher) -> None:
        shared = (_SOURCES / "run-hook.js").read_text("utf-8").replace("\nexport ", "\n")
        source = (_SOURCES / f"{host.name}.js").read_text("utf-8")
        source = re.sub(r'(?m)^import .* from "./run-hook.js";\n', lambda _: shared, source)
        constants = {
            "COMMAND": launcher.hook(host.name),
            "MCP_COMMAND": launcher.mcp(host.name),
            "FAILURES_FILE": host.failures_path(launcher.home),
        }
        empty = r'(?m)^const (\w+) = (\[\]|"");$'
        source = re.sub(empty, lambda m: f"const {m[1]} = {json.dumps(constants[m[1]])};", source)
        super().__init__(title, path, source)

    def found(self, text: str) -> list[str] | None:
        try:
            return [str(word) for word in json.loads(_COMMAND.findall(text)[0])]
        except (IndexError, ValueError):
            return super().found(text)


def skill(host_folder: str) -> OwnFile:
    content = (_SOURCES / _SKILL).read_text("utf-8")
    return OwnFile("The skill", os.path.join(host_folder, _SKILL), content)


def _fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
