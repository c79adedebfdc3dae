"""Whether two notes make the same complaint, in English or Chinese. No I/O, and no model.

A note is the set of its telling words: English stems, and Chinese characters, two of which weigh
as much as a word. Negation is dropped, so "add tests" and "no tests" agree; the price is that a
wish and its opposite may too. A person reads each group before it becomes a lesson.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from afterword_daemon.common import words

Keywords = frozenset[str]

_NOTE_CHARS = 600
_MIN_SIMILARITY = 0.44
# Bounds the work for a word that is in most notes.
_NOTES_FOR_A_WORD = 200

_FILLER_WORDS = """
a about after again all also always am an and another answer answers any anything are aren as at be
because been before being but by can cannot could couldn did didn didnt do does doesn doesnt doing
don done dont ever every far first for forget forgot from get got had has hasn have haven he here
how i if in instead into is isn it its just keep keeps kept let ll m me more much must my need needs
never no not nothing of on once one only or our out over please quite rather re really remember
replies reply response responses s said say saying says she should shouldn so some still stop such t
than that the their them then there these they this those time times to told too up us use used uses
using ve very want was wasn way we were what when where which while who why will with without won
would yet you your
"""
_FILLER = frozenset(_FILLER_WORDS.split())
_SAME_AS = {
    "ran": "run",
    "wrote": "write",
    "written": "write",
    "broke": "break",
    "broken": "break",
    "made": "make",
    "removed": "delete",
    "remove": "delete",
    "incorrect": "wrong",
    **dict.fromkeys(("verbose", "wordy", "lengthy", "rambling", "winded"), "long"),
    **dict.fromkeys(("hallucinated", "hallucination", "fabricated", "invented"), "invent"),
}
# In so many complaints that sharing one says little.
_COMMON = frozenset({"wrong", "bad", "fil", "cod", "add", "mak", "chang", "writ", "work", "thing"})

_CHINESE_FILLER = re.compile(
    "不要|不用|没有|怎么|为什么|什么|每次|总是|老是|一直|已经|还是|应该|需要|记得|忘记|之前|之后|以后"
    "|回答|回复|答案|使用|可以|这个|那个|这么|那么|一下|一点|说过|而不是|[的了吗呢啊吧你我请又再都就也还很太把"
    "是不要别没先在和这那个得给用过多点而但]"
)
_CHINESE_SAME_AS = {"跑": "运行", "啰嗦": "长", "罗嗦": "长", "冗长": "长", "删掉": "删除"}
_CHINESE_VARIANT = re.compile("|".join(_CHINESE_SAME_AS))
_ENDING = re.compile(r"(?<=...)(?:ies|ied|ing|ed|(?<!s)s|ly|y)$")
_STEM_END = re.compile(r"(?<=...)e$|(?<=..([a-z]))\1$")


@lru_cache(maxsize=4096)
def keywords(note: str) -> Keywords:
    text = _CHINESE_VARIANT.sub(lambda found: _CHINESE_SAME_AS[found[0]], note[:_NOTE_CHARS])
    found = words.tokens_of(_CHINESE_FILLER.sub(" ", text))
    return frozenset(_stem(word) for word in found if word not in _FILLER)


def similarity(one: Keywords, other: Keywords) -> float:
    """Their weighted cosine, or 0 unless they make the same complaint."""
    if one.isdisjoint(other):
        return 0.0
    return _similarity(_weight(one & other), _weight(one), _weight(other))


def groups(keyword_sets: Sequence[Keywords]) -> Iterator[list[int]]:
    """Positions in `keyword_sets`, each in one group at most, with the most typical member first.

    Every member is like that one. Chains are not followed: they would join unlike complaints.
    """
    positions: dict[Keywords, list[int]] = defaultdict(list)
    for position, each in enumerate(keyword_sets):
        if each:
            positions[each].append(position)
    distinct = list(positions)
    alike = _neighbours(distinct)

    def pull(number: int) -> float:
        return sum(score * len(positions[distinct[n]]) for n, score in alike[number].items())

    free = set(range(len(distinct)))
    for centre in sorted(free, key=lambda number: (-pull(number), number)):
        if centre in free:
            members = [centre, *sorted(free.intersection(alike[centre]) - {centre})]
            free.difference_update(members)
            yield [position for number in members for position in positions[distinct[number]]]


def _neighbours(keyword_sets: Sequence[Keywords]) -> list[dict[int, float]]:
    weights = [_weight(each) for each in keyword_sets]
    alike = [{number: 1.0} for number in range(len(keyword_sets))]
    having: dict[str, list[int]] = defaultdict(list)
    for number, each in enumerate(keyword_sets):
        # A pair is looked at only if it shares a word, and then in full.
        sharing = Counter(other for word in each for other in having[word])
        for other, count in sharing.items():
            if count >= _MIN_SIMILARITY * math.sqrt(weights[number] * weights[other]):
                shared = _weight(each & keyword_sets[other])
                if score := _similarity(shared, weights[number], weights[other]):
                    alike[number][other] = alike[other][number] = score
        for word in each:
            if len(having[word]) < _NOTES_FOR_A_WORD:
                having[word].append(number)
    return alike


def _similarity(shared: float, one: float, other: float) -> float:
    """One word in common is enough only if a note says little else."""
    cosine = shared / math.sqrt(one * other)
    enough = shared >= 2 or shared >= max(0.5, 0.7 * min(one, other)) or cosine > 0.99
    return cosine if enough and cosine >= _MIN_SIMILARITY else 0.0


def _weight(keywords: Keywords) -> float:
    return sum(0.4 if word in _COMMON else 0.5 if len(word) == 1 else 1.0 for word in keywords)


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    """Not a word, only the same for `test`, `tests`, `tested` and `testing`."""
    return _STEM_END.sub("", _ENDING.sub("", _SAME_AS.get(word, word)))
