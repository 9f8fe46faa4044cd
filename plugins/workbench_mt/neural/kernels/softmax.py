"""Softmax over the vocabulary, with all that follows it done while the row is in the cache.

Shapes: B sentences, K beams each, V vocabulary.
"""

import numpy as np
from numba import njit

from workbench_mt.kernel import helper
from workbench_mt.lanes import (
    LANES,
    any_below,
    counting_from,
    exp,
    if_below,
    largest,
    load,
    maximum,
    spread,
    store,
    total,
)


@helper
def _exponentiate(out: np.ndarray, logits: np.ndarray, at: int) -> tuple[np.float32, np.float32]:
    """Write a row's unnormalised probabilities. Returns their sum, and logsumexp of the logits."""
    whole = len(out) - len(out) % LANES
    rest, tops = len(out) - whole, spread(-np.inf)
    if rest:
        tops = if_below(counting_from(0), rest, load(logits, at + whole, rest), tops)
    last = tops
    for v in range(0, whole, LANES):
        tops = maximum(tops, load(logits, at + v, LANES))
    top = largest(tops)
    masses = exp(last - top)
    if rest:
        store(out, whole, rest, masses)
    for v in range(0, whole, LANES):
        shares = exp(load(logits, at + v, LANES) - top)
        store(out, v, LANES, shares)
        masses += shares
    return total(masses), top + np.log(total(masses))


@njit(cache=True, nogil=True, error_model="numpy")
def logits_to_errors(
    start: int,
    stop: int,
    logits: np.ndarray,
    labels: np.ndarray,
    confidence: float,
    losses: np.ndarray,
) -> None:
    """Write each row's loss, and replace its logits by the loss's gradient."""
    size = logits.shape[1]
    shares = np.empty(size, np.float32)
    for i in range(start, stop):
        mass, normaliser = _exponentiate(shares, logits, i * size)
        losses[i] = normaliser - confidence * total(load(logits, i * size + labels[i], 1))
        shares[labels[i]] -= confidence * mass
        for v in range(0, size, LANES):
            store(logits, i * size + v, size - v, load(shares, v, size - v) * (1 / mass))


@helper
def _offer(best: np.ndarray, places: np.ndarray, score: np.float32, place: int) -> None:
    """Put a score among the best, which are in falling order, if it beats the last of them."""
    rank = len(best) - 1
    if score > best[rank]:
        while rank and best[rank - 1] < score:
            best[rank], places[rank] = best[rank - 1], places[rank - 1]
            rank -= 1
        best[rank], places[rank] = score, place


@njit(cache=True, nogil=True, error_model="numpy")
def best_continuations(
    start: int,
    stop: int,
    logits: np.ndarray,
    totals: np.ndarray,
    barred: np.ndarray,
    kinds: np.ndarray,
    best: np.ndarray,
    places: np.ndarray,
) -> None:
    """The best of `totals[b, k] + log_softmax(logits[b, k])[v] + barred[kinds[b], v]` for each b.

    Writes them, and their flat (k, v), into rows that hold -inf. V is a multiple of the lanes.
    """
    _, beams, size = logits.shape
    shares, scores = np.empty(size, np.float32), np.empty(LANES, np.float32)
    for b in range(start, stop):
        found, where = best[b], places[b]
        for k in range(beams):
            if totals[b, k] <= found[-1]:  # going on can only lower it
                continue
            at = (b * beams + k) * size
            normaliser = _exponentiate(shares, logits, at)[1]
            for v in range(0, size, LANES):
                lanes = load(logits, at + v, LANES) - normaliser + totals[b, k]
                if any_below(found[-1], lanes):
                    store(scores, 0, LANES, lanes + load(barred, kinds[b] * size + v, LANES))
                    for lane in range(LANES):
                        _offer(found, where, scores[lane], k * size + v + lane)
