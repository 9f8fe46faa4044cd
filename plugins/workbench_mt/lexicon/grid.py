"""Parallel text laid out for expectation maximisation in both directions at once.

A pair of I source and J target words is a grid of (I + 1) x (J + 1) cells, whose row 0 and column
0 stand for the null word. Each cell holds the number of its word pair, found once, so an
iteration does no hashing or searching. Tables have a row for each word pair and a column for each
direction: `FORWARD` generates target words from source words, and `REVERSE` the opposite.

Sentence pairs are sorted by their lengths, so kernels compute what depends only on those once.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numba import njit

from workbench_mt.corpus.parallel import map_ahead
from workbench_mt.corpus.ragged import Ragged

FORWARD, REVERSE = 0, 1
NULL = 0

_BATCH_CELLS = 1 << 17

Result = TypeVar("Result")


class Batch(NamedTuple):
    """Consecutive sentence pairs: their grids, flat, and (pairs, 2) lengths I and J."""

    cells: np.ndarray
    lengths: np.ndarray


class Grid:
    """The sentence pairs that have words on both sides."""

    def __init__(self, source: Ragged, target: Ragged, threads: int = 1) -> None:
        self._threads = threads
        self._lines = source.rows
        lengths = np.stack([source.lengths, target.lengths], axis=1)
        order = np.lexsort((target.lengths, source.lengths))
        self._order = order[lengths[order].min(axis=1) > 0]
        self.lengths = lengths[self._order]
        starts = np.concatenate([[0], np.cumsum((self.lengths + 1).prod(axis=1))])

        sources, targets = (_with_null(text.take(self._order)) for text in (source, target))
        cells = np.empty(starts[-1], np.int32)
        words = np.empty((starts[-1], 2), np.int32)  # Pages that stay unused cost nothing.
        pairs = _number_pairs(
            *sources,
            *targets,
            np.argsort(sources.values, kind="stable"),
            np.repeat(np.arange(sources.rows), sources.lengths),
            starts,
            np.full(targets.values.max(initial=0) + 1, -1),
            cells,
            words,
        )
        self.words = words[:pairs].copy()
        """(word pairs, 2): the word that is given in each direction, as its id + 1 or `NULL`."""

        cuts = np.searchsorted(starts, np.arange(0, starts[-1], _BATCH_CELLS))
        self._batches = [
            Batch(cells[starts[first] : starts[last]], self.lengths[first:last])
            for first, last in pairwise(np.union1d(cuts, [len(self.lengths)]))
        ]

    def expect(
        self, infer: Callable[[Batch], tuple[np.ndarray, np.ndarray]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The E step: a table of expected counts, and the sum of the model's other statistics.

        `infer` gives a batch's (cells, 2) posteriors and statistics. They are added in one order,
        so the result does not depend on the number of threads.
        """
        counts, statistics = np.zeros(self.words.shape), []
        for batch, (posteriors, more) in zip(self._batches, self._map(infer), strict=True):
            _add_counts(batch.cells, posteriors, counts)
            statistics.append(more)
        if not np.isfinite(counts).all():
            raise FloatingPointError("the expected counts of word pairs are not finite")
        return counts, np.sum(statistics, axis=0)

    def totals(self, counts: np.ndarray, prior: float) -> np.ndarray:
        """(words, 2): each given word's counts, with `prior` added for each of its real pairs."""
        totals = np.zeros((self.words.max() + 1, 2))
        _add_totals(self.words, counts, prior, totals)
        return totals

    def links(self, choose: Callable[[Batch], np.ndarray]) -> Ragged:
        """The (i, j) links of every input line, given a function that marks a batch's cells."""

        def find(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
            starts = np.concatenate([[0], np.cumsum((batch.lengths + 1).prod(axis=1))])
            marked = np.flatnonzero(choose(batch))
            counts = np.diff(np.searchsorted(marked, starts))
            widths = np.repeat(batch.lengths[:, 1] + 1, counts)
            links = np.divmod(marked - np.repeat(starts[:-1], counts), widths)
            return np.stack(links, axis=1).astype(np.int32) - 1, counts

        links, counts = zip(*self._map(find), strict=True)
        rows = np.full(self._lines, len(self._order))  # A last, empty row serves lines left out.
        rows[self._order] = np.arange(len(self._order))
        return Ragged.from_lengths(np.concatenate(links), np.concatenate([*counts, [0]])).take(rows)

    def _map(self, function: Callable[[Batch], Result]) -> Iterator[Result]:
        if self._threads == 1:
            yield from map(function, self._batches)
        else:
            with ThreadPoolExecutor(self._threads) as pool:
                yield from map_ahead(pool, function, self._batches, 2 * self._threads)


def _with_null(text: Ragged) -> Ragged:
    return Ragged.from_lengths(
        np.insert(text.values + 1, text.offsets[:-1], NULL), text.lengths + 1
    )


@njit(cache=True, nogil=True)
def _number_pairs(
    source: np.ndarray,
    source_offsets: np.ndarray,
    target: np.ndarray,
    target_offsets: np.ndarray,
    by_word: np.ndarray,
    sentence_of: np.ndarray,
    starts: np.ndarray,
    latest: np.ndarray,
    cells: np.ndarray,
    words: np.ndarray,
) -> int:
    """Visit source tokens word by word, so one dense array finds each word's pairs so far."""
    pairs, first_pair, word = 0, 0, -1
    for token in by_word:
        if source[token] != word:
            word, first_pair = source[token], pairs
        sentence = sentence_of[token]
        width = target_offsets[sentence + 1] - target_offsets[sentence]
        row = starts[sentence] + (token - source_offsets[sentence]) * width
        for j in range(width):
            other = target[target_offsets[sentence] + j]
            if latest[other] < first_pair:
                latest[other] = pairs
                words[pairs, FORWARD], words[pairs, REVERSE] = word, other
                pairs += 1
            cells[row + j] = latest[other]
    return pairs


@njit(cache=True, nogil=True)
def _add_counts(cells: np.ndarray, posteriors: np.ndarray, counts: np.ndarray) -> None:
    for cell in range(len(cells)):
        pair = np.uint32(cells[cell])
        counts[pair, FORWARD] += posteriors[cell, FORWARD]
        counts[pair, REVERSE] += posteriors[cell, REVERSE]


@njit(cache=True, nogil=True)
def _add_totals(words: np.ndarray, counts: np.ndarray, prior: float, totals: np.ndarray) -> None:
    for pair in range(len(words)):
        for direction in range(2):
            if words[pair, 1 - direction] != NULL:
                totals[words[pair, direction], direction] += counts[pair, direction] + prior
