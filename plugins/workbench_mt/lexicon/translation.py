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

from workbench_mt.corpus.ragged import Ragged
from workbench_mt.kernel import inlined, kernel, loose_kernel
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

_CELL = np.dtype([("posterior", np.float32), ("words", np.uint16), ("stems", np.uint16)])
"""The belief in a link; and, in bfloat16, the other links of its two words and of its two stems."""
_PRIOR = 6.0
_LIKENESS = 0.15
_LEAST_LIKENESS = 0.4
_COMMON = 0.001
_TINY = 1e-30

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
        require_room(self.starts[-1], _CELL.itemsize, "use ibm2, which needs far less")
        self.cells = np.empty(self.starts[-1], _CELL)
        pairs.map(lambda piece: piece.fill(0), np.array_split(self.cells.view(np.int64), 16))
        self._frequencies = [
            np.bincount(text.values, minlength=len(stems))
            for text, stems in zip(pairs.sides, self._stems, strict=True)
        ]
        self.sides = tuple(map(_describe, pairs.sides, spellings, self._frequencies, strict=True))

        source, target = pairs.sides
        places = find_occurrences(source, target, self.starts, target.lengths)
        self._places, self._word_starts = places
        stems = self._stems[0][: len(self._word_starts) - 1]
        self._stem_starts = np.flatnonzero(np.diff(stems, prepend=-1, append=-1))
        met = np.minimum(np.diff(self._word_starts) * target.lengths.max(), len(self._stems[1]))
        self._most_met = int(np.bincount(stems, met).max())

    def emissions(self, first: int, last: int) -> np.ndarray:
        """(2, cells): the grids of a range of pairs, filled with translation probabilities."""
        lengths = self._pairs.lengths[first:last]
        grids = np.empty((2, (lengths + 1).prod(axis=1).sum()), np.float32)
        tokens = np.empty((2, lengths.max(), 8), np.float32)
        spelt = np.empty((2, lengths.max(), 2), np.uint64)
        _emit(first, last, self.sides, self.starts, self.cells, tokens, spelt, grids)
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
        words = len(self._stems[1])
        met = np.empty(self._most_met + 1, np.uint32)  # Pages that stay unused cost nothing.
        scratch = np.zeros((words, 2)), np.zeros(words), met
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


