"""Minimum error rate training (Och, 2003): coordinate ascent on BLEU with an exact line search.

H hypotheses, D features, K directions.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from workbench_mt.evaluate.statistics import Ints, bleu_of

Floats = NDArray[np.float64]

_MIN_GAIN = 1e-3
"""In BLEU points. A search ends when no direction gains this much."""
_MIN_WIDTH = 1e-6
"""Narrower intervals of a line would not survive rounding the weights."""


def choose(scores: Floats, offsets: Ints) -> Ints:
    """The best hypothesis of each sentence; the first, on a tie."""
    best = np.repeat(np.maximum.reduceat(scores, offsets[:-1]), np.diff(offsets))
    places = np.flatnonzero(scores == best)
    return places[np.searchsorted(places, offsets[:-1])]


class Search:
    """Line searches along fixed directions, for which the hypotheses are sorted once."""

    def __init__(self, features: Floats, offsets: Ints, statistics: Ints, directions: Floats):
        self._features, self._offsets, self._statistics = features, offsets, statistics
        self._directions = directions  # (K, D)
        self._slopes = np.array([weigh(features, direction) for direction in directions])  # (K, H)
        sentences = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        self._by_slope = np.array([np.lexsort((slopes, sentences)) for slopes in self._slopes])

    def climb(self, weights: Floats, sentences: Ints) -> tuple[float, Floats]:
        """The BLEU on `sentences` of the local optimum reached from `weights`, and that optimum."""
        scores = weigh(self._features, weights)
        bleu = float(bleu_of(self._statistics[choose(scores, self._offsets)[sentences]].sum(0)))
        k = unchanged = 0
        while unchanged < len(self._directions):
            reached, step = self.line(scores, k, sentences)
            if reached > bleu + _MIN_GAIN:
                bleu, unchanged = reached, 0
                weights = weights + step * self._directions[k]
                size = np.linalg.norm(weights) or 1.0
                weights, scores = weights / size, (scores + step * self._slopes[k]) / size
            k, unchanged = (k + 1) % len(self._directions), unchanged + 1
        return bleu, weights

    def line(self, scores: Floats, k: int, sentences: Ints) -> tuple[float, float]:
        """The best BLEU along direction `k`, and the step to the middle of its interval."""
        starts, winners = np.empty(len(scores)), np.empty(len(scores), np.int64)
        size = _envelopes(
            scores, self._slopes[k], self._by_slope[k], self._offsets, sentences, starts, winners
        )
        starts, winners = starts[:size], winners[:size]
        is_first = starts == -np.inf
        changes = np.flatnonzero(~is_first)
        changes = changes[np.argsort(starts[changes])]
        rows = self._statistics
        sums = np.vstack(
            [
                rows[winners[is_first]].sum(0),
                rows.take(winners[changes], 0) - rows.take(winners[changes - 1], 0),
            ]
        ).cumsum(0)
        edges = starts[changes] if len(changes) else np.zeros(1)
        edges = np.concatenate([edges[:1] - 1, edges, edges[-1:] + 1])[: len(sums) + 1]
        bleu = np.where(np.diff(edges) > _MIN_WIDTH, bleu_of(sums), -1)
        steps = (edges[:-1] + edges[1:]) / 2
        best = np.flatnonzero(bleu == bleu.max())
        nearest = best[np.abs(steps[best]).argmin()]
        return float(bleu[nearest]), float(steps[nearest])


def weigh(features: Floats, weights: Floats) -> Floats:
    """(D, H) by (D,) -> (H,). Not BLAS, whose rounding could tell equal hypotheses apart."""
    scores = np.zeros(features.shape[1])
    for column, weight in zip(features, weights, strict=True):
        if weight:
            scores += weight * column
    return scores


@njit(cache=True, nogil=True)
def _envelopes(
    scores: Floats,
    slopes: Floats,
    by_slope: Ints,
    offsets: Ints,
    sentences: Ints,
    starts: Floats,
    winners: Ints,
) -> int:
    """The upper envelope of each sentence's lines `score + step * slope`, one after another.

    `winners[i]` is the best from the step `starts[i]` on; each sentence's first starts at -inf.
    """
    size = 0
    for sentence in sentences:
        first = size
        for at in range(offsets[sentence], offsets[sentence + 1]):
            line, start = by_slope[at], -np.inf
            while size > first:
                top = winners[size - 1]
                if slopes[line] > slopes[top]:
                    start = (scores[top] - scores[line]) / (slopes[line] - slopes[top])
                else:
                    start = -np.inf if scores[line] > scores[top] else np.inf
                if start > starts[size - 1]:
                    break
                size -= 1
            if start < np.inf:
                starts[size], winners[size] = start, line
                size += 1
    return size
