"""The commands that a host is given to run, and how to know them again in its files."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import PureWindowsPath
from typing import Any, NamedTuple, Self

from afterword_schemas.base import Json

_MODULE = ["-P", "-m", "afterword_cli"]
# PowerShell takes the curly apostrophes for quotes too.
_QUOTES = "'‘’‚‛"
_POWERSHELL_WORD = re.compile(rf"'((?:[^{_QUOTES}]|[{_QUOTES}]{{2}})*)'|(\S+)")


class Launcher(NamedTuple):
    """Absolute paths, since a host gives its hooks neither our `PATH` nor our environment."""

    program: list[str]
    home: str

    @classmethod
    def installed(cls, home: str) -> Self:
        script = shutil.which(os.path.join(sysconfig.get_path("scripts"), "afterword"))
        return cls([script] if script else [sys.executable, *_MODULE], home)

    def words(self, *arguments: str) -> list[str]:
        return [*self.program, *arguments, "--home", self.home]

    def hook(self, host: str, *, scope: str = "project", rate: bool = True) -> list[str]:
        return self.words("hook", *["--rate"] * rate, "--scope", scope, "--host", host)

    def mcp(self, host: str) -> list[str]:
        return self.words("mcp", "--host", host)


def command_and_args(words: list[str]) -> Json:
    return {"command": words[0], "args": words[1:]}


def shell_line(words: list[str], platform: str = sys.platform) -> str:
    """For a POSIX shell, or on Windows for PowerShell. Without quotes it suits cmd.exe too."""
    if platform != "win32":
        return shlex.join(words)
    quoted = [
        word if re.fullmatch(r"[\w:\\/.-]+", word) else _powershell_quoted(word) for word in words
    ]
    # To PowerShell a quoted word is a string, not a program, unless `&` calls it.
    return " ".join(quoted if quoted[0] == words[0] else ["&", *quoted])


def words_of(line: str, platform: str = sys.platform) -> list[str]:
    """Undoes `shell_line`. A line that no shell could split has no words."""
    if platform == "win32":
        found = _POWERSHELL_WORD.findall(line.removeprefix("& "))
        return [plain or re.sub(f"([{_QUOTES}])\\1", r"\1", quoted) for quoted, plain in found]
    try:
        return shlex.split(line)
    except ValueError:
        return []


def our_command(entry: Any, name: str) -> list[str] | None:
    """The words of a hook's or a server's entry, if it runs `afterword NAME`, from any install."""
    match entry:
        case {"command": str(program), "args": list(args)}:
            words = [program, *map(str, args)]
        case {"command": str(line)}:
            words = words_of(line)
        case _:
            return None
    script = words[1:2] == [name] and PureWindowsPath(words[0]).stem == "afterword"
    return words if script or words[1:5] == [*_MODULE, name] else None


def is_by_hand(words: list[str] | None) -> bool:
    """Whether a person wrote this command of ours, since `setup` always names the host."""
    return bool(words) and "--host" not in (words or ())


def _powershell_quoted(word: str) -> str:
    return "'" + re.sub(f"[{_QUOTES}]", r"\g<0>\g<0>", word) + "'"
