"""Whether two notes make the same complaint, in English or Chinese. No I/O, and no model.

A note is reduced to its keywords: English stems and Chinese characters. Two notes are compared as
a whole and sentence by sentence, and a rare word such as `pnpm` weighs twice as much as an everyday
one. Negation is dropped, so that "add tests" and "no tests" agree. A wish and its opposite may then
agree too, which is why a person reads each group before it becomes a lesson.
"""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from afterword_daemon.common import words
from afterword_daemon.lessons import vocabulary

_NOTE_CHARS = 600
_MIN_NOTE_COSINE, _MIN_RULE_COSINE = 0.44, 0.75
_MIN_SENTENCE_COSINE, _MIN_COSINE_WITH_RARE_WORD = 0.8, 0.7
_VAGUE, _CHARACTER, _EVERYDAY, _RARE = 0.4, 0.5, 1.0, 2.0
# These bound the work for a word that is in most notes, and for a large group.
_GROUPS_PER_WORD, _COMPARED_GROUPS, _COMPARED_MEMBERS = 50, 8, 6

_FILLER = frozenset(vocabulary.FILLER.split())
_CHINESE_FILLER = re.compile(vocabulary.CHINESE_FILLER)
_CHINESE_VARIANT = re.compile("|".join(vocabulary.CHINESE_SYNONYMS))
_SENTENCE_END = re.compile(r"[.,:;!?](?:\s|\Z)|[\n。，；！？]")
_ENDING = re.compile(r"(?<=...)(?:ies|ied|ing|ed|(?<!s)s|ly|y)$")
_STEM_END = re.compile(r"(?<=...)e$|(?<=..([a-z]))\1$")


class Keywords(frozenset[str]):
    """The keywords of a note or a sentence, with their total weight."""

    weight: float
    sentences: Sequence["Keywords"]


class _Group(NamedTuple):
    number: int
    positions: list[int]
    compared: list[Keywords]


@lru_cache(maxsize=4096)
def keywords(note: str) -> Keywords:
    """Reduce a note to its keywords."""
    text = _CHINESE_VARIANT.sub(lambda f: vocabulary.CHINESE_SYNONYMS[f[0]], note[:_NOTE_CHARS])
    sentences = [
        _weighed({_stem(word) for word in words.tokens_of(sentence) if word not in _FILLER})
        for sentence in _SENTENCE_END.split(_CHINESE_FILLER.sub(" ", text))
    ]
    found = _weighed(set[str]().union(*sentences))
    found.sentences = [sentence for sentence in sentences if sentence]
    return found


def has_keywords(text: str) -> bool:
    """Return whether a text says anything beyond words such as "yes, please"."""
    return len(text) > _NOTE_CHARS // 10 or bool(keywords(text))


def similarity(one: Keywords, other: Keywords) -> float:
    """Return a score up to 1, or 0 unless the notes make the same complaint."""
    if one.isdisjoint(other):
        return 0.0
    shared, cosine = _overlap(one, other)
    # One everyday word in common is enough only if a note says little else.
    enough = min(_RARE, max(_CHARACTER, 0.7 * min(one.weight, other.weight)))
    if cosine > 0.99 or (shared >= enough and cosine >= _MIN_NOTE_COSINE):
        return cosine
    if shared < 2 * _VAGUE or len(one.sentences) == len(other.sentences) == 1:
        return 0.0
    return max(_sentence_score(*pair) for pair in product(one.sentences, other.sentences))


def same_rule(one: str, other: str) -> bool:
    """Return whether two rules say nearly the same. This is stricter than `similarity`."""
    first, second = keywords(one), keywords(other)
    if first.isdisjoint(second):
        return words.fold(one) == words.fold(other)
    return _overlap(first, second)[1] >= _MIN_RULE_COSINE


def most_typical(notes: Sequence[str]) -> str:
    """Return the note that is most similar to the others, and of equals the first."""
    return max(notes, key=lambda note: sum(similarity(keywords(note), keywords(n)) for n in notes))


def groups(notes: Sequence[Keywords]) -> list[list[int]]:
    """Group the positions of `notes`, in order. A group of several keeps its first member.

    A note joins the group that it resembles most. It must resemble half of the group's first
    members, because following chains of similar notes would join unlike complaints. A note of one
    sentence also brings along the lone notes that it resembles.
    """
    found: list[_Group] = []
    group_of: dict[Keywords, _Group] = {}
    having: dict[str, list[int]] = defaultdict(list)

    def join(group: _Group, position: int) -> None:
        note = notes[position]
        if note not in group_of and len(group.compared) < _COMPARED_MEMBERS:
            for word in note.difference(*group.compared):
                having[word].append(group.number)
            group.compared.append(note)
        group_of[note] = group
        group.positions.append(position)

    for position, note in enumerate(notes):
        if note in group_of:
            join(group_of[note], position)
        elif note:
            sharing: dict[int, float] = defaultdict(float)
            for word in sorted(note):
                weight = _weight(word)
                for number in having[word][-_GROUPS_PER_WORD:]:
                    sharing[number] += weight
            nearest = heapq.nlargest(_COMPARED_GROUPS, sharing, key=sharing.__getitem__)
            fits = {n: score for n in nearest if (score := _fit(note, found[n].compared))}
            if not fits:
                found.append(_Group(len(found), [], []))
            best = max(fits, key=lambda n: (len(found[n].positions) > 1, fits[n], -n), default=-1)
            join(found[best], position)
            for number in sorted(fits):
                if len(found[number].positions) == 1 and len(note.sentences) == 1:
                    del group_of[found[number].compared.pop()]
                    join(found[best], found[number].positions.pop())
    return [group.positions for group in found if group.positions]


def _fit(note: Keywords, members: list[Keywords]) -> float:
    scores = [score for member in members if (score := similarity(note, member))]
    return max(scores, default=0) if 2 * len(scores) >= len(members) else 0.0


def _sentence_score(one: Keywords, other: Keywords) -> float:
    """Demand more than of whole notes, since unrelated notes share phrases like "try again"."""
    if one.isdisjoint(other):
        return 0.0
    shared, cosine = _overlap(one, other)
    if any(_weight(word) == _RARE for word in one & other):
        enough = cosine >= _MIN_COSINE_WITH_RARE_WORD
    else:
        is_repeated = cosine > 0.99 and len(one) > 1
        enough = is_repeated or (shared >= _RARE and cosine >= _MIN_SENTENCE_COSINE)
    return cosine if enough else 0.0


def _overlap(one: Keywords, other: Keywords) -> tuple[float, float]:
    """Return the weight of the shared words, and the weighted cosine."""
    shared = sum(map(_weight, one & other))
    return shared, shared / math.sqrt(one.weight * other.weight)


def _weighed(stems: set[str]) -> Keywords:
    found = Keywords(stems)
    found.weight, found.sentences = sum(map(_weight, stems)), ()
    return found


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    """Return the same letters for `test`, `tests`, `tested` and `testing`."""
    return _STEM_END.sub("", _ENDING.sub("", vocabulary.SYNONYMS.get(word, word)))


_WEIGHTS = {
    **dict.fromkeys(map(_stem, vocabulary.EVERYDAY.split()), _EVERYDAY),
    **dict.fromkeys(map(_stem, vocabulary.VAGUE.split()), _VAGUE),
}


def _weight(stem: str) -> float:
    return _WEIGHTS.get(stem) or (_CHARACTER if len(stem) == 1 or stem.isdigit() else _RARE)
