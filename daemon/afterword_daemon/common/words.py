"""Normalises text for searching, ignoring case, width, accents and style of quote. No I/O.

Every mapping here goes one character at a time, so its cost is linear in any input. Unicode's own
normalisation also sorts runs of combining marks, which is quadratic, and is never given a run.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from afterword_schemas.errors import TooLarge

MAX_QUERY_CHARS = 10_000
MAX_QUERY_TOKENS = 256
"""Of a full-text query, each of whose tokens is a list to read from the index."""
TOKENIZER = "ascii"
"""FTS5's tokenizer for the output of `tokens`. It splits at ASCII punctuation and lowers ASCII."""

_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_STRAIGHT = str.maketrans("‘’‚‛ʼ“”„‟‐‑‒–—−", "'''''\"\"\"\"------")
_ACCENT = re.compile("[\u0300-\u036f\ufe00-\ufe0f]")
# Thai, Lao, Myanmar, Khmer, kana and Han have no spaces between words. With each character a
# token, a word of any length is a phrase.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u312f\u31f0-\u31ff"
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
)
# Korean joins endings to its words, so each syllable is a token. These letters open one.
_SYLLABLE_START = re.compile("[\u1100-\u115f]")
_IN_TOKEN = r"[0-9a-z\x80-\U0010ffff]"
_BETWEEN_TOKENS = r"[\x00-/:-`{-\x7f]+"
_TOKEN = re.compile(f"{_IN_TOKEN}+")
_TERM = re.compile(r'(?<![0-9a-z])"([^"]*)"|([^ ,;、。]+)')
_CHUNK = 128


