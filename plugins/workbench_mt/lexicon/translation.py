"""The HMMs' translation probabilities, estimated afresh for each link without that link's count.

This is collapsed variational inference (CVB0; Asuncion et al., 2009) under two Dirichlet priors.
A word backs off to its stem, and a stem to a base that favours words which are spelt alike:

    t(f | e)      = (c(e, f) + A * stem(f | e)) / (c(e) + A)
    stem(f | e)   = (c(stem e, stem f) * p(f | stem f) + A * base(f | e)) / (c(stem e) + A)
    base(f | e)   = 1 / words + likeness(e, f) * u(f) / (u(f) + 0.001)

where u is the unigram probability. Leaving a link out of every count c keeps a rare word from
explaining its sentence by itself, which is what ruins expectation maximisation on little text.

A pair of I source and J target words keeps I x J cells, row by row. While a batch of pairs is
worked on, each has a grid for each direction, with a row for each generated word and a column for
each given word. Grids count from 1, and their column 0 is null.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from workbench_mt.corpus.ragged import Ragged
from workbench_mt.lexicon.pairs import (
    FORWARD,
    REVERSE,
    Pairs,
    find_occurrences,
    require_finite,
    require_room,
    shares,
    visit,
)
from workbench_mt.lexicon.spelling import Spellings

POSTERIOR, WORD_COUNT, STEM_COUNT = range(3)
"""A cell's columns: the belief in its link, and the other links of its words and of its stems."""

_CELL_BYTES = 12
_PRIOR = 6.0
_LIKENESS = 0.15
_LEAST_LIKENESS = 0.4
_COMMON = 0.001

_LINKS, _STEM_LINKS, _NULLS, _NULL_SCALE, _IN_STEM, _ALIKE, _BASE, _BIGRAMS = range(8)


class Side(NamedTuple):
    """One language's text, and what is known about its tokens and words."""

    values: np.ndarray
    offsets: np.ndarray
    linked: np.ndarray
    """The sum of each token's posteriors. The rest of it links to null."""
    facts: np.ndarray
    """(words, 8), with the columns from `_LINKS` to `_BIGRAMS`."""
    bigrams: np.ndarray


class Counts:
    """The belief in every possible link, and the counts that follow from those."""

    def __init__(self, pairs: Pairs, spellings: list[Spellings]) -> None:
        self._pairs = pairs
        self._stems = [known.stems for known in spellings]
        self.starts = np.append(0, np.cumsum(pairs.lengths.prod(axis=1)))
        require_room(self.starts[-1], _CELL_BYTES, "use ibm2, which needs far less")
        self.cells = np.zeros((self.starts[-1], 3), np.float32)
        self._frequencies = [
            np.bincount(text.values, minlength=len(stems))
            for text, stems in zip(pairs.sides, self._stems, strict=True)
        ]
        self.sides = tuple(map(_describe, pairs.sides, spellings, self._frequencies))

        source, target = pairs.sides
        places = find_occurrences(source, target, self.starts, target.lengths)
        self._places, self._word_starts = places
        stems = self._stems[0][: len(self._word_starts) - 1]
        self._stem_starts = np.flatnonzero(np.diff(stems, prepend=-1, append=-1))

    def emissions(self, first: int, last: int) -> np.ndarray:
        """(2, cells): the grids of a range of pairs, filled with translation probabilities."""
        lengths = self._pairs.lengths[first:last]
        grids = np.empty((2, (lengths + 1).prod(axis=1).sum()), np.float32)
        tokens = np.empty((2, lengths.max(), 2), np.float32)
        _emit(first, last, self.sides, self.starts, self.cells, tokens, grids)
        return grids

    def believe(self, first: int, last: int, posteriors: np.ndarray, inertia: float) -> None:
        """Move each belief to the product of its two posteriors, but for a share of `inertia`."""
        _agree(first, last, self.sides, self.starts, posteriors, inertia, self.cells)

    def update(self) -> None:
        """Count again, after the beliefs have changed."""
        self._pairs.map(self._count_words, range(2))
        self._pairs.map(self._count_pairs, shares(self._word_starts[self._stem_starts]))

    def _count_words(self, index: int) -> None:
        side, stems = self.sides[index], self._stems[index]
        links = np.bincount(side.values, side.linked, len(stems))
        require_finite(links)
        nulls = np.maximum(self._frequencies[index] - links, 0)
        side.facts[:, _LINKS] = links
        side.facts[:, _STEM_LINKS] = np.bincount(stems, links)[stems]
        side.facts[:, _NULLS] = nulls
        side.facts[:, _NULL_SCALE] = 1 / (nulls.sum() + 1)

    def _count_pairs(self, share: tuple[int, int]) -> None:
        stem_starts, target = self._stem_starts[share[0] : share[1] + 1], self._pairs.sides[1]
        scratch = (
            np.zeros((2, len(self._stems[1]))),
            np.full((2, len(self._stems[1])), -1, np.int32),
        )
        text = self._places, target.values, self._stems[1]
        _count(stem_starts, self._word_starts, *text, *scratch, self.cells)


