"""Decides which checks match an action. Live hooks and replays both use `Matcher`. No I/O.

A check is data: nothing here runs a program, and regular expressions take linear time.
"""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from afterword_daemon.chat import shell
from afterword_daemon.chat.actions import Command
from afterword_daemon.lessons.command_patterns import CommandPattern, patterns_for
from afterword_schemas.checks import Check, check_fields
from afterword_schemas.errors import InvalidParams

# Counting takes about 3 µs a match, on the event loop.
_MAX_COUNTED = 10_000
# In RE2 instructions. An ordinary expression has a few dozen.
_MAX_REGEX_SIZE = 10_000
_REGEX_MEMORY = 256 * 2**20
_REGEXES_PER_SET = 500
_BRACES = re.compile(r"(?<!\\)\{([^{}]*,[^{}]*)\}")
_MAX_EXPANDED = 100
# Ways to write a path that would be taken literally, and so would never match.
_PATH_MISTAKES = {
    r"[,;|] ?[*!]|, | [*!][.*]": "it lists several paths. Give each as a path of its own",
    r"^[\"'`“‘].*[\"'`”’]$": "it has one pair of quotes too many",
    r"\\\w|\w\\\*": "it must have / between folders, and is not a regular expression",
}


class FileChange(NamedTuple):
    """An edit, with the file's place in the project."""

    path: str
    """Relative to the root of its checkout if `in_project`, or else absolute."""
    in_project: bool
    before: str
    after: str


class ScopedCheck(NamedTuple):
    check: Check
    is_global: bool
    """Only a global check applies to files outside the conversation's project."""


def validate(check: Check) -> None:
    """Raise `InvalidParams`, with the reason, if one of the check's patterns cannot be used."""
    fields: list[tuple[str, list[str] | None, Callable[[str], object]]] = [
        ("command pattern", check.command, CommandPattern),
        ("command pattern", check.finish_with, CommandPattern),
        ("regular expression", check.adds, _regex),
        ("regular expression", check.removes, _regex),
        ("path", check.path, _glob),
    ]
    for noun, patterns, compile_pattern in fields:
        for pattern in patterns or ():
            try:
                pattern.encode()
                compile_pattern(pattern)
            except ValueError as error:
                raise InvalidParams(f"The {noun} {pattern!r} cannot be used: {error}.") from None


def merged(saved: Check, given: Check) -> Check:
    """Validate the fields that are given, and put them in place. An empty one removes its field."""
    validate(given)
    return Check(**{name: value for name, value in check_fields(saved, given).items() if value})


def extended(saved: Check, given: Check) -> Check:
    """Return the changes that add the given patterns to the saved ones, and remove nothing."""
    fields = {name: value for name, value in check_fields(given).items() if value}
    for name, value in fields.items():
        if isinstance(value, list):
            fields[name] = list(dict.fromkeys([*(getattr(saved, name) or ()), *value]))
    return Check(**fields)


def check_for(action: Command | FileChange) -> Check:
    """Return a check that matches this action and others like it, for a person to start from."""
    if isinstance(action, Command):
        return Check(command=patterns_for(action.text) or None)
    path = f"/{action.path}" if action.in_project else action.path.rpartition("/")[2]
    return Check(edits=True, path=[re.sub(r"[][*?!#\\]", r"\\\g<0>", path)])


def selects(globs: Sequence[str] | None, path: str) -> bool:
    """Return whether a check's `path` lines include a file. The last line that matches decides."""
    if not globs:
        return True
    for line in reversed(globs):
        if _glob(line)(path):
            return not line.startswith("!")
    return all(line.startswith("!") for line in globs)


