"""Command patterns, such as `git push --force*`. No I/O.

The first word is the program. The next plain word is its subcommand. Further plain words must
follow in order. Options, globs and file names may stand anywhere, and short options may be bundled.
"""

import re
import shlex
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from afterword_daemon.chat.shell import Invocation, invocations, is_wrapper, program_name

_GLOB = re.compile(r"[*?\[]")
_PLAIN = re.compile(r"\w[\w:+@-]*")
_PREFIX = re.compile(r"\w[\w-]*\*")
_BUNDLE = re.compile(r"-[A-Za-z][A-Za-z0-9]*")
_OPTION = re.compile(r"-[^\s=]+(=|\Z)")
_PROGRAM = re.compile(r"(?!-)[\w.*?\[\]!/\\:+@~ -]+")
# Ways to write a pattern that would be taken literally, and so would never match.
_MISTAKES = {
    r"\.[*+] ?-|\\s[*+]": "it is not a regular expression. Options may stand anywhere in a command",
    r"^(git|gh|npm|docker|kubectl) [\w-]+:\*$|\s(\.\.\.|…)$": "leave out its ending, "
    "since more words may always follow",
    r"\w, \w": "it lists several commands. Give each as a pattern of its own",
    r"\s[–—−]\w|[“”‘’]": "it has a typographic dash or quote. Type - and ' as in a shell",
}

# Options whose value is the next word, which is therefore neither a subcommand nor an option.
_VALUED = {
    program: frozenset(options.split())
    for program, options in {
        "git": "-C -c --git-dir --work-tree --namespace -m --message --grep",
        "gh": "-R --repo --title --body --search",
        "npm": "--prefix -w --workspace --registry --loglevel",
        "pnpm": "--filter -F -C --dir",
        "yarn": "--cwd",
        "bun": "--cwd --filter",
        "uv": "--directory --project --python",
        "go": "-C -run",
        "cargo": "-C -Z --config --color",
        "make": "-C -f",
        "docker": "-H --host --context --config",
        "kubectl": "-n --namespace --context --kubeconfig",
    }.items()
}
# In `git commit -am TEXT` and `-mTEXT`, the text holds no options.
_GIT_MESSAGE = re.compile(r"(-[anqsv]+m|-m(?=.))(.*)", re.DOTALL)
# These take no value. After any other option, the next word may be its value or the subcommand.
_SWITCH = re.compile(
    r"-[gqrsvyP]|--(no-.*|bare|global|if-present|paginate|quiet|recursive|silent|verbose)"
)
_TAKE_FILES = frozenset({"rm", "rmdir", "cat", "touch", "chmod"})
_NO_SUBCOMMANDS = _TAKE_FILES | {"make", "cp", "mv", "pkill"}
# Their long options start with one dash, so `-race` is not `-r -a -c -e`.
_NO_BUNDLES = frozenset({"find", "go", "java", "terraform", "gcc", "clang", "xcodebuild", "ffmpeg"})
# For `patterns_for`: programs that only look or print, and subcommands that have subcommands.
_ROUTINE = re.compile(r"cd|echo|printf|cat|head|tail|grep|rg|ls|wc|sort|nl|pwd|true|sleep|tee|set")
_WITH_SUBCOMMANDS = frozenset({*_VALUED, "pip", "pip3", "poetry", "brew", "apt", "terraform"})
_COMMAND_GROUPS = frozenset({"run", "pr", "issue", "compose", "pip", "mod"})
_MAX_SUGGESTED = 5


class _Arguments(NamedTuple):
    options: list[str]
    operands: list[str]
    values: list[str]
    """Of the options in `_VALUED`."""
    subcommands: int
    """How many of the first operands could be the subcommand."""


class CommandPattern:
    """A compiled pattern. The constructor raises `ValueError` with the reason."""

    def __init__(self, text: str) -> None:
        path, *args = _split(text)
        self.text = text
        self.program = program_name(path)
        self._path = path.removeprefix("./") if "/" in path.removeprefix("./") else None
        wanted = _arguments(self.program, args)
        self._options = wanted.options
        self._words = [word for word in wanted.operands if _PLAIN.fullmatch(word)]
        if self.program in _TAKE_FILES:
            self._words = []
        elif self.program in _WITH_SUBCOMMANDS and _PREFIX.fullmatch("".join(wanted.operands[:1])):
            # `git push*` is not meant for `git add push.go`.
            self._words.insert(0, wanted.operands[0])
        others = [word for word in wanted.operands if word not in self._words] + wanted.values
        self._anywhere = [_trimmed(word) for word in others]
        self._has_subcommand = (
            bool(self._words)
            and self._words[0] == wanted.operands[0]
            and self.program not in _NO_SUBCOMMANDS
        )
        self.literals = [_GLOB.split(word)[0] for word in (self.program, *self._words)]
        """Texts that every matching command holds once its quotes and backslashes are removed."""

    def matches(self, call: Invocation) -> bool:
        if not fnmatchcase(call.program, self.program):
            return False
        if self._path and not fnmatchcase(f"/{call.path}", f"*/{self._path}"):
            return False
        given = _arguments(call.program, call.args)
        operands = [_trimmed(word) for word in given.operands]
        if self._has_subcommand and not _has_word(operands[: given.subcommands], self._words[0]):
            return False
        # A request for help or for the version runs nothing.
        asked = {"--help"}.intersection(given.options) or {"--version"}.intersection(call.args[:1])
        if not asked.issubset(self._options):
            return False
        remaining = iter(operands)
        return (
            all(_has_word(remaining, word) for word in self._words)
            and all(_has_option(call, given.options, option) for option in self._options)
            and all(_has_operand(operands + given.values, glob) for glob in self._anywhere)
        )


