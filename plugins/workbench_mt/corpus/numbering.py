"""Text to word ids without a Python object for each running word."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numba import njit

from workbench_mt.corpus.lines import plain_spaces
from workbench_mt.corpus.ragged import Ragged

NEWLINE, SPACE = ord("\n"), ord(" ")

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Numbered(NamedTuple):
    """Lines as ids in their own list of words, which is in order of first appearance."""

    words: list[str]
    text: Ragged

    def sentences(self) -> list[list[str]]:
        rows = map(self.text.row, range(self.text.rows))
        return [[self.words[word] for word in row.tolist()] for row in rows]

    def values_in(self, ids: dict[str, int]) -> np.ndarray:
        """The running words as numbered by `ids`, which gains those that it lacks."""
        renumber = np.array([ids.setdefault(word, len(ids)) for word in self.words], np.int32)
        return renumber.take(self.text.values)


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def spans_between_spaces(codes: np.ndarray) -> np.ndarray:
    """The (words, 2) start and end of each run of characters other than space and LF."""
    is_inside = np.zeros(len(codes) + 1, bool)
    np.logical_and(codes != SPACE, codes != NEWLINE, out=is_inside[1:])
    return np.flatnonzero(is_inside[1:] != is_inside[:-1]).reshape(-1, 2)


def number_spans(codes: np.ndarray, spans: np.ndarray) -> Numbered:
    """Number the words at `spans` of whole lines, each line ending in LF."""
    ids = np.empty(len(spans), np.int32)
    slots = np.zeros(2 << len(spans).bit_length(), np.int32)
    spelt = np.empty(3 * len(codes), np.uint32)  # Spans may overlap by a character or two.
    size = _number(codes, spans, slots, np.zeros(len(spans) + 1, np.int64), spelt, ids)
    words = spelt[:size].tobytes().decode("utf-32-le").split("\n")[:-1]
    ends = np.searchsorted(spans[:, 0], np.flatnonzero(codes == NEWLINE))
    return Numbered(words, Ragged(ids, np.append(0, ends)))


def number_words(text: str) -> Numbered:
    """Number the space-separated words of whole lines, each line ending in LF."""
    codes = code_points(plain_spaces(text))
    return number_spans(codes, spans_between_spaces(codes))


def join_blocks(blocks: Iterable[Numbered]) -> Numbered:
    ids: dict[str, int] = {}
    values, lengths = [np.empty(0, np.int32)], [np.empty(0, np.int64)]
    for block in blocks:
        values.append(block.values_in(ids))
        lengths.append(block.text.lengths)
    return Numbered(list(ids), Ragged.from_lengths(np.concatenate(values), np.concatenate(lengths)))


@njit(cache=True, nogil=True)
def _number(
    codes: np.ndarray,
    spans: np.ndarray,
    slots: np.ndarray,
    starts: np.ndarray,
    spelt: np.ndarray,
    ids: np.ndarray,
) -> int:
    """`slots` is a hash table of id + 1. Word `i` lies in `spelt` from `starts[i]` to an LF."""
    words, mask = 0, len(slots) - 1
    for span in range(len(spans)):
        start, size = spans[span, 0], spans[span, 1] - spans[span, 0]
        key = np.uint64(0)
        for at in range(size):
            key = (key + codes[np.uint64(start + at)]) * _MULTIPLIER
        slot = np.int64((key ^ key >> np.uint64(29)) * _MULTIPLIER >> np.uint64(32)) & mask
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
    return starts[words]
