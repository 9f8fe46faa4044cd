"""fast_align's model (Dyer, Chahuneau and Smith, 2013), as run with `-d -o -v` both ways.

IBM Model 2 with a prior that favours the diagonal, and variational Bayes for the translation
table. The table is kept as expected counts, in a sparse row for each generated word. Null is the
given word after the last.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from workbench_mt.corpus.ragged import Ragged
from workbench_mt.kernel import kernel
from workbench_mt.lexicon.diagonal import NULL_PROBABILITY, Diagonal
from workbench_mt.lexicon.pairs import (
    AHEAD,
    DIRECTIONS,
    FIRST,
    SIZE,
    Pairs,
    find_occurrences,
    require_finite,
    shares,
    visit,
)
from workbench_mt.lexicon.symmetrize import grow_diag_final_and
from workbench_mt.prefetch import prefetch

_UPDATES = 4  # The fifth iteration only writes links.
_DIRICHLET = 0.01
_CACHED_NUMBERS = 1 << 15
_PROBABILITY, _COUNT = range(2)
_ONE = np.uint32(1)  # Unsigned indices spare numba its test for negative ones.


class Rows(NamedTuple):
    """The table's rows for a range of generated words."""

    occurrences: np.ndarray
    """Where each word's places start, and where the last one's end."""
    offsets: np.ndarray
    given: np.ndarray
    weights: np.ndarray
    """The numerator of each translation probability."""


def align(pairs: Pairs, progress: Callable[[float], None]) -> Ragged:
    """Train, and return the grow-diag-final-and links of each line."""
    models = pairs.map(lambda direction: _Model(pairs, direction), DIRECTIONS)
    for update in range(_UPDATES):
        tasks = [(model, rows) for model in models for rows in model.rows]
        found = iter(pairs.map(lambda task: task[0].expect(task[1]), tasks))
        updates = [(model, [next(found) for _ in model.rows], update > 0) for model in models]
        pairs.map(lambda task: task[0].maximize(*task[1:]), updates)
        progress((update + 1) / (_UPDATES + 1))
    pairs.map(lambda task: task[0].choose(task[1]), tasks)
    return grow_diag_final_and(pairs, *pairs.map(_Model.best, models))


class _Model:
    """One direction."""

    def __init__(self, pairs: Pairs, direction: int) -> None:
        self._given, self._generated = pairs.sides[direction], pairs.sides[1 - direction]
        self._longest = pairs.lengths.max()
        self._diagonal = Diagonal(self._given.lengths, self._generated.lengths)
        self._places, self._offsets = find_occurrences(
            self._generated, self._given, self._diagonal.starts, self._given.lengths + 1
        )
        self._scales = np.ones(self._given.values.max() + 2)
        """For each given word, 1 over the denominator of its translation probabilities."""
        self.rows = [self._find_rows(*share) for share in shares(self._offsets)]
        self._chosen = np.empty(len(self._generated.values), np.int16)

    def expect(self, rows: Rows) -> tuple[np.ndarray, float]:
        """Update some rows; return their sums by given word, and their links' negated distances."""
        table, totals = np.zeros((len(self._scales), 2)), np.zeros(len(self._scales))
        feature = self._call(_expect, rows, table, np.empty(self._longest), totals)
        _exp_digamma(rows.weights)
        return totals, feature

    def maximize(self, expected: list[tuple[np.ndarray, float]], tunes: bool) -> None:
        totals = np.sum([totals for totals, _ in expected], axis=0)
        require_finite(totals)
        self._scales = 1 / _exp_digamma(np.maximum(totals, _DIRICHLET))
        if tunes:
            self._diagonal.tune(sum(feature for _, feature in expected))

    def choose(self, rows: Rows) -> None:
        self._call(_choose, rows, np.empty(len(self._scales)), self._chosen)

    def best(self) -> np.ndarray:
        """The position that each generated token links to, or -1, once all rows have chosen."""
        best = np.empty_like(self._chosen)
        _in_text_order(self._generated.values, self._offsets.copy(), self._chosen, best)
        return best

    def _call(self, kernel: Any, rows: Rows, *more: np.ndarray) -> Any:
        text = self._places, self._given.values
        return kernel(*rows, self._scales, *text, self._diagonal.weights, *more)

    def _find_rows(self, first: int, last: int) -> Rows:
        occurrences = self._offsets[first : last + 1]
        most = np.minimum(np.diff(occurrences) * (self._longest + 1), len(self._scales))
        given = np.empty(most.sum() + 1, np.uint32)  # Pages that stay unused cost nothing.
        offsets, latest = np.zeros(len(occurrences), np.int64), np.full(len(self._scales), -1)
        _find_neighbours(occurrences, self._places, self._given.values, latest, offsets, given)
        return Rows(occurrences, offsets, given[: offsets[-1]], np.ones(offsets[-1]))


