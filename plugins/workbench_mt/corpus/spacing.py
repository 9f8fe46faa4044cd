"""Words back to raw text, written as the training text is.

Where spaces go differs by language and by corpus, and Moses's rules know neither Uyghur nor
Chinese punctuation. So each gap between two words is classed by the characters on its two sides,
and gets a space if most such gaps in the training text have one.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

from workbench_mt.corpus.normalize import ALLAH, ALLAH_LIGATURE, normalize

_STRAIGHT_QUOTES = ('"', "'")
_OPENING, _CLOSING = "opening", "closing"
_JOINS_LEFT = frozenset(".,:;!?%…،؛؟»›”’/")
_JOINS_RIGHT = frozenset("«‹“‘¿¡$/")
_ALEF_AND_LIGATURE = ALLAH[0] + ALLAH_LIGATURE


@dataclass(frozen=True)
class Habits:
    """How one language's training text is written."""

    is_spaced: dict[str, bool] = field(default_factory=dict)
    """By kind of gap. Kinds that training did not see follow common typography."""
    allah: str = ALLAH
    """The commonest spelling of the one word that is often typed as a ligature."""
    is_tokenized: bool = False
    """Every gap has a space."""

    @classmethod
    def learn(
        cls,
        sentences: Iterable[tuple[str, Sequence[str]]],
        language: str,
        is_tokenized: bool = False,
    ) -> "Habits":
        """Learn from raw lines, each with its words."""
        votes: Counter[str] = Counter()
        spellings = Counter({ALLAH: 0})
        for raw, words in sentences:
            spellings[ALLAH] += raw.count(ALLAH)
            spellings[_ALEF_AND_LIGATURE] += (with_alef := raw.count(_ALEF_AND_LIGATURE))
            spellings[ALLAH_LIGATURE] += raw.count(ALLAH_LIGATURE) - with_alef
            line, position = normalize(raw, language), 0
            for word, gap in zip(words, _gaps(words), strict=False):
                position += len(word)
                has_space = line.startswith(" ", position)
                position += has_space
                votes[gap] += 1 if has_space else -1
        is_spaced = {gap: lead > 0 for gap, lead in sorted(votes.items()) if lead}
        return cls(is_spaced, spellings.most_common(1)[0][0], is_tokenized)

    def join(self, words: Sequence[str]) -> str:
        """The words as one line of raw text."""
        parts = list(words[:1])
        for gap, word in zip(_gaps(words), words[1:], strict=True):
            is_spaced = self.is_tokenized or self.is_spaced.get(gap)
            if is_spaced or (is_spaced is None and _is_usually_spaced(gap)):
                parts.append(" ")
            parts.append(word)
        return "".join(parts).replace(ALLAH, self.allah)


def _gaps(words: Sequence[str]) -> list[str]:
    """The kind of each gap: the class of what is on its left, a space, and that on its right."""
    edges = list(map(_edges, words))
    for quote in _STRAIGHT_QUOTES:
        if quote in words:
            places = [index for index, word in enumerate(words) if word == quote]
            for order, index in enumerate(places[: len(places) // 2 * 2]):
                edges[index] = (_CLOSING if order % 2 else _OPENING,) * 2
    return [f"{left} {right}" for (_, left), (right, _) in pairwise(edges)]


@lru_cache(maxsize=1 << 16)
def _edges(word: str) -> tuple[str, str]:
    """The classes of a word's two ends. A mark in a longer word differs from the mark alone."""
    first, last = _class_of(word[0]), _class_of(word[-1])
    if any(map(str.isalnum, word)):
        return (
            first + "word" if len(first) == 1 else first,
            "word" + last if len(last) == 1 else last,
        )
    return first, last


def _class_of(char: str) -> str:
    if char.isdigit():
        return "digit"
    if unicodedata.category(char)[0] == "M":
        return "accent"
    if not char.isalpha():
        return char
    return "han" if _is_wide(char) else "ascii" if char.isascii() else "letter"


def _is_wide(char: str) -> bool:
    return unicodedata.east_asian_width(char) in "WF"


@lru_cache(maxsize=1 << 12)
def _is_usually_spaced(gap: str) -> bool:
    left, right = gap.split(" ")
    if any(side == "han" or (len(side) == 1 and _is_wide(side)) for side in (left, right)):
        return False
    opens = left == _OPENING or left in _JOINS_RIGHT or _category(left) == "Ps"
    closes = right in (_CLOSING, "accent", "'word") or right in _JOINS_LEFT
    return not (opens or closes or _category(right) == "Pe")


def _category(side: str) -> str:
    return unicodedata.category(side) if len(side) == 1 else ""
