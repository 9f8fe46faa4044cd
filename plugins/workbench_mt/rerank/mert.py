"""Minimum error rate training (Och, 2003): coordinate ascent on BLEU with an exact line search.

A climb is one kernel, so that several run at once in threads. H hypotheses, D features,
K directions.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit, uint64
from numba.extending import register_jitable
from numpy.typing import NDArray

from workbench_mt.evaluate.statistics import ORDER, Ints

Floats = NDArray[np.float64]

_MIN_GAIN = 0.01
"""In BLEU points. A climb ends when no direction gains this much."""
_MIN_WIDTH = 1e-6
"""Narrower intervals of a line would not survive rounding the weights."""


class Search(NamedTuple):
    """Line searches along fixed directions, for which each list is sorted once."""

    features: Floats  # (D, H)
    offsets: Ints
    statistics: NDArray[np.int32]
    directions: Floats  # (K, D)
    slopes: Floats  # (K, H)
    by_slope: NDArray[np.uint32]  # (K, H)

    @classmethod
    def along(cls, features: Floats, offsets: Ints, rows: Ints, directions: Floats) -> "Search":
        shape = len(directions), features.shape[1]
        arrays = np.empty(shape), np.empty(shape, np.uint32)
        search = cls(features, offsets, rows.astype(np.int32), directions, *arrays)
        _sort_slopes(search)
        return search


@njit(cache=True, nogil=True)
def weigh(features: Floats, weights: Floats) -> Floats:
    """(D, H) by (D,) -> (H,). Not BLAS, whose rounding could tell equal hypotheses apart."""
    scores = np.zeros(features.shape[1])
    for d in range(len(weights)):
        if weights[d]:
            for at in range(len(scores)):
                scores[at] += weights[d] * features[d, at]
    return scores


@njit(cache=True, nogil=True)
def choose(scores: Floats, offsets: Ints) -> Ints:
    """The best hypothesis of each sentence; the first, on a tie."""
    chosen = offsets[:-1].copy()
    for sentence in range(len(chosen)):
        for at in range(offsets[sentence], offsets[sentence + 1]):
            if scores[at] > scores[chosen[sentence]]:
                chosen[sentence] = at
    return chosen


@njit(cache=True, nogil=True)
def _sort_slopes(search: Search) -> None:
    for k in range(len(search.directions)):
        slopes = weigh(search.features, search.directions[k])
        for sentence in range(len(search.offsets) - 1):
            first, end = search.offsets[sentence], search.offsets[sentence + 1]
            for rank, at in enumerate(np.argsort(slopes[first:end], kind="mergesort")):
                search.by_slope[k, first + rank] = first + at
        for at in range(len(slopes)):
            search.slopes[k, at] = slopes[at]


@register_jitable(_nrt=False, error_model="numpy")
def merit(sums: Ints) -> float:
    """(BLEU / 100) to the power of `ORDER`, which ranks as BLEU does and is quicker to reckon."""
    matches = totals = share = 1.0
    for n in range(ORDER):
        share *= 1.0 if sums[2 + n] else 0.5
        matches *= sums[2 + n] or share
        totals *= sums[2 + ORDER + n]
    if not (sums[2] and totals):
        return 0.0
    is_short = sums[0] < sums[1]
    return matches / totals * (math.exp(ORDER * (1 - sums[1] / sums[0])) if is_short else 1.0)


@register_jitable(_nrt=False)
def swap(sums: Ints, statistics: Any, old: int, new: int) -> None:
    """Replace one hypothesis with another in summed statistics."""
    for column in range(2 + 2 * ORDER):
        sums[column] += statistics[uint64(new), column] - statistics[uint64(old), column]


@njit(cache=True, nogil=True)
def climb(search: Search, start: Floats, sentences: Ints, to_beat: float) -> tuple[float, Floats]:
    """The BLEU on `sentences` of the local optimum reached from `start`, and that optimum.

    It gives up when another round as good as its last would still leave it short of `to_beat`.
    """
    weights, scores = start.copy(), weigh(search.features, start)
    sums, chosen = np.zeros(2 + 2 * ORDER, np.int64), choose(scores, search.offsets)
    for sentence in sentences:
        for column in range(len(sums)):
            sums[column] += search.statistics[chosen[sentence], column]
    bleu = before = 100 * merit(sums) ** (1 / ORDER)
    k = unchanged = 0
    while unchanged < len(search.directions):
        reached, step = line(search, scores, k, sentences)
        if reached > bleu + _MIN_GAIN:
            bleu, unchanged = reached, 0
            weights += step * search.directions[k]
            scale = 1 / (math.sqrt((weights * weights).sum()) or 1.0)
            weights *= scale
            slopes = search.slopes[k]
            for at in range(len(scores)):
                scores[at] = (scores[at] + step * slopes[at]) * scale
        k, unchanged = (k + 1) % len(search.directions), unchanged + 1
        if not k:
            if 2 * bleu - before < to_beat:
                break
            before = bleu
    return bleu, weights


@njit(cache=True, nogil=True)
def line(search: Search, scores: Floats, k: int, sentences: Ints) -> tuple[float, float]:
    """The best BLEU along direction `k`, and the step to the middle of its interval."""
    starts, winners = np.empty(len(scores)), np.empty(len(scores), np.uint32)
    slopes, by_slope, statistics = search.slopes[k], search.by_slope[k], search.statistics
    size = _envelopes(scores, slopes, by_slope, search.offsets, sentences, starts, winners)
    sums = np.zeros(2 + 2 * ORDER, np.int64)
    changes = _ascending(starts[:size])
    for at in changes[: len(sentences)]:  # each sentence's first, from -inf
        for column in range(len(sums)):
            sums[column] += statistics[winners[at], column]

    best, best_step = -1.0, 0.0
    low = starts[changes[len(sentences)]] - 1 if size > len(sentences) else -0.5
    for rank in range(len(sentences), size + 1):
        high = starts[changes[rank]] if rank < size else low + 1
        if high - low > _MIN_WIDTH:
            value, step = merit(sums), (low + high) / 2
            if value > best or (value == best and abs(step) < abs(best_step)):
                best, best_step = value, step
        if rank < size:
            swap(sums, statistics, winners[changes[rank] - 1], winners[changes[rank]])
        low = high
    return 100 * max(best, 0.0) ** (1 / ORDER), best_step


@register_jitable
def _ascending(values: Floats) -> NDArray[np.uint32]:
    """As `argsort`: a radix sort on the leading 24 bits, which an insertion sort completes."""
    order, spare = np.arange(len(values), dtype=np.uint32), np.empty(len(values), np.uint32)
    bits, keys = values.view(np.int64), np.empty(len(values), np.uint32)
    for at in range(len(values)):
        keys[at] = ((bits[at] ^ bits[at] >> 63 & ~(-1 << 63)) >> 40) + (1 << 23)
    for shift in (0, 8, 16):
        ends = np.zeros(257, np.uint32)
        for key in keys:
            ends[(key >> shift & 255) + 1] += 1
        for digit in range(256):
            ends[digit + 1] += ends[digit]
        for entry in order:
            digit = keys[entry] >> shift & 255
            spare[ends[digit]] = entry
            ends[digit] += 1
        order, spare = spare, order
    for at in range(1, len(order)):
        entry, to = order[at], at
        while to and values[order[to - 1]] > values[entry]:
            order[to] = order[to - 1]
            to -= 1
        order[to] = entry
    return order


@register_jitable(error_model="numpy")
def _envelopes(
    scores: Floats,
    slopes: Floats,
    by_slope: NDArray[np.uint32],
    offsets: Ints,
    sentences: Ints,
    starts: Floats,
    winners: NDArray[np.uint32],
) -> int:
    """The upper envelope of each sentence's lines `score + step * slope`, one after another.

    `winners[i]` is the best from the step `starts[i]` on; each sentence's first starts at -inf.
    """
    size, contenders = 0, np.empty(len(scores) + 1, np.uint32)
    for sentence in sentences:
        # A line can win only if it scores higher than all that are less steep, or all steeper.
        first, end = offsets[sentence], offsets[sentence + 1]
        left, right, peak, highest = 0, end - first, first, -np.inf
        for at in range(first, end):
            entry = by_slope[uint64(at)]
            if scores[entry] > highest:
                contenders[uint64(left)] = entry
                left, peak, highest = left + 1, at, scores[entry]
        highest = -np.inf
        for at in range(end - 1, peak, -1):
            entry = by_slope[uint64(at)]
            if scores[entry] >= highest:
                contenders[uint64(right)] = entry
                right, highest = right - 1, scores[entry]

        bottom, gap = size, right + 1 - left
        for at in range(end - first + 1 - gap):
            entry, start = contenders[uint64(at + gap * (at >= left))], -np.inf
            while size > bottom:
                top = winners[uint64(size - 1)]
                if slopes[entry] > slopes[top]:
                    start = (scores[top] - scores[entry]) / (slopes[entry] - slopes[top])
                else:
                    start = -np.inf if scores[entry] > scores[top] else np.inf
                if start > starts[uint64(size - 1)]:
                    break
                size -= 1
            if start < np.inf:
                starts[uint64(size)], winners[uint64(size)] = start, entry
                size += 1
    return size
