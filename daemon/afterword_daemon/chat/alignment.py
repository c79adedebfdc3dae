"""Aligns the message list that an app sends with the stored session.

Pieces with the same content are matched in order. What is between two matches is a gap. An app that
shortens its history leaves gaps of a few known kinds, and the session continues:

- messages were dropped, or a summary replaced a larger number of messages;
- a system message changed, or reasoning was dropped;
- the output of old tool calls was truncated.

Any other gap is an edit or a regenerated answer, and the list diverges from the session there.
"""

import bisect
import difflib
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from afterword_common.chat.pieces import Call, Piece, Text
from afterword_daemon.chat.outline import Node, Outline

# Only for gaps whose shape fits an edit as well as a summary. Either choice loses nothing.
_SUMMARY_WORDS = re.compile(
    r"(?i)summary|summari[sz]ed|recap|compact(?:ed|ion)|so far|摘要|总结"
    r"|(?:earlier|previous|prior) (?:conversation|messages)"
)
_SUMMARY_WORDS_WITHIN = 300


class Rewrite(NamedTuple):
    """Adjacent nodes of the surface, and the indexes of the pieces that now stand there."""

    nodes: list[Node]
    pieces: range


class Continuation(NamedTuple):
    """`known` has the node of each piece that is stored. Those from `first_new` are to append."""

    known: dict[int, Node]
    rewrites: list[Rewrite]
    first_new: int


class Divergence(NamedTuple):
    """The list belongs in a fork that is cut at `cut`. `known` is what it shares up to there."""

    known: dict[int, Node]
    cut: int
    name: str
    """The same for every list that leaves this session in the same way."""


class _Run(NamedTuple):
    stored: int
    given: int
    size: int


def align(outline: Outline, pieces: Sequence[Piece]) -> Continuation | Divergence:
    """Return how `pieces` continue the stored session, or where they diverge from it."""
    keys = [piece.key() for piece in pieces]
    places = [place for place, node in enumerate(outline.surface) if node.key is not None]
    nodes = [outline.surface[place] for place in places]
    if _starts_with(nodes, keys, pieces):
        return Continuation(dict(enumerate(nodes[: len(keys)])), [], len(keys))
    if _starts_with(outline.transcript, keys, pieces):
        return Continuation(dict(enumerate(outline.transcript[: len(keys)])), [], len(keys))

    def span(start: int, stop: int) -> list[Node]:
        """Return these nodes with the adjacent blanks, which a new piece can also replace."""
        first = places[start - 1] + 1 if start else 0
        return outline.surface[first : places[stop] if stop < len(places) else None]

    known: dict[int, Node] = {}
    rewrites: list[Rewrite] = []
    stored = given = 0

    def divergence() -> Divergence:
        last = nodes[stored - 1].id if stored else ""
        reasoning = pieces[given].reasoning_key() or b"" if given < len(keys) else b""
        name = f"{last} {b''.join(keys[given : given + 1]).hex()} {reasoning.hex()}"
        return Divergence(known, min(node.cut for node in nodes[stored:]), name)

    for run in _runs([node.key for node in nodes], keys):
        if (run.stored, run.given) != (stored, given):
            hidden, standing = nodes[stored : run.stored], pieces[given : run.given]
            is_weak = run.size == 1 and pieces[run.given].role == "assistant"
            room = span(stored, run.stored)
            if not _is_shortening(hidden, standing, len(room), _at_head(nodes, stored), is_weak):
                return divergence()
            rewrites.append(Rewrite(room, range(given, run.given)))
        stored, given = run.stored, run.given
        for _ in range(run.size):
            if _has_other_reasoning(nodes[stored], pieces[given]):
                return divergence()
            known[given] = nodes[stored]
            stored, given = stored + 1, given + 1

    if stored == len(nodes):
        return Continuation(known, rewrites, given)
    if given == len(keys) and not any(rewrite.pieces for rewrite in rewrites):
        return Continuation(known, [], given)
    if all(node.is_incidental for node in nodes[stored:]):
        return Continuation(known, [*rewrites, Rewrite(span(stored, len(nodes)), range(0))], given)
    if _at_head(nodes, stored) and _starts_with_summary(nodes[stored:], pieces[given:]):
        summary = Rewrite(span(stored, len(nodes)), range(given, given + 1))
        return Continuation(known, [*rewrites, summary], given + 1)
    return divergence()


