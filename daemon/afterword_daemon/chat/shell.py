"""Finds the programs that a shell command runs. tree-sitter-bash does the parsing. No I/O.

Quoted text, comments and heredocs are data, unless they are given to a shell. Variables and globs
are not expanded. A wrapper such as `sudo` is reported, and so is the program that it runs.
"""

import re
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node, Parser, QueryCursor

# Longer commands are cut, since they are parsed on the event loop.
_MAX_COMMAND_BYTES = 256 * 1024
_MAX_DEPTH = 8
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "powershell"})
_SCRIPT_OPTION = re.compile(r"-[a-z]*c[a-z]*|-[Cc]ommand")
_PYTHON = re.compile(r"python[\d.]*|py")
_ASSIGNMENT = re.compile(r"\w+=")
_LINE_BREAK = re.compile(rb"(?<!\\)\n")
_ESCAPE = re.compile(r"\\(?:\n|(.))", re.DOTALL)
_QUOTED_ESCAPE = re.compile(r'\\(?:\n|([$`"\\]))')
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
    **dict.fromkeys(
        ("npx", "bunx", "npm exec", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx", "bun x"),
        _Wrapper("-p --package"),
    ),
    "uvx": _Wrapper(_UV_OPTIONS),
    "uv run": _Wrapper(_UV_OPTIONS, is_runner=True),
    "conda run": _Wrapper("-n -p --name --prefix", is_runner=True),
    **dict.fromkeys(
        ("poetry run", "pipenv run", "pdm run", "hatch run", "bundle exec", "mise exec", "mise x"),
        _Wrapper(is_runner=True),
    ),
}
_WRAPPER_PROGRAMS = frozenset(name.split()[0] for name in _WRAPPERS)


def invocations(command: str, depth: int = 0) -> list[Invocation]:
    """Return every program that the command may run, in the order in which they are written."""
    source = command.replace("\r\n", "\n").encode(errors="replace")[:_MAX_COMMAND_BYTES]
    with _parsing:
        parser, query = _parser()
        nodes = query.captures(parser.parse(source).root_node).get("command", [])
    found: list[Invocation] = []
    has_redirects = b"<" in source or b">" in source  # Looking for them is slow.
    for node in sorted(nodes, key=lambda node: node.start_byte):
        words, stdin = _words_and_stdin(node, _redirects(node) if has_redirects else [])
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
    return Parser(language), QueryCursor(Query(language, "(command) @command"))


def _words_and_stdin(command: "Node", redirects: list["Node"]) -> tuple[list["Node"], str | None]:
    words = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
    stdin = None
    for redirect in redirects:
        # The grammar gives the arguments that follow a redirection to the redirection.
        if redirect.type == "file_redirect":
            words += redirect.children_by_field_name("destination")[1:]
        elif redirect.type == "heredoc_redirect":
            words += redirect.children_by_field_name("argument")
            stdin = "".join(_text(n) for n in redirect.children if n.type == "heredoc_body")
        elif redirect.named_children:
            stdin = _unquoted(redirect.named_children[-1])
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
        text, end = _unquoted(word).lstrip("\n"), word.end_byte
        if lines[-1] or not _ASSIGNMENT.match(text):
            lines[-1].append(text)
    return lines


def _redirects(command: "Node") -> list["Node"]:
    """Return its redirections. The grammar gives those of `a && b > c` to the whole list."""
    own = command.children_by_field_name("redirect")
    parent = command.parent
    while parent and parent.type in ("list", "pipeline") and parent.end_byte == command.end_byte:
        parent = parent.parent
    if parent and parent.type == "redirected_statement":
        own += [child for child in parent.named_children if child.type.endswith("_redirect")]
    return own


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _unquoted(node: "Node") -> str:
    kind = node.type
    if kind in ("command_name", "concatenation"):
        return "".join(map(_unquoted, node.children))
    text = _text(node)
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
    """Return the name of a program without its folder or Windows extension."""
    name = path.replace("\\", "/").rpartition("/")[2]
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
        for start, word in enumerate(args, 1):
            if word in ("-exec", "-execdir", "-ok"):
                ends = (n for n in range(start, len(args)) if args[n] in (";", "+"))
                yield from _with_wrapped(args[start : next(ends, None)], None, depth, in_runner)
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
        wrapper, args = _WRAPPERS.get(f"{program} {args[0]}") if args else None, args[1:]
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
