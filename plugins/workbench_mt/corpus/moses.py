"""The Moses rules, applied once to each distinct chunk of text between spaces.

Few rules look across a space, and those only from a full stop, a comma or an apostrophe. A chunk
that starts or ends with one of these takes along what the rules can see there.
"""

import re
from functools import cache
from unicodedata import category

import numpy as np
from sacremoses import MosesTokenizer

from workbench_mt.corpus.numbering import SPACE, Vocabulary, code_points, spans_between_spaces
from workbench_mt.corpus.ragged import Ragged

_STOP, _COMMA, _APOSTROPHE = map(ord, ".,'")


class _Rules(MosesTokenizer):
    """sacremoses, except that accents and joiners stay in their words."""

    def __init__(self, language: str) -> None:
        super().__init__(lang=language)
        self._lower, self._letters = frozenset(self.IsLower), frozenset(self.IsAlpha)
        accents = (char for char in map(chr, range(0x2000)) if category(char) in ("Mn", "Mc"))
        inside = re.escape("".join([self.IsAlnum, *accents, "\u200c\u200d"]))
        self.PAD_NOT_ISALNUM = re.compile(rf"([^{inside}\s.'`,-])"), r" \1 "
        self.mark = re.compile(f"[^{inside}-]")
        """What any rule needs in order to apply."""

    # Its own forms of these two build a set of all letters at each call.

    def islower(self, text: str) -> bool:
        return self._lower.issuperset(text)

    def isanyalpha(self, text: str) -> bool:
        return not self._letters.isdisjoint(text)


_rules_of = cache(_Rules)


class Moses:
    """Splits text into the ids of `words`, and remembers each chunk."""

    def __init__(self, language: str, words: Vocabulary) -> None:
        self._rules, self._words = _rules_of(language), words
        self._chunks, self._by_chunk = Vocabulary(), Ragged.from_rows([])

    def split(self, text: str) -> Ragged:
        """The words of clean lines, each ending in LF."""
        codes, known = code_points(text), self._chunks.size
        lines = self._chunks.number_spans(codes, _with_context(codes, spans_between_spaces(codes)))
        has_mark = self._rules.mark.search
        spaced = [self._split_chunk(c) if has_mark(c) else c for c in self._chunks.words(known)]
        new = self._words.number_words("\n".join([*spaced, ""]))
        self._by_chunk = Ragged.join([self._by_chunk, new])
        running = self._by_chunk.take(lines.values)
        return Ragged(running.values, running.offsets[lines.offsets])

    def _split_chunk(self, chunk: str) -> str:
        has_before, has_after = chunk.startswith(" "), chunk[-3:-1] in (". ", ", ", "' ")
        has_after &= not chunk.endswith("' '")  # Two apostrophes are never apart.
        # Moses stands the word DOTMULTI in for a row of dots, so the word itself has to hide.
        hidden = "a" * has_before + chunk.replace("MULT", "MULTX")
        words = self._rules.tokenize(hidden, escape=False)[has_before : -1 if has_after else None]
        return " ".join(words).replace("MULTX", "MULT")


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