def _starts_with(nodes: Sequence[Node], keys: Sequence[bytes], pieces: Sequence[Piece]) -> bool:
    same = [node.key for node in nodes[: len(keys)]] == keys
    return same and not any(map(_has_other_reasoning, nodes, pieces))


def _has_other_reasoning(node: Node, piece: Piece) -> bool:
    """Return whether an answer has different reasoning, which means that it was regenerated."""
    return node.reasoning_key is not None and piece.reasoning_key() not in (
        None,
        node.reasoning_key,
    )


def _runs(stored: Sequence[bytes | None], given: Sequence[bytes]) -> list[_Run]:
    """Return the matching runs, in order.

    People repeat themselves, so the longest match can be the wrong one. The common start counts
    first, then the end of what is stored, which a list that goes on must hold.
    """
    same = (ours == theirs for ours, theirs in zip(stored, given, strict=False))
    start = sum(itertools.takewhile(bool, same))
    # As strings, with a word for each key, the lists can be searched by `str.find`.
    words = {key: f"{number:8}," for number, key in enumerate(itertools.chain(stored, given))}
    old, new = ("".join(words[key] for key in keys[start:]) for keys in (stored, given))
    width, sizes = 9, range(1, min(len(stored), len(given)) - start + 1)
    size = bisect.bisect(sizes, False, key=lambda count: old[-count * width :] not in new)
    end = _Run(len(stored), len(given), 0)
    if size:
        end = _Run(len(stored) - size, start + new.find(old[-size * width :]) // width, size)
    # In a window that slides over "go on", the first question is the later one.
    while size and 0 < start == end.given and stored[end.stored - 1] == given[start - 1]:
        start, end = start - 1, _Run(end.stored - 1, start - 1, end.size + 1)
    between = difflib.SequenceMatcher(None, stored[start : end.stored], given[start : end.given])
    middle = (_Run(start + a, start + b, n) for a, b, n in between.get_matching_blocks())
    return [run for run in (_Run(0, 0, start), *middle, end) if run.size]


def _is_shortening(
    hidden: Sequence[Node], standing: Sequence[Piece], room: int, at_head: bool, is_weak: bool
) -> bool:
    """Return whether a gap comes from shortening the history, and not from an edit.

    `is_weak` means that only one answer matches after the gap, which may be chance.
    """
    if len(standing) > room:
        return False
    if is_cut_down(hidden, standing):
        return True
    if any(piece.role == "tool" or piece.of(Call) for piece in standing):
        return False
    said = [piece for piece in standing if piece.role != "system"]
    gone = [node for node in hidden if not (node.is_incidental or node.is_replacement)]
    if not said:
        return at_head or not is_weak or all(node.role != "user" for node in gone)
    if not gone:
        return any(node.is_replacement for node in hidden)
    if _names_a_summary(said):
        return len(gone) > 1
    return len(gone) > len(said) and not is_weak


def is_cut_down(nodes: Sequence[Node], pieces: Sequence[Piece]) -> bool:
    """Return whether these are the same calls' results, with other text."""
    only_text = all(piece.role == "tool" and piece.of(Text) == piece.blocks for piece in pieces)
    return only_text and [node.call_id for node in nodes] == [piece.call_id for piece in pieces]


def _starts_with_summary(hidden: Sequence[Node], given: Sequence[Piece]) -> bool:
    """Return whether a list that shares no message with the session opens with a summary of it.

    If not, its first question was edited: it then opens as any conversation does.
    """
    head = _head_length(given)
    roles = [piece.role for piece in given[head:]]
    if not given or given[0].role == "tool" or given[0].of(Call) or len(hidden) < 2:
        return False
    last_question = max((n for n, piece in enumerate(given) if piece.role == "user"), default=1)
    if _names_a_summary(given[:last_question]):
        return True
    opens_oddly = head > _head_length(hidden) or roles[:2] == ["user", "user"]
    return opens_oddly and sum(node.role == "user" for node in hidden) > 1


def _names_a_summary(pieces: Iterable[Piece]) -> bool:
    return any(_SUMMARY_WORDS.search(piece.text, 0, _SUMMARY_WORDS_WITHIN) for piece in pieces)


def _at_head(nodes: Sequence[Node], index: int) -> bool:
    return index <= _head_length(nodes)


def _head_length(messages: Iterable[Node | Piece]) -> int:
    """Return the number of system messages at the start."""
    return sum(itertools.takewhile(bool, (each.role == "system" for each in messages)))
