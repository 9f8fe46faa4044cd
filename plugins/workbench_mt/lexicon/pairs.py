"""Parallel text laid out for expectation maximisation.

Both aligners count by visiting one side's tokens word by word. The counts of that word with every
word of the other side then fit in one dense array, so nothing is hashed or searched.

`FORWARD` generates target words from source words, and `REVERSE` the opposite. Either is also the
index of the side that is given.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from workbench.errors import DataError
from workbench_mt.corpus.parallel import Result, Task
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.kernel import inlined, kernel
from workbench_mt.prefetch import prefetch

FORWARD, REVERSE = 0, 1
DIRECTIONS = (FORWARD, REVERSE)

FIRST, SIZE, ROW = range(3)
AHEAD = 12

_MAX_ROW = 2**32 - 1
_SHARES = 16


class Occurrences(NamedTuple):
    """One side's tokens by word: those of `w` are `places[offsets[w]:offsets[w + 1]]`.

    A place is all that a kernel needs, so that it can fetch ahead: the first token and the length
    of the other side's sentence, and the token's row in some table. `AHEAD` blank places follow.
    """

    places: np.ndarray
    offsets: np.ndarray


class Pairs:
    """The pairs with words on both sides, sorted by length so that equal shapes share work."""

    def __init__(self, source: Ragged, target: Ragged, threads: int = 1) -> None:
        self._threads = threads
        lengths = np.stack([source.lengths, target.lengths], axis=1)
        order = np.argsort(lengths @ [lengths.max() + 1, 1], kind="stable")
        order = order[np.minimum(source.lengths, target.lengths)[order] > 0]
        self.lengths = lengths[order]
        """(pairs, 2)"""
        self.sides = self.map(lambda text: text.take(order), (source, target))
        self.of_line = np.full(source.rows, -1)
        """The pair of each input line, or -1."""
        self.of_line[order] = np.arange(len(order))

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
        """Work on all threads."""
        with ThreadPoolExecutor(self._threads) as pool:
            return list(pool.map(function, tasks))

    def links(
        self, write: Callable[[np.ndarray, np.ndarray, np.ndarray], int], most: int
    ) -> Ragged:
        """The (i, j) links of every input line, of which there are at `most` so many for a word.

        `write(pairs, links, counts)` stores those of some pairs, and returns how many it stored.
        """

        def collect(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            links = np.empty((most * self.lengths[lines].sum(), 2), np.int32)
            counts = np.zeros(len(lines), np.int64)
            return links[: write(lines, links, counts)], counts

        links, counts = zip(*self.map(collect, np.array_split(self.of_line, _SHARES)), strict=True)
        return Ragged.from_lengths(np.concatenate(links), np.concatenate(counts))


def shares(work_before: np.ndarray) -> list[tuple[int, int]]:
    """Ranges of items with about equal work, given the work before each item and after the last.

    They do not depend on the number of threads, and so neither do sums taken in their order.
    """
    cuts = np.searchsorted(work_before, np.arange(1, _SHARES) * work_before[-1] // _SHARES)
    return list(pairwise(sorted({0, *cuts.tolist(), len(work_before) - 1})))


def find_occurrences(
    text: Ragged, other: Ragged, starts: np.ndarray, widths: np.ndarray
) -> Occurrences:
    """The rows of each sentence's tokens begin at its `starts`, and lie its `widths` apart."""
    offsets = np.append(0, np.cumsum(np.bincount(text.values)))
    places = np.zeros((len(text.values) + AHEAD, 3), np.uint32)
    _sort_by_word(*text, other.offsets, starts, widths, offsets.copy(), places)
    return Occurrences(places, offsets)


def require_room(cells: int, bytes_each: int, remedy: str) -> None:
    """Refuse a table that cannot be indexed, or would not fit in the machine's memory."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if cells > (limit := min(_MAX_ROW, memory // bytes_each)):
        raise DataError(
            f"this text needs a table of {cells * bytes_each / 1e9:.1f} GB, and the limit here is "
            f"{limit * bytes_each / 1e9:.1f} GB; {remedy}."
        )


def require_finite(numbers: np.ndarray) -> None:
    if not np.isfinite(numbers).all():
        raise FloatingPointError("the expected counts of word pairs are not finite")


@inlined
def visit(
    places: np.ndarray, place: int, text: np.ndarray, table: np.ndarray
) -> tuple[int, int, int]:
    """A place's three numbers. Meanwhile the sentence and the row of a later place are fetched."""
    first, size = places[place + AHEAD, FIRST], places[place + AHEAD, SIZE]
    prefetch(text, first)
    prefetch(text, first + size)
    row = places[place + AHEAD, ROW]
    prefetch(table, row)
    prefetch(table, row + size // 2)
    prefetch(table, row + size)
    return places[place, FIRST], places[place, SIZE], places[place, ROW]


@kernel
def _sort_by_word(
    values: np.ndarray,
    offsets: np.ndarray,
    other_offsets: np.ndarray,
    starts: np.ndarray,
    widths: np.ndarray,
    free: np.ndarray,
    places: np.ndarray,
) -> None:
    for pair in range(len(offsets) - 1):
        for token in range(offsets[pair], offsets[pair + 1]):
            place = free[values[token]]
            free[values[token]] += 1
            places[place, FIRST] = other_offsets[pair]
            places[place, SIZE] = other_offsets[pair + 1] - other_offsets[pair]
            places[place, ROW] = starts[pair] + (token - offsets[pair]) * widths[pair]
