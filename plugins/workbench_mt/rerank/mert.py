"""Minimum error rate training (Och, 2003): coordinate ascent on BLEU with an exact line search.

A climb is one kernel, so that several run at once in threads. H hypotheses, D features,
K directions.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from workbench_mt.evaluate.statistics import ORDER, Ints
from workbench_mt.kernel import helper, kernel
from workbench_mt.prefetch import prefetch

Floats = NDArray[np.float64]
Places = NDArray[np.uint32]

_MIN_GAIN = 0.01
"""In BLEU points. A climb ends when no direction gains this much."""
_MIN_WIDTH = 1e-6
"""Narrower intervals of a line would not survive rounding the weights."""
_AHEAD = 8
"""How many changes ahead a hypothesis's statistics are fetched into the cache."""


class Search(NamedTuple):
    """Line searches along fixed directions, for which each list is sorted once."""

    features: Floats  # (D, H)
    offsets: Ints
    statistics: NDArray[np.int32]
    directions: Floats  # (K, D)
    slopes: Floats  # (K, H)
    by_slope: Places  # (K, H)

    @classmethod
    def along(cls, features: Floats, offsets: Ints, rows: Ints, directions: Floats) -> Search:
        slopes = np.array([weigh(features, direction) for direction in directions])
        by_slope, room = np.empty(slopes.shape, np.uint32), Room.for_lists(offsets)
        for values, order in zip(slopes, by_slope, strict=True):
            _sort_lists(values, offsets, order, room)
        return cls(features, offsets, rows.astype(np.int32), directions, slopes, by_slope)


class Room(NamedTuple):
    """The working arrays of one thread's line searches."""

    starts: Floats
    winners: Places
    """`winners[i]` is the best from the step `starts[i]` on. A sentence's first starts at -inf."""
    contenders: Places
    changes: Places
    spare: Places
    digits: Places
    sums: Ints

    @classmethod
    def for_lists(cls, offsets: Ints) -> Room:
        size = offsets[-1] + _AHEAD + 1
        winners, contenders, changes, spare = np.zeros((4, size), np.uint32)
        digits, sums = np.empty((3, 256), np.uint32), np.empty(2 + 2 * ORDER, np.int64)
        return cls(np.empty(size), winners, contenders, changes, spare, digits, sums)


def weigh(features: Floats, weights: Floats) -> Floats:
    """(D, H) by (D,) -> (H,). Not BLAS, whose rounding could tell equal hypotheses apart."""
    scores = np.zeros(features.shape[1])
    _add_weighted(features, weights, scores)
    return scores


@kernel
def _add_weighted(features: Floats, weights: Floats, scores: Floats) -> None:
    for d in range(len(weights)):
        weight = weights[d]
        if weight:
            for at in range(len(scores)):
                scores[at] += weight * features[d, at]


def choose(scores: Floats, offsets: Ints) -> Ints:
    """The best hypothesis of each sentence; the first, on a tie."""
    chosen = offsets[:-1].copy()
    _move_to_best(scores, offsets, chosen)
    return chosen


@kernel
def _move_to_best(scores: Floats, offsets: Ints, chosen: Ints) -> None:
    for sentence in range(len(chosen)):
        best = chosen[sentence]
        for at in range(offsets[sentence], offsets[sentence + 1]):
            if scores[at] > scores[best]:
                best = at
        chosen[sentence] = best


@kernel
def _sort_lists(values: Floats, offsets: Ints, order: Places, room: Room) -> None:
    for sentence in range(len(offsets) - 1):
        first, end = offsets[sentence], offsets[sentence + 1]
        _ascending(values, first, end, order, room)


@helper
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


@helper
def swap(sums: Ints, statistics: Any, old: int, new: int) -> None:
    """Replace one hypothesis with another in summed statistics."""
    for column in range(2 + 2 * ORDER):
        sums[column] += statistics[uint64(new), column] - statistics[uint64(old), column]


def climb(search: Search, start: Floats, sentences: Ints, to_beat: float) -> tuple[float, Floats]:
    """The BLEU on `sentences` of the local optimum reached from `start`, and that optimum.

    It gives up when another round as good as its last would still leave it short of `to_beat`.
    """
    weights, scores = start.copy(), weigh(search.features, start)
    sums = search.statistics[choose(scores, search.offsets)[sentences]].sum(0)
    room = Room.for_lists(search.offsets)
    return _climb(search, weights, scores, sums, sentences, to_beat, room), weights


