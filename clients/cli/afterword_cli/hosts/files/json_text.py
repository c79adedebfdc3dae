"""Edits JSON that a person maintains: only the member in question changes, and comments stay.

A path is a list of keys and indexes. What `insert` adds, `delete` takes out to the byte.
"""

import functools
import json
import re
from collections.abc import Sequence
from typing import Any

import tree_sitter_json
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from afterword_cli.hosts.files.part import Uneditable

JsonPath = Sequence[str | int]

_JSON = Language(tree_sitter_json.language())
_COMMENTS = Query(_JSON, "(comment) @comment")


@functools.lru_cache(maxsize=2)
def load(text: str) -> Any:
    """Parse JSON with comments. The result is cached, so do not change it."""
    source = bytearray(text.encode())
    for comment in QueryCursor(_COMMENTS).captures(_tree(bytes(source))).get("comment", []):
        # Blanks in its place keep the line numbers of an error true.
        span = slice(comment.start_byte, comment.end_byte)
        source[span] = re.sub(rb"[^\n]", b" ", source[span])
    try:
        return json.loads(source.decode())
    except json.JSONDecodeError as error:
        raise Uneditable(f"It is not valid JSON: {error}.") from None


def insert(text: str, path: JsonPath, value: Any) -> str:
    """Insert a value as the last member of the object or array at `path[:-1]`."""
    source = text.encode()
    container = _value_at(source, path[:-1])
    members, last_token = _members(container), container.children[-2]
    key = f"{json.dumps(path[-1])}: " if container.type == "object" else ""
    one_line = container.start_point.row == container.end_point.row
    if members and one_line:
        added = f" {key}{json.dumps(value, ensure_ascii=False)}"
    else:
        outer, step = _indent_at(source, container), _indent_step(text)
        indent = _indent_at(source, members[-1]) if members else outer + step
        added = f"\n{indent}{key}{_formatted(value, indent, step)}" + f"\n{outer}" * one_line
    source = _spliced(source, last_token.end_byte, last_token.end_byte, added)
    if members:
        source = _spliced(source, members[-1].end_byte, members[-1].end_byte, ",")
    return source.decode()


def replace(text: str, path: JsonPath, value: Any) -> str:
    source = text.encode()
    node = _value_at(source, path)
    new = _formatted(value, _indent_at(source, node), _indent_step(text))
    return _spliced(source, node.start_byte, node.end_byte, new).decode()


def delete(text: str, path: JsonPath) -> str:
    source = text.encode()
    container = _value_at(source, path[:-1])
    tokens, member = container.children, _member(container, path[-1])
    if len(tokens) == 3:
        return _spliced(source, tokens[0].end_byte, tokens[2].start_byte, "").decode()
    at = tokens.index(member)
    commas = [t for t in tokens[at:] if t.type == ","][:1]
    commas = commas or [t for t in tokens[:at] if t.type == ","][-1:]
    before, after = tokens[at - 1], next(t for t in tokens[at + 1 :] if t not in commas)
    # The blanks before it go too, unless they end a comment that would swallow what follows.
    joins = before.type == "comment" and after.start_point.row == member.end_point.row
    spans = [(member.start_byte if joins else before.end_byte, member.end_byte)]
    for start, end in sorted(spans + [comma.byte_range for comma in commas], reverse=True):
        source = _spliced(source, start, end, "")
    return source.decode()


@functools.lru_cache(maxsize=1)
def _tree(source: bytes) -> Node:
    # The grammar lacks an exponent's plus sign. Only places are taken from the tree, and our keys.
    return Parser(_JSON).parse(re.sub(rb"(?<=\d[eE])\+", b"-", source)).root_node


def _members(container: Node) -> list[Node]:
    return [child for child in container.named_children if child.type != "comment"]


def _member(container: Node, step: str | int) -> Node:
    members = _members(container)
    if isinstance(step, int):
        return members[step]
    # Of two equal keys, JSON parsers take the last.
    return next(
        pair for pair in reversed(members) if json.loads(pair.children[0].text or "") == step
    )


def _value_at(source: bytes, path: JsonPath) -> Node:
    root = _tree(source)
    if root.has_error:
        raise Uneditable("It is not plain JSON.")
    node = _members(root)[0]
    for step in path:
        node = _member(node, step)
        if node.type == "pair":
            node = _members(node)[-1]
    return node


def _indent_at(source: bytes, node: Node) -> str:
    line = source[node.start_byte - node.start_point.column : node.start_byte]
    return line[: len(line) - len(line.lstrip())].decode()


def _indent_step(text: str) -> str:
    first = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return first[1] if first else "  "


def _formatted(value: Any, indent: str, step: str) -> str:
    return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", f"\n{indent}")


def _spliced(source: bytes, start: int, end: int, new: str) -> bytes:
    return source[:start] + new.encode() + source[end:]
