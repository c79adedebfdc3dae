"""The commands that a host is given to run, and how to recognise them in its files."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import PureWindowsPath
from typing import Any, NamedTuple, Self

from afterword_schemas.base import Json

# -E ignores the project's PYTHONPATH and the like, and -P the modules in its folder.
_AS_MODULE = ["-EP", "-m", "afterword_cli"]
# `-m` and the `afterword` script import `runpy` or `re`, which takes longer than the hook's work.
_AS_CODE = ["-EP", "-c", "from afterword_cli.__main__ import main; main()"]
_UP_TO_0_2 = ["-P", "-m", "afterword_cli"]
# PowerShell takes the curly apostrophes for quotes too.
_QUOTES = "'‘’‚‛"
_POWERSHELL_WORD = re.compile(rf"'((?:[^{_QUOTES}]|[{_QUOTES}]{{2}})*)'|([^\s;&|<>()']+)")
_POSIX_WORD = re.compile(r"""(?!\d[<>])(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s;&|<>()'"\\])+""")


class Launcher(NamedTuple):
    """Builds commands with absolute paths, since a host's hooks do not get our environment."""

    program: list[str]
    home: str

    @classmethod
    def installed(cls, home: str) -> Self:
        script = shutil.which(os.path.join(sysconfig.get_path("scripts"), "afterword"))
        return cls([script] if script else [sys.executable, *_AS_MODULE], home)

    def words(self, *arguments: str) -> list[str]:
        return [*self.program, *arguments, "--home", self.home]

    def hook(self, host: str, *, scope: str = "task", rate: bool = True) -> list[str]:
        # On Windows a command that needs no quotes suits every shell.
        python = [sys.executable, *(_AS_MODULE if sys.platform == "win32" else _AS_CODE)]
        flags = [*["--rate"] * rate, "--scope", scope, "--host", host]
        return Launcher(python, self.home).words("hook", *flags)

    def mcp(self, host: str) -> list[str]:
        return Launcher([sys.executable, *_AS_MODULE], self.home).words("mcp", "--host", host)


class FoundCommand(NamedTuple):
    """Our command in a shell line, and whatever the user has written around it."""

    before: str
    words: list[str]
    after: str


def command_and_args(words: list[str]) -> Json:
    return {"command": words[0], "args": words[1:]}


def shell_line(words: list[str], platform: str = sys.platform) -> str:
    """Quote for a POSIX shell, or on Windows for PowerShell. With no quotes it suits cmd.exe."""
    if platform != "win32":
        return shlex.join(words)
    quoted = [
        word if re.fullmatch(r"[\w:\\/.-]+", word) else _powershell_quoted(word) for word in words
    ]
    # To PowerShell a quoted word is a string, not a program, unless `&` calls it.
    return " ".join(quoted if quoted[0] == words[0] else ["&", *quoted])


def find_in_line(line: str, name: str, platform: str = sys.platform) -> FoundCommand | None:
    """Find `afterword NAME` in a shell line, as any release or installation would write it."""
    matches = list((_POWERSHELL_WORD if platform == "win32" else _POSIX_WORD).finditer(line))
    words = [_unquoted(match, platform) for match in matches]
    first = next((at for at in range(len(words)) if _runs(words[at:], name)), None)
    if first is None:
        return None
    end = first + 1
    # The command ends at an operator, a redirection, a comment or a new line.
    while end < len(words) and not matches[end][0].startswith("#"):
        if line[matches[end - 1].end() : matches[end].start()].strip(" \t"):
            break
        end += 1
    before = line[: matches[first].start()]
    if platform == "win32":
        before = re.sub(r"(?<!&)& $", "", before)
    return FoundCommand(before, words[first:end], line[matches[end - 1].end() :])


def our_command(entry: Any, name: str) -> list[str] | None:
    """Return the words of a hook's or a server's entry, if it runs `afterword NAME`."""
    match entry:
        case {"command": str(program), "args": list(args)}:
            words = [program, *map(str, args)]
            return words if _runs(words, name) else None
        case {"command": str(line)} if found := find_in_line(line, name):
            return found.words
    return None


def is_from_older_release(words: list[str]) -> bool:
    """Return whether `setup` of release 0.2.0 wrote this command."""
    return "--host" in words and words[1:4] not in (_AS_MODULE, _AS_CODE)


def is_by_hand(words: list[str] | None) -> bool:
    """Return whether a person wrote this command of ours, since `setup` always names the host."""
    return bool(words) and "--host" not in (words or ())


def _runs(words: list[str], name: str) -> bool:
    if words[1:2] == [name]:
        return PureWindowsPath(words[0]).stem == "afterword"
    return words[1:4] in (_AS_MODULE, _AS_CODE, _UP_TO_0_2) and words[4:5] == [name]


def _unquoted(word: re.Match[str], platform: str) -> str:
    if platform == "win32":
        return word[2] or re.sub(f"([{_QUOTES}])\\1", r"\1", word[1])
    return "".join(shlex.split(word[0]))


def _powershell_quoted(word: str) -> str:
    return "'" + re.sub(f"[{_QUOTES}]", r"\g<0>\g<0>", word) + "'"