class Matcher:
    """Many valid checks, compiled together. Methods return the positions of those that match."""

    def __init__(self, checks: Sequence[ScopedCheck]) -> None:
        self.checks = checks
        numbered = [(number, each.check) for number, each in enumerate(checks)]
        self._forbidden = _CommandSet((n, p) for n, c in numbered for p in c.command or ())
        self._required = _CommandSet((n, p) for n, c in numbered for p in c.finish_with or ())
        self._adds = _RegexSet([(n, p) for n, c in numbered for p in c.adds or ()])
        self._removes = _RegexSet([(n, p) for n, c in numbered for p in c.removes or ()])
        self._any_edit = [n for n, check in numbered if check.edits]
        self.finishing = [n for n, check in numbered if check.finish_with]
        self.reads_text = any(check.adds or check.removes for _, check in numbered)
        self.reads_edits = bool(self.reads_text or self._any_edit or self.finishing)

    def broken_by(self, action: Command | FileChange) -> dict[int, str]:
        """Return the checks that forbid an action, each with any matching program or line."""
        if isinstance(action, FileChange):
            return self._broken_by_change(action)
        # A rule against `python` must not stop `uv run python`, which it probably asks for.
        return self._forbidden.matching(action.text, in_runners=False)

    def satisfied_by(self, command: Command) -> set[int]:
        """Return the finish checks that require this command."""
        return set(self._required.matching(command.text, in_runners=True))

    def required_after(self, change: FileChange) -> list[int]:
        """Return the finish checks whose command must run after this edit."""
        return [n for n in self.finishing if change.in_project and self._covers(n, change)]

    def _broken_by_change(self, change: FileChange) -> dict[int, str]:
        found = {number: "" for number in self._any_edit if self._covers(number, change)}
        if self.reads_text:
            before, after = _encoded(change.before), _encoded(change.after)
            for regexes, more, fewer in (self._adds, after, before), (self._removes, before, after):
                for number, regex in regexes.found_in(more):
                    wanted = not found.get(number) and self._covers(number, change)
                    if wanted and (line := _extra_line(regex, more, fewer)) is not None:
                        found[number] = line
        return found

    def _covers(self, number: int, change: FileChange) -> bool:
        check, is_global = self.checks[number]
        return (change.in_project or is_global) and selects(check.path, change.path)


class _CommandSet:
    """Parses a command only if it holds the literal words of some pattern."""

    def __init__(self, patterns: Iterable[tuple[int, str]]) -> None:
        self._by_program: dict[str, list[tuple[int, CommandPattern]]] = {}
        for number, text in patterns:
            pattern = CommandPattern(text)
            self._by_program.setdefault(pattern.literals[0], []).append((number, pattern))

    def matching(self, command: str, *, in_runners: bool) -> dict[int, str]:
        if not self._by_program:
            return {}
        bare = command.replace("\\\n", "").replace("\\", "").replace("'", "").replace('"', "")
        holds = bare.__contains__
        candidates = [
            (number, pattern)
            for program in filter(holds, self._by_program)
            for number, pattern in self._by_program[program]
            if all(map(holds, pattern.literals))
        ]
        if not candidates:
            return {}
        calls = [call for call in shell.invocations(command) if in_runners or not call.in_runner]
        return {
            number: " ".join([call.path, *call.args])
            for number, pattern in candidates
            if (call := next(filter(pattern.matches, calls), None))
        }


class _RegexSet:
    """Finds which of many regular expressions occur in a text, in one pass for each 500."""

    def __init__(self, patterns: list[tuple[int, str]]) -> None:
        self._sets: list[tuple[Any, list[tuple[int, Any]]]] = []
        for start in range(0, len(patterns), _REGEXES_PER_SET):
            import re2

            some = [(n, _regex(text)) for n, text in patterns[start : start + _REGEXES_PER_SET]]
            together = re2.Set.SearchSet(_regex_options())
            for _, regex in some:
                together.Add(regex.pattern)
            together.Compile()
            self._sets.append((together, some))

    def found_in(self, text: bytes) -> list[tuple[int, Any]]:
        sets = self._sets if text else ()
        return [some[n] for together, some in sets for n in sorted(together.Match(text) or ())]


