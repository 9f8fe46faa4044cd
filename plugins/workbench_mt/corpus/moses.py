"""The Moses rules, applied once to each distinct chunk of text between spaces.

Few rules look across a space, and those only from a full stop, a comma or an apostrophe. A chunk
that starts or ends with one of these takes along what the rules can see there.
"""

import re

import numpy as np
from sacremoses import MosesTokenizer

from workbench_mt.corpus.numbering import (
    SPACE,
    Numbered,
    code_points,
    number_spans,
    number_words,
    spans_between_spaces,
)
from workbench_mt.corpus.ragged import Ragged

_STOP, _COMMA, _APOSTROPHE = map(ord, ".,'")
_REMEMBERED = 1 << 18


class _Rules(MosesTokenizer):
    """sacremoses builds a set of all letters at each call of these two."""

    def __init__(self, language: str) -> None:
        super().__init__(lang=language)
        self._lower, self._letters = frozenset(self.IsLower), frozenset(self.IsAlpha)

    def islower(self, text: str) -> bool:
        return self._lower.issuperset(text)

    def isanyalpha(self, text: str) -> bool:
        return not self._letters.isdisjoint(text)


class Moses:
    def __init__(self, language: str) -> None:
        self._rules = _Rules(language)
        self._find_mark = re.compile(f"[^{re.escape(self._rules.IsAlnum)}-]").search
        self._known: dict[str, str] = {}

    def split(self, text: str) -> Numbered:
        """The words of clean lines, each ending in LF."""
        codes = code_points(text)
        chunks = number_spans(codes, _with_context(codes, spans_between_spaces(codes)))
        if len(self._known) > _REMEMBERED:
            self._known.clear()
        has_mark, known = self._find_mark, self._known.get
        spaced = [known(c) or self._split_chunk(c) if has_mark(c) else c for c in chunks.words]
        words, by_chunk = number_words("\n".join([*spaced, ""]))
        running = by_chunk.take(chunks.text.values)
        return Numbered(words, Ragged(running.values, running.offsets[chunks.text.offsets]))

    def _split_chunk(self, chunk: str) -> str:
        has_before, has_after = chunk.startswith(" "), chunk[-3:-1] in (". ", ", ", "' ")
        has_after &= not chunk.endswith("' '")  # Two apostrophes are never apart.
        # Moses stands the word DOTMULTI in for a row of dots, so the word itself has to hide.
        hidden = "a" * has_before + chunk.replace("MULT", "MULTX")
        words = self._rules.tokenize(hidden, escape=False)[has_before : -1 if has_after else None]
        spaced = self._known[chunk] = " ".join(words).replace("MULTX", "MULT")
        return spaced


def _with_context(codes: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Widen spans to the space before them, or to the space and the character after them."""
    firsts, lasts = codes[spans[:, 0]], codes[spans[:, 1] - 1]
    looks_back = np.flatnonzero((firsts == _COMMA) | (firsts == _APOSTROPHE))
    looks_on = np.flatnonzero((lasts == _STOP) | (lasts == _COMMA) | (lasts == _APOSTROPHE))
    looks_on = looks_on[codes[spans[looks_on, 1]] == SPACE]
    # A rule for one apostrophe may use up the space before the next, so those stay together.
    joined = looks_on[(lasts[looks_on] == _APOSTROPHE) & (firsts[looks_on + 1] == _APOSTROPHE)]
    spans[looks_back, 0] -= codes[spans[looks_back, 0] - 1] == SPACE
    spans[looks_on, 1] += 2
    if not len(joined):
        return spans
    return np.stack([np.delete(spans[:, 0], joined + 1), np.delete(spans[:, 1], joined)], axis=1)
