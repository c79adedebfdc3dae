"""Highlighted code and diffs. The text of a block of code is exactly what was given."""

import difflib
import functools
import itertools
from collections.abc import Iterable, Iterator

from pygments import lexers
from pygments.lexer import Lexer
from pygments.token import (
    Comment,
    Generic,
    Keyword,
    Name,
    Number,
    String,
    _TokenType,
    is_token_subtype,
)
from pygments.util import ClassNotFound

from afterword_cli.ui.rendering.tree import Node, node

# Lexers and difflib take more than linear time on some input. Past these, colour is not worth it.
_MAX_HIGHLIGHTED_CHARS = 20_000
_MAX_COMPARED_LINES = 2_000
_CONTEXT_LINES = 3
_COLOURS = {
    Comment: "comment",
    Keyword: "keyword",
    Name.Tag: "keyword",
    String: "string",
    Number: "number",
    Name.Builtin: "name",
    Name.Function: "name",
    Name.Class: "name",
    Name.Attribute: "name",
    Generic.Inserted: "string",
    Generic.Deleted: "keyword",
}
_LINE_KINDS = {"+": "added", "-": "removed", "@": "gap", "*": "gap"}


def code_block(text: str, language: str = "") -> Node:
    lexer = _lexer(language) if len(text) <= _MAX_HIGHLIGHTED_CHARS else None
    return node("pre", *(_coloured(text, lexer) if lexer else [text]), language=language)


def diff_block(lines: Iterable[str]) -> Node:
    """Render the lines of a unified diff, or of a patch that Codex writes."""
    rows = (node("span", f"{line}\n", kind=_LINE_KINDS.get(line[:1], "same")) for line in lines)
    return node("pre", *rows, kind="diff")


def compared(old: str, new: str) -> list[str]:
    """Return the lines of a diff. An edit gives no line numbers, so its hunks have none."""
    before, after = old.splitlines(), new.splitlines()
    if max(len(before), len(after)) > _MAX_COMPARED_LINES:
        return [f"-{line}" for line in before] + [f"+{line}" for line in after]
    lines = difflib.unified_diff(before, after, lineterm="", n=_CONTEXT_LINES)
    # The two file names and the first gap.
    return ["@@" if line.startswith("@@") else line for line in itertools.islice(lines, 3, None)]


@functools.lru_cache(256)
def _lexer(language: str) -> Lexer | None:
    try:
        return lexers.get_lexer_by_name(language)
    except ClassNotFound:
        return None


def _coloured(text: str, lexer: Lexer) -> Iterator[Node]:
    tokens = [(_colour(kind), value) for _, kind, value in lexer.get_tokens_unprocessed(text)]
    # Lexers of shell sessions drop a last line that has no newline.
    if "".join(value for _, value in tokens) != text:
        tokens = [(None, text)]
    for colour, run in itertools.groupby(tokens, key=lambda token: token[0]):
        joined = "".join(value for _, value in run)
        yield node("span", joined, kind=colour) if colour else joined


@functools.cache
def _colour(kind: _TokenType) -> str | None:
    return next(
        (colour for family, colour in _COLOURS.items() if is_token_subtype(kind, family)), None
    )