def patterns_for(command: str) -> list[str]:
    """Suggest a pattern for each notable program in a command: its name and subcommand."""
    calls = [c for c in invocations(command) if re.fullmatch(r"\w[\w.+-]{0,99}", c.program)]
    calls = [call for call in calls if not call.in_runner]
    notable = [c for c in calls if not (_ROUTINE.fullmatch(c.program) or is_wrapper(c.program))]
    patterns = []
    for call in notable or calls[-1:]:
        words = [call.program]
        given = _arguments(call.program, call.args)
        for word in given.operands[max(given.subcommands - 1, 0) :][:2]:
            is_expected = words[-1] in (_COMMAND_GROUPS if words[1:] else _WITH_SUBCOMMANDS)
            if not (is_expected and _PLAIN.fullmatch(word) and len(word) < 100):
                break
            words.append(word)
        patterns.append(" ".join(words))
    return list(dict.fromkeys(patterns))[:_MAX_SUGGESTED]


def _split(text: str) -> list[str]:
    lexer = shlex.shlex(text.replace("\xa0", " "), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        raise ValueError("it has an unclosed quote, or ends in a backslash") from None
    if not words:
        raise ValueError("it is blank")
    if "\n" in text.strip() or any(word and not word.strip("();<>|&") for word in words):
        raise ValueError(
            "a pattern is one program with its arguments, without | & ; < > ( ) or line breaks. "
            "Give each alternative as a pattern of its own"
        )
    if not _PROGRAM.fullmatch(words[0]) or not program_name(words[0]):
        raise ValueError(
            f"it must start with a program's name, not {words[0]!r}. "
            "It is not a regular expression, but * matches any text"
        )
    if " " in words[0] and "/" not in words[0]:
        raise ValueError("it has one pair of quotes too many")
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "''", text.strip())
    for mistake, reason in _MISTAKES.items():
        if re.search(mistake, unquoted):
            raise ValueError(reason)
    return words


def _arguments(program: str, args: Sequence[str]) -> _Arguments:
    options: list[str] = []
    operands: list[str] = []
    values: list[str] = []
    subcommands, valued = 0, _VALUED.get(program, ())
    may_be_value = False
    words = iter(args)
    for word in words:
        if program == "git" and (bundle := _GIT_MESSAGE.fullmatch(word)):
            options.append(bundle[1])
            values.append(bundle[2] or next(words, ""))
        elif word == "--":
            options.append(word)
            operands += words
        elif _OPTION.match(word) or (program == "cargo" and word.startswith("+")):
            options.append(word)
            if word in valued and (value := next(words, None)) is not None:
                # In `git checkout -m --force`, the same option takes no value.
                (options if _OPTION.fullmatch(value) else values).append(value)
            may_be_value = not (
                word in valued or "=" in word or word[0] == "+" or _SWITCH.fullmatch(word)
            )
        else:
            operands.append(word)
            if not subcommands and not may_be_value:
                subcommands = len(operands)
            may_be_value = False
    return _Arguments(options, operands, values, subcommands or len(operands))


def _has_option(call: Invocation, options: list[str], wanted: str) -> bool:
    if any(fnmatchcase(each, wanted) or each.startswith(f"{wanted}=") for each in options):
        return True
    if "=" in wanted:
        pairs = zip(call.args, call.args[1:], strict=False)
        return any(fnmatchcase(f"{name}={value}", wanted) for name, value in pairs)
    if call.program in _NO_BUNDLES or not _BUNDLE.fullmatch(wanted):
        return False
    # A value may be attached, as in `sed -i.bak`.
    return set(wanted) <= {c for each in options if (b := _BUNDLE.match(each)) for c in b[0]}


def _has_word(operands: Iterable[str], word: str) -> bool:
    return any(fnmatchcase(each, word) for each in operands)


def _has_operand(operands: list[str], glob: str) -> bool:
    """Match a whole operand, or a file's name in any folder."""
    return any(
        fnmatchcase(word, glob) or (glob != "." and fnmatchcase(word.rpartition("/")[2], glob))
        for word in operands
    )


def _trimmed(word: str) -> str:
    """Spell `./build/` as `build`."""
    return word.rstrip("/").removeprefix("./") or word