def _describe(text: Ragged, spellings: Spellings, frequencies: np.ndarray) -> Side:
    unigrams, base = frequencies / frequencies.sum(), 1 / np.count_nonzero(frequencies)
    facts = np.zeros((len(frequencies), 8), np.float32)
    by_stem = np.bincount(spellings.stems, frequencies)[spellings.stems]
    facts[:, _NULL_SCALE] = 1
    facts[:, _IN_STEM] = frequencies / np.maximum(by_stem, 1)
    facts[:, _ALIKE] = _LIKENESS * unigrams / (unigrams + _COMMON)
    facts[:, _BASE] = base
    facts[:, _BIGRAMS] = np.bitwise_count(spellings.bigrams).sum(axis=1)
    return Side(*text, np.zeros(len(text.values), np.float32), facts, spellings.bigrams)


@njit(cache=True, nogil=True)
def _count(
    stem_starts: np.ndarray,
    word_starts: np.ndarray,
    places: np.ndarray,
    target: np.ndarray,
    stems: np.ndarray,
    sums: np.ndarray,
    owners: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Sum each source word's rows and hand the sums back; then the same for each source stem.

    `owners` says whose sum an entry holds, which saves clearing it.
    """
    for stem in range(len(stem_starts) - 1):
        for word in range(stem_starts[stem], stem_starts[stem + 1]):
            for place in range(word_starts[word], word_starts[word + 1]):
                first, size, row = visit(places, place, target, cells)
                for j in range(size):
                    posterior = cells[row + j, POSTERIOR]
                    other = np.uint32(target[first + j])
                    sums[0, other] = sums[0, other] * (owners[0, other] == word) + posterior
                    owners[0, other] = word
                    other = np.uint32(stems[other])
                    sums[1, other] = sums[1, other] * (owners[1, other] == stem) + posterior
                    owners[1, other] = stem
            for place in range(word_starts[word], word_starts[word + 1]):
                first, size, row = visit(places, place, target, cells)
                for j in range(size):
                    total = sums[0, np.uint32(target[first + j])]
                    cells[row + j, WORD_COUNT] = total - cells[row + j, POSTERIOR]
        for place in range(word_starts[stem_starts[stem]], word_starts[stem_starts[stem + 1]]):
            first, size, row = visit(places, place, target, cells)
            for j in range(size):
                total = sums[1, np.uint32(stems[np.uint32(target[first + j])])]
                cells[row + j, STEM_COUNT] = total - cells[row + j, POSTERIOR]


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _emit(
    first: int,
    last: int,
    sides: tuple[Side, ...],
    starts: np.ndarray,
    cells: np.ndarray,
    tokens: np.ndarray,
    grids: np.ndarray,
) -> None:
    source, target = sides
    grid = 0
    for pair in range(first, last):
        rows = source.offsets[pair + 1] - source.offsets[pair]
        columns = target.offsets[pair + 1] - target.offsets[pair]
        for index in range(2):
            values, offsets, linked, facts, _ = sides[index]
            size, width = (columns, rows + 1) if index else (rows, columns + 1)
            for n in range(size):
                word, own = values[offsets[pair] + n], linked[offsets[pair] + n]
                scale = 1 / (max(facts[word, _LINKS] - own, 0) + _PRIOR)
                tokens[index, n, 0] = scale
                tokens[index, n, 1] = scale * _PRIOR / (facts[word, _STEM_LINKS] - own + _PRIOR)
                nulls = max(facts[word, _NULLS] - (1 - own), 0) + facts[word, _BASE]
                grids[1 - index, grid + (n + 1) * width] = nulls * facts[word, _NULL_SCALE]

        for i in range(rows):
            word = np.uint32(source.values[source.offsets[pair] + i])
            row = starts[pair] + i * columns
            for j in range(columns):
                other = np.uint32(target.values[np.uint64(target.offsets[pair] + j)])
                low = source.bigrams[word, 0] & target.bigrams[other, 0]
                high = source.bigrams[word, 1] & target.bigrams[other, 1]
                shared = _count_bits(low) + _count_bits(high)
                dice = 2 * shared / (source.facts[word, _BIGRAMS] + target.facts[other, _BIGRAMS])
                likeness = dice**3 * ((shared > 1) & (dice >= _LEAST_LIKENESS))
                words = cells[np.uint64(row + j), WORD_COUNT]
                stems = cells[np.uint64(row + j), STEM_COUNT]

                base = target.facts[other, _BASE] + likeness * target.facts[other, _ALIKE]
                backed = stems * target.facts[other, _IN_STEM] + _PRIOR * base
                at = np.uint64(grid + (j + 1) * (rows + 1) + i + 1)
                grids[FORWARD, at] = words * tokens[0, i, 0] + backed * tokens[0, i, 1]

                base = source.facts[word, _BASE] + likeness * source.facts[word, _ALIKE]
                backed = stems * source.facts[word, _IN_STEM] + _PRIOR * base
                at = np.uint64(grid + (i + 1) * (columns + 1) + j + 1)
                grids[REVERSE, at] = words * tokens[1, j, 0] + backed * tokens[1, j, 1]
        grid += (rows + 1) * (columns + 1)


@njit(cache=True, nogil=True, inline="always")
def _count_bits(bits: np.uint64) -> int:
    """The compiler knows this loop, and makes it one instruction."""
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count


@njit(cache=True, nogil=True, fastmath=True)
def _agree(
    first: int,
    last: int,
    sides: tuple[Side, ...],
    starts: np.ndarray,
    grids: np.ndarray,
    inertia: float,
    cells: np.ndarray,
) -> None:
    source, target = sides
    grid = 0
    for pair in range(first, last):
        rows = source.offsets[pair + 1] - source.offsets[pair]
        columns = target.offsets[pair + 1] - target.offsets[pair]
        for j in range(columns):
            target.linked[np.uint64(target.offsets[pair] + j)] = 0
        for i in range(rows):
            total = 0.0
            for j in range(columns):
                forward = grids[FORWARD, np.uint64(grid + (j + 1) * (rows + 1) + i + 1)]
                reverse = grids[REVERSE, np.uint64(grid + (i + 1) * (columns + 1) + j + 1)]
                cell = np.uint64(starts[pair] + i * columns + j)
                posterior = inertia * cells[cell, POSTERIOR] + (1 - inertia) * forward * reverse
                cells[cell, POSTERIOR] = posterior
                target.linked[np.uint64(target.offsets[pair] + j)] += posterior
                total += posterior
            source.linked[source.offsets[pair] + i] = total
        grid += (rows + 1) * (columns + 1)