def _regex_options() -> Any:
    import re2

    options = re2.Options()
    options.log_errors, options.never_capture, options.max_mem = False, True, _REGEX_MEMORY
    return options


def _regex(pattern: str) -> Any:
    """Compile for UTF-8 bytes. `^` and `$` match at each line, as in grep."""
    import re2

    if re.fullmatch(r"/[^/]*\\[^/]*/[gim]*|/[^/]+/(g|gi|i)", pattern):
        raise ValueError("leave out the slashes around it, or write [/] for a literal slash")
    try:
        regex = re2.compile(b"(?m)" + pattern.encode(), _regex_options())
    except re2.error as error:
        reason = error.args[0].decode(errors="replace").replace("(?m)", "", 1)
        raise ValueError(
            f"{reason}. Write \\( for a literal bracket. RE2 has no lookaround or backreferences"
        ) from None
    if regex.programsize > _MAX_REGEX_SIZE:
        raise ValueError("it is too large. Use smaller repeat counts")
    if regex.search(b"") and regex.search(b"\0"):
        raise ValueError("it matches every text. To match any edit, use `edits`")
    return regex


@lru_cache(maxsize=4096)
def _glob(line: str) -> Callable[[str], bool]:
    """Compile one line of `.gitignore` syntax, without its `!`. It may also have `{a,b}`."""
    from pathspec import GitIgnoreSpec

    glob = line.removeprefix("!").strip()
    if not glob or glob.startswith("#") or "\n" in glob:
        raise ValueError("it must be one line that is neither blank nor a comment")
    if ".." in glob.split("/") or glob.startswith("~/"):
        raise ValueError("paths are relative to the root of the checkout")
    glob = "*" if glob in (".", "./") else glob[1:] if glob.startswith("./") else glob
    globs = _expand_braces(glob)
    for mistake, reason in _PATH_MISTAKES.items():
        if re.search(mistake, globs[0]):
            raise ValueError(reason)
    # In `app/[id]/page.tsx`, the brackets are probably part of a name.
    globs += [re.sub(r"(?<!\\)[][]", r"\\\g<0>", each) for each in globs if "[" in each]
    try:
        return GitIgnoreSpec.from_lines(globs).match_file
    except Exception:  # Each version and backend of pathspec raises its own errors.
        raise ValueError("it is not valid .gitignore syntax") from None


def _expand_braces(glob: str) -> list[str]:
    """Turn `*.{ts,tsx}` into `*.ts` and `*.tsx`."""
    parts = _BRACES.split(glob)
    choices = [map(str.strip, part.split(",")) if n % 2 else [part] for n, part in enumerate(parts)]
    globs = list(map("".join, itertools.islice(itertools.product(*choices), _MAX_EXPANDED + 1)))
    if len(globs) > _MAX_EXPANDED:
        raise ValueError(f"its braces make more than {_MAX_EXPANDED} paths")
    return globs


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace").replace(b"\r\n", b"\n")


def _extra_line(regex: Any, more: bytes, fewer: bytes) -> str | None:
    """Return a matching line that only `more` has, if it has more matches than `fewer`."""
    old = _match_starts(regex, fewer, _MAX_COUNTED)
    new = _match_starts(regex, more, min(len(old) + 1, _MAX_COUNTED))
    if len(new) <= len(old):
        return None
    extra = Counter(_line_at(more, n) for n in new) - Counter(_line_at(fewer, n) for n in old)
    return next(iter(extra)).decode(errors="replace").strip()


def _match_starts(regex: Any, text: bytes, limit: int) -> list[int]:
    matches = regex.finditer(text) if text else ()
    return [found.start() for found in itertools.islice(matches, limit)]


def _line_at(text: bytes, offset: int) -> bytes:
    """Return the line around an offset. Of a very long line, only the part near the offset."""
    head = text[max(offset - 100, 0) : offset].rpartition(b"\n")[2]
    return head + text[offset : offset + 200].partition(b"\n")[0]