@kernel
def _count(
    stem_starts: np.ndarray,
    word_starts: np.ndarray,
    places: np.ndarray,
    target: np.ndarray,
    stems: np.ndarray,
    by_word: np.ndarray,
    by_stem: np.ndarray,
    met: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Sum each source word's rows by target word, and hand the sums back; likewise for stems.

    `met` lists the target words that each word of the stem has met, by which sums are cleared.
    """
    for stem in range(len(stem_starts) - 1):
        found = 0
        for word in range(stem_starts[stem], stem_starts[stem + 1]):
            before = found
            for place in range(word_starts[word], word_starts[word + 1]):
                first, size, row = visit(places, place, target, cells)
                for j in range(size):
                    other = met[np.uint64(found)] = np.uint32(target[first + j])
                    found += by_word[other, 0] == 0
                    by_word[other, 0] += cells[row + j]["posterior"] + _TINY
            for at in range(before, found):
                by_stem[stems[met[at]]] += by_word[met[at], 0]
            for at in range(before, found):
                by_word[met[at], 1] = by_stem[stems[met[at]]]
            for place in range(word_starts[word], word_starts[word + 1]):
                first, size, row = visit(places, place, target, cells)
                for j in range(size):
                    posterior, other = cells[row + j]["posterior"], np.uint32(target[first + j])
                    cells[row + j]["words"] = _to_bfloat(by_word[other, 0] - posterior)
                    cells[row + j]["stems"] = _to_bfloat(by_word[other, 1] - posterior)
            for at in range(before, found):
                by_word[met[at], 0] = 0
        # Only the stem's last word, which is its commonest, has seen the finished sums.
        for place in range(word_starts[stem_starts[stem]], word_starts[stem_starts[stem + 1] - 1]):
            first, size, row = visit(places, place, target, cells)
            for j in range(size):
                total = by_stem[np.uint32(stems[np.uint32(target[first + j])])]
                cells[row + j]["stems"] = _to_bfloat(total - cells[row + j]["posterior"])
        for at in range(found):
            by_stem[stems[met[at]]] = 0


@loose_kernel(fastmath=True)
def _emit(
    first: int,
    last: int,
    sides: tuple[Side, ...],
    starts: np.ndarray,
    cells: np.ndarray,
    tokens: np.ndarray,
    spelt: np.ndarray,
    grids: np.ndarray,
) -> None:
    """`tokens` takes the facts of a pair's words, with factors in place of the counts of links."""
    source, target = sides
    grid, one, prior = 0, np.float32(1), np.float32(_PRIOR)
    for pair in range(first, last):
        rows = source.offsets[pair + 1] - source.offsets[pair]
        columns = target.offsets[pair + 1] - target.offsets[pair]
        for index in range(2):
            values, offsets, linked, facts, bigrams = sides[index]
            size, width = (columns, rows + 1) if index else (rows, columns + 1)
            for n in range(size):
                word, own = values[offsets[pair] + n], linked[offsets[pair] + n]
                scale = one / (facts[word, _LINKS] - own + prior)
                tokens[index, n, _LINKS] = scale
                tokens[index, n, _STEM_LINKS] = (
                    scale * prior / (facts[word, _STEM_LINKS] - own + prior)
                )
                for fact in (_IN_STEM, _ALIKE, _BASE, _BIGRAMS):
                    tokens[index, n, fact] = facts[word, fact]
                spelt[index, n, 0], spelt[index, n, 1] = bigrams[word, 0], bigrams[word, 1]
                nulls = max(facts[word, _NULLS] - (1 - own), 0) + facts[word, _BASE]
                grids[1 - index, grid + (n + 1) * width] = nulls * facts[word, _NULL_SCALE]

        for i in range(rows):
            row, low, high = starts[pair] + i * columns, spelt[0, i, 0], spelt[0, i, 1]
            scale, stem_scale = tokens[0, i, _LINKS], tokens[0, i, _STEM_LINKS]
            in_stem, own_base = tokens[0, i, _IN_STEM], tokens[0, i, _BASE]
            for j in range(columns):
                base, other_base = own_base, tokens[1, j, _BASE]
                shared = _count_bits(low & spelt[1, j, 0]) + _count_bits(high & spelt[1, j, 1])
                both = tokens[0, i, _BIGRAMS] + tokens[1, j, _BIGRAMS]
                if (shared > 1) & (2 * shared >= _LEAST_LIKENESS * both):
                    likeness = (np.float32(2 * shared) / both) ** 3
                    base += np.float32(likeness * tokens[0, i, _ALIKE])
                    other_base += np.float32(likeness * tokens[1, j, _ALIKE])
                words = _from_bfloat(cells[np.uint64(row + j)]["words"])
                stems = _from_bfloat(cells[np.uint64(row + j)]["stems"])

                backed = stems * tokens[1, j, _IN_STEM] + prior * other_base
                at = np.uint64(grid + (j + 1) * (rows + 1) + i + 1)
                grids[FORWARD, at] = words * scale + backed * stem_scale
                backed = stems * in_stem + prior * base
                at = np.uint64(grid + (i + 1) * (columns + 1) + j + 1)
                grids[REVERSE, at] = (
                    words * tokens[1, j, _LINKS] + backed * tokens[1, j, _STEM_LINKS]
                )
        grid += (rows + 1) * (columns + 1)


@inlined
def _to_bfloat(number: float) -> np.uint16:
    return np.uint16((np.float32(number).view(np.uint32) + 0x8000) >> 16)


@inlined
def _from_bfloat(bits: np.uint16) -> np.float32:
    return np.uint32(bits << 16).view(np.float32)


@inlined
def _count_bits(bits: np.uint64) -> int:
    """The compiler knows this loop, and makes it one instruction."""
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count


@loose_kernel(fastmath=True)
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
                posterior = inertia * cells[cell]["posterior"] + (1 - inertia) * forward * reverse
                cells[cell]["posterior"] = posterior
                target.linked[np.uint64(target.offsets[pair] + j)] += posterior
                total += posterior
            source.linked[source.offsets[pair] + i] = total
        grid += (rows + 1) * (columns + 1)
