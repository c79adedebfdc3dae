"""Finds the programs that a shell command runs. tree-sitter-bash does the parsing. No I/O.

Quoted text, comments and heredocs are data, unless they are given to a shell. Variables and globs
are not expanded. A wrapper such as `sudo` is reported, and so is the program that it runs.
"""

import re
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node, Parser, QueryCursor

# Commands are parsed on the event loop, and the time is quadratic in the number of open heredocs.
# A command past these limits is not read at all: in a part of it, quoted text could look like code.
_MAX_COMMAND_BYTES, _MAX_HEREDOCS = 256 * 1024, 500
_MAX_DEPTH = 8
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "powershell"})
_SCRIPT_OPTION = re.compile(r"-[a-z]*c[a-z]*|-[Cc]ommand")
_PYTHON = re.compile(r"python[\d.]*|py")
_ASSIGNMENT = re.compile(r"\w+=")
_LINE_BREAK = re.compile(rb"(?<!\\)\n")
_ESCAPE = re.compile(r"\\(?:\n|(.))", re.DOTALL)
_QUOTED_ESCAPE = re.compile(r'\\(?:\n|([$`"\\]))')
# tree-sitter-bash 0.25 reads out of bounds, and can crash, on `{` before a non-ASCII character.
# So it gets a copy with letters in their place, and words are cut from the original.
_ASCII_ONLY = bytes(range(128)) + b"x" * 128
_parsing = threading.Lock()


class Invocation(NamedTuple):
    """One program and its arguments, without their quotes."""

    path: str
    program: str
    """The last part of `path`."""
    args: Sequence[str]
    stdin: str | None = None
    """Its heredoc or here-string."""
    in_runner: bool = False
    """It was started by `uv run` or a similar tool that sets up the project's environment."""


class _Wrapper(NamedTuple):
    valued: str = ""
    """Its options that take a value."""
    operands: int = 0
    """How many operands come before the wrapped program."""
    is_runner: bool = False


_UV_OPTIONS = "--with --from --python -p --project --directory --package --extra --group --env-file"
_WRAPPERS = {
    "sudo": _Wrapper("-u -g -h -p -C -D -R -T -U --user --group --chdir"),
    "doas": _Wrapper("-u -C"),
    "env": _Wrapper("-u -C --unset --chdir"),
    "timeout": _Wrapper("-k -s --kill-after --signal", operands=1),
    "gtimeout": _Wrapper("-k -s --kill-after --signal", operands=1),
    "flock": _Wrapper("-w -E --timeout", operands=1),
    "nice": _Wrapper("-n --adjustment"),
    "time": _Wrapper("-f -o --format --output"),
    "stdbuf": _Wrapper("-i -o -e"),
    "exec": _Wrapper("-a"),
    "watch": _Wrapper("-n --interval"),
    "xargs": _Wrapper("-I -J -n -P -L -d -s -a -E --max-args --max-procs --delimiter --arg-file"),
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "caffeinate"), _Wrapper()),
    **dict.fromkeys(("corepack", "cross-env", "rtk"), _Wrapper()),
    "dotenv": _Wrapper("-e -v"),
    **dict.fromkeys(
        ("npx", "bunx", "npm exec", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "bun x"),
        _Wrapper("-p --package"),
    ),
    "uvx": _Wrapper(_UV_OPTIONS),
    "uv run": _Wrapper(_UV_OPTIONS, is_runner=True),
    "conda run": _Wrapper("-n -p --name --prefix", is_runner=True),
    "coverage run": _Wrapper("--source --rcfile", is_runner=True),
    "direnv exec": _Wrapper(operands=1, is_runner=True),
    **dict.fromkeys(
        ("poetry run", "pipenv run", "pdm run", "hatch run", "bundle exec", "mise exec", "mise x"),
        _Wrapper(is_runner=True),
    ),
}
_WRAPPER_PROGRAMS = frozenset(name.split()[0] for name in _WRAPPERS)
# `yarn jest` runs the project's `jest`.
_RUN_PROJECT_PROGRAMS = frozenset({"pnpm", "yarn", "bun"})


def invocations(command: str, depth: int = 0) -> list[Invocation]:
    """Return every program that the command may run, in the order in which they are written."""
    source = command.replace("\r\n", "\n").encode(errors="replace")
    if len(source) > _MAX_COMMAND_BYTES or source.count(b"<<") > _MAX_HEREDOCS:
        return []
    with _parsing:
        parser, query = _parser()
        nodes = query.captures(parser.parse(source.translate(_ASCII_ONLY)).root_node)
    # The grammar gives the redirection in `a && b > c` to the whole list, which ends where b ends.
    redirects = {
        body.end_byte: statement.named_children[1:]
        for statement in nodes.get("redirected", ())
        if (body := statement.child_by_field_name("body"))
    }
    found: list[Invocation] = []
    for node in sorted(nodes.get("command", ()), key=lambda node: node.start_byte):
        words, stdin = _words_and_stdin(node, redirects.get(node.end_byte, []), source)
        *earlier, last = _lines(words, source)
        for line in earlier:
            found += _with_wrapped(line, None, depth)
        found += _with_wrapped(last, stdin, depth)
    return found


@cache
def _parser() -> tuple["Parser", "QueryCursor"]:
    import tree_sitter_bash
    from tree_sitter import Language, Parser, Query, QueryCursor

    language = Language(tree_sitter_bash.language())
    query = Query(language, "(command) @command (redirected_statement) @redirected")
    return Parser(language), QueryCursor(query)


