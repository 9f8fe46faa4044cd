"""Hashes of lines, by which the filters find equal ones."""

import numpy as np

from workbench_mt.corpus.numbering import MIXER, NEWLINE, code_points
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.kernel import kernel

EXACT, CASELESS = range(2)

_VALUE, _POWER = range(2)
_BASE = np.uint64(0xD1342543DE82EF95)


class Hasher:
    """A polynomial over a line's characters without its spaces, put together from its words'."""

    def __init__(self) -> None:
        self._words = np.empty((0, 2, 2), np.uint64)  # (words, case, value and power)
        self._size = 0

    def add(self, spelt: str) -> None:
        """The next words by id, each followed by LF."""
        first, self._size = self._size, self._size + spelt.count("\n")
        if self._size > len(self._words):
            self._words = np.resize(self._words, (2 * self._size, 2, 2))
        for case, text in ((EXACT, spelt), (CASELESS, spelt.casefold())):
            _hash_words(code_points(text), case, self._words[first:])

    def keys(self, lines: Ragged) -> np.ndarray:
        """(lines, 2): `EXACT` and `CASELESS`."""
        keys = np.zeros((lines.rows, 2), np.uint64)
        _hash_lines(self._words.take(lines.values, axis=0), lines.offsets, keys)
        return keys


@kernel
def _hash_words(codes: np.ndarray, case: int, words: np.ndarray) -> None:
    word, value, power = 0, np.uint64(0), np.uint64(1)
    for code in codes:
        if code == NEWLINE:
            words[word, case, _VALUE], words[word, case, _POWER] = value, power
            word, value, power = word + 1, np.uint64(0), np.uint64(1)
        else:
            mixed = code * MIXER
            value, power = value * _BASE + (mixed ^ mixed >> np.uint64(32)), power * _BASE


@kernel
def _hash_lines(tokens: np.ndarray, offsets: np.ndarray, keys: np.ndarray) -> None:
    for line in range(len(keys)):
        for token in range(offsets[line], offsets[line + 1]):
            for case in range(2):
                keys[line, case] *= tokens[token, case, _POWER]
                keys[line, case] += tokens[token, case, _VALUE]
