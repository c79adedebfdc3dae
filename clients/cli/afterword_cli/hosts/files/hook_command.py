"""The command in a hook's entry, and how to update it without losing the user's edits."""

import re
import shlex
import sys
from typing import NamedTuple, Self

from afterword_cli.hosts.files.launcher import (
    FoundCommand,
    Launcher,
    command_and_args,
    find_in_line,
    is_from_older_release,
    shell_line,
)
from afterword_cli.hosts.host import Host
from afterword_schemas.base import Json

_POWERSHELL_FALLBACK = "; exit 0"
_ANY_FALLBACK = re.compile(rf" \|\| echo missing >>.*? \|\| true|{_POWERSHELL_FALLBACK}")


class HookCommand(NamedTuple):
    """`fallback` follows the words in a shell line. It is None if the host runs them directly."""

    words: list[str]
    fallback: str | None = ""

    @classmethod
    def of(
        cls,
        host: Host,
        launcher: Launcher,
        *,
        rate: bool = True,
        runs_powershell: bool = False,
    ) -> Self:
        """Make a command that succeeds even once Afterword is gone, so that it blocks nothing."""
        if sys.platform == "win32":
            fallback = _POWERSHELL_FALLBACK * runs_powershell
        else:
            failures = shlex.quote(host.failures_path(launcher.home))
            fallback = f" || echo missing >>{failures} || true"
        return cls(launcher.hook(host.name, rate=rate), fallback)

    def for_any_windows_shell(self) -> Self:
        """Make a line that both Git Bash and PowerShell can run, or else do without a shell.

        No quoting suits both shells. A line is preferred because Cursor, which runs Claude Code's
        hooks, ignores `args`, as does Claude Code before 2.1.139.
        """
        words = [word.replace("\\", "/") for word in self.words]
        if shell_line(words, "win32") == " ".join(words):
            return self._replace(words=words, fallback="")
        return self._replace(fallback=None)

    def with_flags_of(self, installed: list[str]) -> Self:
        """Keep the flags of an installed command, but for its home and 0.2.0's default scope."""
        flags = installed[installed.index("hook") + 1 :]
        if is_from_older_release(installed) and flag_value(flags, "--scope") == "project":
            flags[flags.index("--scope") + 1] = "task"
        if flag_value(flags, "--home"):
            flags[flags.index("--home") + 1] = flag_value(self.words, "--home") or ""
        return self._replace(words=[*self.words[: self.words.index("hook") + 1], *flags])

    def fields(self, installed: Json | None = None) -> Json:
        """Return an entry's fields, with what the user wrote around the installed command."""
        if self.fallback is None:
            return command_and_args(self.words)
        before, _, after = _without_fallback(installed or {})
        if re.match(r"\s*(\d?[<>]|&>|\|(?!\|))", after):
            # A redirection or a pipe must stay next to our command.
            after = after.rstrip("; ") + self.fallback
        else:
            after = self.fallback + after
        return {"command": before + shell_line(self.words) + after}


def has_additions(entry: Json) -> bool:
    """Return whether the user has written something before or after our command."""
    before, _, after = _without_fallback(entry)
    return bool((before + after).strip())


def flag_value(words: list[str], flag: str) -> str | None:
    return words[words.index(flag) + 1] if flag in words[:-1] else None


def _without_fallback(entry: Json) -> FoundCommand:
    found = find_in_line(entry.get("command", ""), "hook") or FoundCommand("", [], "")
    return found._replace(after=_ANY_FALLBACK.sub("", found.after))