@kernel
def _climb(
    search: Search,
    weights: Floats,
    scores: Floats,
    sums: Ints,
    sentences: Ints,
    to_beat: float,
    room: Room,
) -> float:
    bleu = before = 100 * merit(sums) ** (1 / ORDER)
    k = unchanged = int(np.int64(0))  # for a plain 0, numba would compile a second `line`
    while unchanged < len(search.directions):
        reached, step = line(search, scores, k, sentences, room)
        if reached > bleu + _MIN_GAIN:
            bleu, unchanged, squares = reached, 0, 0.0
            for d in range(len(weights)):
                weights[d] += step * search.directions[k, d]
                squares += weights[d] * weights[d]
            scale, slopes = 1 / (math.sqrt(squares) or 1.0), search.slopes[k]
            for d in range(len(weights)):
                weights[d] *= scale
            for at in range(len(scores)):
                scores[at] = (scores[at] + step * slopes[at]) * scale
        k, unchanged = (k + 1) % len(search.directions), unchanged + 1
        if not k:
            if 2 * bleu - before < to_beat:
                break
            before = bleu
    return bleu


@kernel
def line(
    search: Search, scores: Floats, k: int, sentences: Ints, room: Room
) -> tuple[float, float]:
    """The best BLEU along direction `k`, and the step to the middle of its interval."""
    starts, winners, changes, sums = room.starts, room.winners, room.changes, room.sums
    slopes, by_slope, statistics = search.slopes[k], search.by_slope[k], search.statistics
    size = _envelopes(scores, slopes, by_slope, search.offsets, sentences, room)
    _ascending(starts, np.int64(0), size, changes, room)
    for column in range(len(sums)):
        sums[column] = 0
    for at in changes[: len(sentences)]:  # each sentence's first, from -inf
        for column in range(len(sums)):
            sums[column] += statistics[winners[at], column]

    best, best_step = -1.0, 0.0
    low = starts[changes[len(sentences)]] - 1 if size > len(sentences) else -0.5
    for rank in range(len(sentences), size + 1):
        prefetch(statistics, winners[changes[rank + _AHEAD]] * len(sums))
        prefetch(statistics, winners[changes[rank + _AHEAD]] * len(sums) + len(sums) - 1)
        high = starts[changes[rank]] if rank < size else low + 1
        if high - low > _MIN_WIDTH:
            value, step = merit(sums), (low + high) / 2
            if value > best or (value == best and abs(step) < abs(best_step)):
                best, best_step = value, step
        if rank < size:
            swap(sums, statistics, winners[changes[rank] - 1], winners[changes[rank]])
        low = high
    return 100 * max(best, 0.0) ** (1 / ORDER), best_step


@helper
def _ascending(values: Floats, first: int, end: int, order: Places, room: Room) -> None:
    """A span's stable `argsort`: by radix on the leading 24 bits, and then by insertion."""
    keys, ends = room.contenders, room.digits
    for digit in range(256):
        ends[0, digit] = ends[1, digit] = ends[2, digit] = 0
    for at in range(first, end):
        bits = np.float64(values[at]).view(np.int64)
        keys[at], room.spare[at] = ((bits ^ bits >> 63 & ~(-1 << 63)) >> 40) + (1 << 23), at
        for byte in range(3):
            ends[byte, keys[at] >> 8 * byte & 255] += 1
    source, target = room.spare, order
    for byte in range(3):
        free = first
        for digit in range(256):
            ends[byte, digit], free = free, free + ends[byte, digit]
        for entry in source[first:end]:
            digit = keys[entry] >> 8 * byte & 255
            target[ends[byte, digit]] = entry
            ends[byte, digit] += 1
        source, target = target, source
    for at in range(first + 1, end):
        entry, to = order[at], at
        while to > first and values[order[to - 1]] > values[entry]:
            order[to] = order[to - 1]
            to -= 1
        order[to] = entry


@helper
def _envelopes(
    scores: Floats, slopes: Floats, by_slope: Places, offsets: Ints, sentences: Ints, room: Room
) -> int:
    """The upper envelope of each sentence's lines `score + step * slope`, one after another."""
    size, starts, winners, contenders = 0, room.starts, room.winners, room.contenders
    for sentence in sentences:
        # A line can win only if it scores higher than all that are less steep, or all steeper.
        first, end = offsets[sentence], offsets[sentence + 1]
        for at in range(end, 2 * end - first, 8):
            prefetch(scores, at)
            prefetch(slopes, at)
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