class _Table(dict[int, str]):
    """A table for `str.translate`, filled on demand. Rare Unicode planes are not cached."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._convert = convert

    def __missing__(self, code: int) -> str:
        converted = self._convert(chr(code))
        if code < 0x20000:
            self[code] = converted
        return converted

    def apply(self, text: str) -> str:
        """Translate `text`, skipping ASCII, which is nearly all of a transcript."""
        if text.isascii():
            return text
        return _NON_ASCII.sub(lambda run: run[0].translate(self), text)


def _fold_char(char: str) -> str:
    match unicodedata.category(char):
        case "Cf":
            return ""
        case "Cs":
            return "\ufffd"
    plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", char).casefold())
    return _ACCENT.sub("", plain).translate(_STRAIGHT)


def _token_char(char: str) -> str:
    def spaced(part: str) -> str:
        category = unicodedata.category(part)
        if part.isascii():
            return part
        if category[0] in "LMN" and not _UNSPACED.match(part):
            return f" {part}" if _SYLLABLE_START.match(part) else part
        # An emoji is a word; box drawing and arrows, which lie below it, are not.
        is_word = category[0] in "LMN" or (category == "So" and "\u2600" <= part != "\ufffd")
        return f" {part} " if is_word else " "

    return "".join(map(spaced, _fold_char(char)))


_FOLDED, _TOKENS = _Table(_fold_char), _Table(_token_char)


def fold(text: str) -> str:
    """Return the form in which notes and queries are compared, with single spaces between words."""
    return " ".join(_FOLDED.apply(text).lower().replace("\0", " ").split())


def terms(query: str) -> list[str]:
    """Return the folded words and quoted phrases, all of which must match. Raises `TooLarge`.

    A quote without its partner is an ordinary character. Nothing else has a meaning.
    """
    if len(query) > MAX_QUERY_CHARS:
        message = f"A search may have {MAX_QUERY_CHARS} characters. Use fewer words."
        raise TooLarge(message, limit=MAX_QUERY_CHARS)
    folded = fold(query)
    found = (phrase.strip() or word.rstrip('.:!?"') for phrase, word in _TERM.findall(folded))
    return list(dict.fromkeys(filter(None, found))) or ([folded] if folded else [])


def tokens(text: str) -> str:
    """Return `text` prepared for an FTS5 table whose `tokenize` is `TOKENIZER`."""
    return _TOKENS.apply(text)


def tokens_of(text: str) -> list[str]:
    """Return the tokens that such a table finds in `tokens(text)`."""
    return _TOKEN.findall(tokens(text).lower())


def match_expression(wanted: Sequence[str]) -> str | None:
    """Return an FTS5 `MATCH` expression for `terms`, or None if they hold no word.

    Each term is a phrase, so `snake_case` and `don't` ask for their parts side by side.
    """
    phrases = _phrases(wanted)
    if sum(map(len, phrases)) > MAX_QUERY_TOKENS:
        message = f"A search may have {MAX_QUERY_TOKENS} words. Use fewer."
        raise TooLarge(message, limit=MAX_QUERY_TOKENS)
    return " ".join(f'"{" ".join(phrase)}"' for phrase in phrases) or None


class Snippet(NamedTuple):
    text: str
    highlights: list[tuple[int, int]]
    """Ranges of code points in `text`: in order, apart, and without their ends."""


def snippet(text: str, wanted: Sequence[str], width: int = 160) -> Snippet:
    """Return one line of about `width` characters around the first match of one of the `terms`."""
    phrases = sorted(_phrases(wanted), key=len, reverse=True)
    either = "|".join(_BETWEEN_TOKENS.join(phrase) for phrase in phrases) or "(?!)"
    pattern = re.compile(f"(?<!{_IN_TOKEN})(?:{either})(?!{_IN_TOKEN})")
    text = " ".join(text.split())
    first, first_end = _first_match(text, pattern)
    start = max(0, min(first - width // 4, len(text) - width))
    if start:
        start = text.find(" ", start - 1, first) + 1 or start
    stop = max(start + width, min(first_end, start + 2 * width))
    if stop < len(text):
        stop = max(text.rfind(" ", max(first_end, stop - 20), stop + 1), 0) or stop
    shown = ("…" if start else "") + text[start:stop] + ("…" if stop < len(text) else "")
    return Snippet(shown, _matches(shown, pattern))


def _phrases(wanted: Sequence[str]) -> list[list[str]]:
    return [phrase for phrase in map(tokens_of, wanted) if phrase]


def _first_match(text: str, pattern: re.Pattern[str]) -> tuple[int, int]:
    """Return the first match's range. Find its chunk first, since mapping offsets is slow."""
    chunks = [tokens(text[at : at + _CHUNK]) for at in range(0, len(text), _CHUNK)]
    found = pattern.search("".join(chunks).lower())
    if found is None:
        return 0, 0
    ends = list(accumulate(map(len, chunks)))
    first, last = bisect_right(ends, found.start()), bisect_left(ends, found.end())
    before, offset = (ends[first - 1] if first else 0), first * _CHUNK
    sizes = _token_ends(text[offset : (last + 1) * _CHUNK])
    start, stop = _in_original(sizes, found.start() - before, found.end() - before)
    return offset + start, offset + stop


def _matches(text: str, pattern: re.Pattern[str]) -> list[tuple[int, int]]:
    ends = _token_ends(text)
    ranges: list[tuple[int, int]] = []
    for found in pattern.finditer(tokens(text).lower()):
        start, stop = _in_original(ends, *found.span())
        if ranges and start <= ranges[-1][1]:
            start = ranges.pop()[0]
        ranges.append((start, stop))
    return ranges


def _token_ends(text: str) -> list[int]:
    """Return where each character of `text` ends in `tokens(text)`."""
    return list(accumulate(len(_TOKENS[ord(char)]) if char > "\x7f" else 1 for char in text))


def _in_original(ends: list[int], start: int, stop: int) -> tuple[int, int]:
    """Map a range of `tokens(text)` back to `text`, including the last character's accents."""
    return bisect_right(ends, start), bisect_right(ends, ends[bisect_left(ends, stop)])