@kernel
def _find_neighbours(
    occurrences: np.ndarray,
    places: np.ndarray,
    text: np.ndarray,
    latest: np.ndarray,
    offsets: np.ndarray,
    given: np.ndarray,
) -> None:
    size = 0
    for word in range(len(occurrences) - 1):
        given[size] = len(latest) - 1
        size += occurrences[word] < occurrences[word + 1]
        for place in range(occurrences[word], occurrences[word + 1]):
            prefetch(text, places[place + AHEAD, FIRST])
            for n in range(places[place, SIZE]):
                other = np.uint32(text[places[place, FIRST] + n])
                given[np.uint64(size)] = other
                size += latest[other] != word
                latest[other] = word
        offsets[word + 1] = size


@kernel
def _expect(
    occurrences: np.ndarray,
    offsets: np.ndarray,
    given: np.ndarray,
    weights: np.ndarray,
    scales: np.ndarray,
    places: np.ndarray,
    text: np.ndarray,
    priors: np.ndarray,
    table: np.ndarray,
    joint: np.ndarray,
    totals: np.ndarray,
) -> float:
    """Replace the weights by expected counts, prior included."""
    feature, null = 0.0, len(table) - 1
    for word in range(len(occurrences) - 1):
        for entry in range(offsets[word], offsets[word + 1]):
            table[given[entry], _PROBABILITY] = weights[entry] * scales[given[entry]]
        unlinked = table[null, _PROBABILITY] * NULL_PROBABILITY
        for place in range(occurrences[word], occurrences[word + 1]):
            first, size, row = visit(places, place, text, priors)
            total, distance, away, step = unlinked + 1e-300, 0.0, -priors[row], 1 / size
            for n in range(size):
                weight = table[np.uint32(text[first + n]), _PROBABILITY] * priors[row + n + _ONE]
                joint[n] = weight
                total += weight
                away += step
                distance += weight * abs(away)
            scale = 1 / total
            feature -= distance * scale
            table[null, _COUNT] += unlinked * scale
            for n in range(size):
                table[np.uint32(text[first + n]), _COUNT] += joint[n] * scale
        for entry in range(offsets[word], offsets[word + 1]):
            count = table[given[entry], _COUNT] + _DIRICHLET
            table[given[entry], _COUNT] = 0.0
            totals[given[entry]] += count
            weights[entry] = count
    return feature


@kernel
def _choose(
    occurrences: np.ndarray,
    offsets: np.ndarray,
    given: np.ndarray,
    weights: np.ndarray,
    scales: np.ndarray,
    places: np.ndarray,
    text: np.ndarray,
    priors: np.ndarray,
    table: np.ndarray,
    best: np.ndarray,
) -> None:
    for word in range(len(occurrences) - 1):
        for entry in range(offsets[word], offsets[word + 1]):
            table[given[entry]] = weights[entry] * scales[given[entry]]
        for place in range(occurrences[word], occurrences[word + 1]):
            first, size, row = visit(places, place, text, priors)
            chosen, highest = -1, table[-1] * NULL_PROBABILITY
            for n in range(size):
                weight = table[np.uint32(text[first + n])] * priors[row + n + _ONE]
                chosen = int(n) if weight > highest else chosen
                highest = max(highest, weight)
            best[place] = chosen


@kernel
def _in_text_order(
    words: np.ndarray, free: np.ndarray, by_word: np.ndarray, by_token: np.ndarray
) -> None:
    for token, word in enumerate(words):
        by_token[token] = by_word[free[word]]
        free[word] += 1


def _exp_digamma(numbers: np.ndarray) -> np.ndarray:
    """In place. The exponential is left to numpy, which has it in SIMD."""
    for start in range(0, len(numbers), _CACHED_NUMBERS):
        piece = numbers[start : start + _CACHED_NUMBERS]
        exponents = np.empty_like(piece)
        _digamma_series(piece, exponents)
        piece *= np.exp(exponents, out=exponents)
    return numbers


@kernel
def _digamma_series(numbers: np.ndarray, exponents: np.ndarray) -> None:
    """Four steps of the recurrence, then the asymptotic series: within a millionth."""
    for at in range(len(numbers)):
        x = numbers[at]
        low, high, y = x * (x + 3), (x + 1) * (x + 2), 1 / (x + 3.5)
        exponents[at] = -(2 * x + 3) * (low + high) / (low * high)
        numbers[at] = x + 3.5 + y * (1 / 24 - y * y * (37 / 5760))
