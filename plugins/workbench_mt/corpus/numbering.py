"""Text to word ids without a Python object for each running word."""

from typing import NamedTuple

import numpy as np

from workbench_mt.corpus.lines import plain_spaces
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.kernel import kernel

NEWLINE, SPACE = ord("\n"), ord(" ")
MIXER = np.uint64(0x9E3779B97F4A7C15)
"""An odd number whose products spread well: the golden ratio's."""


class Numbered(NamedTuple):
    """Lines as ids in a list of words."""

    words: list[str]
    text: Ragged

    def sentences(self) -> list[list[str]]:
        rows = map(self.text.row, range(self.text.rows))
        return [[self.words[word] for word in row.tolist()] for row in rows]


class Vocabulary:
    """Words, numbered as they first appear. It takes whole lines, each ending in LF."""

    def __init__(self) -> None:
        self.size = 0
        self._slots = np.zeros(1, np.int32)
        self._starts = np.zeros(1, np.int64)
        self._spelt = np.empty(0, np.uint32)

    def number_words(self, text: str) -> Ragged:
        """The ids of the words between white space."""
        codes = code_points(plain_spaces(text))
        return self.number_spans(codes, spans_between_spaces(codes))

    def number_spans(self, codes: np.ndarray, spans: np.ndarray) -> Ragged:
        """The ids of the words at (words, 2) starts and ends, which may overlap a little."""
        self._reserve(self.size + len(spans), self._starts[self.size] + len(codes) + 4 * len(spans))
        ends = np.searchsorted(spans[:, 0], np.flatnonzero(codes == NEWLINE))
        return Ragged(self._add(codes, spans), np.append(0, ends))

    def spelt(self, first: int = 0) -> str:
        """The words from this id on, each followed by LF."""
        return str(self._spelt[self._starts[first] : self._starts[self.size]].data, "utf-32-le")

    def words(self, first: int = 0) -> list[str]:
        return self.spelt(first).split("\n")[:-1]

    def _add(self, codes: np.ndarray, spans: np.ndarray) -> np.ndarray:
        ids = np.empty(len(spans), np.int32)
        self.size = _number(codes, spans, self.size, self._slots, self._starts, self._spelt, ids)
        return ids

    def _reserve(self, words: int, characters: int) -> None:
        """Make room by adding the words again to larger arrays. Unused pages cost nothing."""
        if words < len(self._starts) and characters <= len(self._spelt):
            return
        starts, spelt = self._starts[: self.size + 1], self._spelt
        self.size = 0
        self._slots = np.zeros(2 << words.bit_length(), np.int32)
        self._starts = np.zeros(len(self._slots) * 3 // 4, np.int64)
        self._spelt = np.empty(2 * characters, np.uint32)
        self._add(spelt, np.stack([starts[:-1], starts[1:] - 1], axis=1))


def code_points(text: str) -> np.ndarray:
    """Writable, like every other array that the kernels get, so that they compile only once."""
    return np.array(text).reshape(1).view(np.uint32)[: len(text)]


def spans_between_spaces(codes: np.ndarray) -> np.ndarray:
    """The (words, 2) start and end of each run of characters other than space and LF."""
    is_inside = np.zeros(len(codes) + 1, bool)
    np.logical_and(codes != SPACE, codes != NEWLINE, out=is_inside[1:])
    return np.flatnonzero(is_inside[1:] != is_inside[:-1]).reshape(-1, 2)


@kernel
def _number(
    codes: np.ndarray,
    spans: np.ndarray,
    words: int,
    slots: np.ndarray,
    starts: np.ndarray,
    spelt: np.ndarray,
    ids: np.ndarray,
) -> int:
    """`slots` is a hash table of id + 1. Word `i` lies in `spelt` from `starts[i]` to an LF."""
    mask = len(slots) - 1
    for span in range(len(spans)):
        start, size = spans[span, 0], spans[span, 1] - spans[span, 0]
        key = np.uint64(0)
        for at in range(size):
            key = (key + codes[np.uint64(start + at)]) * MIXER
        slot = np.int64((key ^ key >> np.uint64(29)) * MIXER >> np.uint64(32)) & mask
        while slots[slot]:
            first, same = starts[slots[slot] - 1], 0
            while same < size and spelt[np.uint64(first + same)] == codes[np.uint64(start + same)]:
                same += 1
            if same == size and spelt[first + size] == NEWLINE:
                break
            slot = (slot + 1) & mask
        else:
            for at in range(size):
                spelt[starts[words] + at] = codes[start + at]
            spelt[starts[words] + size] = NEWLINE
            starts[words + 1] = starts[words] + size + 1
            words += 1
            slots[slot] = words
        ids[span] = slots[slot] - 1
    return words