def _words_and_stdin(
    command: "Node", redirects: list["Node"], source: bytes
) -> tuple[list["Node"], str | None]:
    words = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
    stdin = None
    for redirect in (*command.children_by_field_name("redirect"), *redirects):
        # The grammar gives the arguments that follow a redirection to the redirection.
        if redirect.type == "file_redirect":
            words += redirect.children_by_field_name("destination")[1:]
        elif redirect.type == "heredoc_redirect":
            words += redirect.children_by_field_name("argument")
            stdin = "".join(_text(n, source) for n in redirect.children if n.type == "heredoc_body")
        elif redirect.type == "herestring_redirect" and redirect.named_children:
            stdin = _unquoted(redirect.named_children[-1], source)
    return words, stdin


def _lines(words: list["Node"], source: bytes) -> list[list[str]]:
    """Unquote a command's words, and split them where the grammar has missed a line break.

    It does so after a pipeline of three programs, and before a line that starts with a backslash.
    """
    lines: list[list[str]] = [[]]
    end = words[0].start_byte if words else 0
    for word in words:
        if _LINE_BREAK.search(source, end, word.start_byte + 1):
            lines.append([])
        text, end = _unquoted(word, source).lstrip("\n"), word.end_byte
        if lines[-1] or not _ASSIGNMENT.match(text):
            lines[-1].append(text)
    return lines


def _text(node: "Node", source: bytes) -> str:
    return source[node.start_byte : node.end_byte].decode(errors="replace")


def _unquoted(node: "Node", source: bytes) -> str:
    kind = node.type
    if kind in ("command_name", "concatenation"):
        return "".join([_unquoted(child, source) for child in node.children])
    text = _text(node, source)
    if kind == "raw_string":
        return text[1:-1]
    if kind == "ansi_c_string":
        return text[2:-1].replace("\\n", "\n").replace("\\'", "'")
    if kind == "string":
        return _QUOTED_ESCAPE.sub(r"\1", text[1:-1])
    return _ESCAPE.sub(r"\1", text) if kind == "word" and "\\" in text else text


def is_wrapper(program: str) -> bool:
    """Return whether this program's only job is to run another."""
    return program in _WRAPPERS or program in _SHELLS


def program_name(path: str) -> str:
    """Return the name of a program without its folder, `@version` or Windows extension."""
    name = path.replace("\\", "/").rpartition("/")[2].partition("@")[0]
    return name[:-4] if name.endswith((".exe", ".cmd")) else name


def _with_wrapped(
    words: Sequence[str], stdin: str | None, depth: int, in_runner: bool = False
) -> Iterator[Invocation]:
    if not words or depth > _MAX_DEPTH:
        return
    program, args, depth = program_name(words[0]), words[1:], depth + 1
    yield Invocation(words[0], program, args, stdin, in_runner)
    if program in _WRAPPER_PROGRAMS:
        inner, is_runner = _unwrap(program, args)
        yield from _with_wrapped(inner, stdin, depth, in_runner or is_runner)
    elif program == "find":
        remaining = iter(args)
        for word in remaining:
            if word in ("-exec", "-execdir", "-ok"):
                action = list(takewhile(lambda each: each not in (";", "+"), remaining))
                yield from _with_wrapped(action, None, depth, in_runner)
    elif program in _SHELLS or program == "eval":
        rest = _after_options(args, "-o -O -eo -euo -euxo --rcfile -ExecutionPolicy")
        options = args[: len(args) - len(rest)]
        if program == "eval":
            script = " ".join(args)
        elif any(map(_SCRIPT_OPTION.fullmatch, options)):
            script = rest[0] if rest else ""
        elif "-n" in options:  # It only checks the syntax.
            return
        elif rest and "-s" not in options:
            yield from _with_wrapped(rest, stdin, depth, in_runner)
            return
        else:
            script = stdin or ""
        for inner_call in invocations(script, depth):
            yield inner_call._replace(in_runner=in_runner or inner_call.in_runner)
    elif _PYTHON.fullmatch(program):
        rest = _after_options(args, "-W -X")
        if "-m" in args[: len(args) - len(rest)]:
            yield from _with_wrapped(rest, stdin, depth, in_runner)


def _unwrap(program: str, args: Sequence[str]) -> tuple[Sequence[str], bool]:
    """Return the words that a wrapper runs, and whether the wrapper is a runner."""
    if (wrapper := _WRAPPERS.get(program)) is None:
        args = _after_options(args, "--filter -F -C --dir --cwd --directory --project --prefix")
        wrapper = _WRAPPERS.get(f"{program} {args[0]}") if args else None
        if wrapper is None and program in _RUN_PROJECT_PROGRAMS:
            return args, True
        args = args[1:]
    if wrapper is None or (program == "command" and args and args[0] in ("-v", "-V")):
        return (), False
    if program == "mise" and "--" in args:
        args = args[args.index("--") :]
    words = _after_options(args, wrapper.valued)[wrapper.operands :]
    start = next((n for n, word in enumerate(words) if not _ASSIGNMENT.match(word)), len(words))
    return words[start:], wrapper.is_runner


def _after_options(args: Sequence[str], valued: str) -> Sequence[str]:
    position, takes_value = 0, valued.split()
    while position < len(args) and args[position].startswith("-"):
        if args[position] == "--":
            return args[position + 1 :]
        position += 2 if args[position] in takes_value else 1
    return args[position:]
