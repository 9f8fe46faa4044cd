"""Two HMM aligners (Vogel, Ney and Tillmann, 1996) trained to agree (Liang et al., 2006).

Both directions count a link by the product of their posteriors, so a link that only one of them
believes in fades. IBM Model 1, trained in the same way, gives the first translation table.

Within one direction, word m of M generated words links to position n of N given words. A word
linked to null leaves the position where it was. Position 0 is the sentence's start.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numba import njit

from workbench_mt.corpus.ragged import Ragged
from workbench_mt.lexicon import ibm2
from workbench_mt.lexicon.grid import FORWARD, REVERSE, Batch, Grid

_MODEL_1_UPDATES = 3
_HMM_UPDATES = 3
_THRESHOLD = 0.25
_NULL_PROBABILITY = 0.2
_SMOOTHING = 1.0
"""Added to each word's total count, so that a rare word does not collect links."""
_REACH = 7
"""Jumps of this length or more share one probability in each direction."""
_JUMPS = 2 * _REACH + 1


def align(grid: Grid, progress: Callable[[float], None]) -> Ragged:
    """Train, and return the links of each line whose two posteriors have a high product."""
    table, updates = np.ones(grid.words.shape), _MODEL_1_UPDATES + _HMM_UPDATES
    jumps = np.ones((2, _JUMPS))
    for update in range(updates):
        if update < _MODEL_1_UPDATES:
            counts, _ = grid.expect(partial(_infer_model_1, table=table))
        else:
            counts, jumps = grid.expect(partial(_infer, table=table, jumps=jumps))
            jumps += 1
        _normalize(grid.words, counts, grid.totals(counts, 0.0), table)
        progress((update + 1) / (updates + 1))

    def choose(batch: Batch) -> np.ndarray:
        return _infer(batch, table, jumps)[0].min(axis=1) > _THRESHOLD

    return grid.links(choose)


def _infer_model_1(batch: Batch, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    posteriors, unused = ibm2.infer(batch, table, np.zeros(2))
    _agree(batch.lengths, posteriors)
    return posteriors, unused


def _infer(batch: Batch, table: np.ndarray, jumps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's agreed posteriors, and by direction the expected count of each jump."""
    posteriors, jump_counts = np.zeros((len(batch.cells), 2)), np.zeros((2, _JUMPS))
    size = batch.lengths.max() + 2
    work = np.zeros((6, size, size))
    for direction in (FORWARD, REVERSE):
        _forward_backward(
            *batch, table, jumps[direction], direction, work, posteriors, jump_counts[direction]
        )
    _agree(batch.lengths, posteriors)
    return posteriors, jump_counts


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _forward_backward(
    cells: np.ndarray,
    lengths: np.ndarray,
    table: np.ndarray,
    jumps: np.ndarray,
    direction: int,
    work: np.ndarray,
    posteriors: np.ndarray,
    jump_counts: np.ndarray,
) -> None:
    moves, used = work[0], work[1]  # (N + 1, N + 2): from a position to another, or to the end
    emit, linked, reached = work[2], work[3], work[4]  # (M + 1, N + 1)
    after, onward = work[5, 0], work[5, 1]  # (N + 1)
    start = 0
    for pair in range(len(lengths)):
        given, generated = lengths[pair, direction], lengths[pair, 1 - direction]
        width = lengths[pair, 1] + 1
        n_step, m_step = (width, 1) if direction == FORWARD else (1, width)
        states = given + 1
        if pair == 0 or given != lengths[pair - 1, direction]:
            for k in range(states):
                total = 0.0
                for n in range(1, states + 1):
                    weight = jumps[min(max(n - k, -_REACH), _REACH) + _REACH]
                    if n - k >= _REACH:
                        weight /= states - k - _REACH + 1
                    elif k - n >= _REACH:
                        weight /= k - _REACH
                    moves[k, n], used[k, n] = weight, 0.0
                    total += weight
                for n in range(1, states + 1):
                    moves[k, n] /= total
                moves[k, 0] = 0.0

        # Forward. `linked` ends in a link to n; `reached` is at n, by a link or by staying.
        for n in range(states):
            reached[0, n] = n == 0
        for m in range(1, generated + 1):
            for n in range(states):
                emit[m, n] = table[np.uint32(cells[start + m * m_step + n * n_step]), direction]
                linked[m, n] = 0.0
            emit[m, 0] *= _NULL_PROBABILITY / (1 - _NULL_PROBABILITY)
            for k in range(states):
                weight = reached[m - 1, k]
                for n in range(states):
                    linked[m, n] += weight * moves[k, n]
            total = emit[m, 0]
            for n in range(states):
                total += linked[m, n] * emit[m, n]
            scale = 1 / total
            for n in range(states):
                emit[m, n] *= scale
                linked[m, n] *= emit[m, n]
                reached[m, n] = linked[m, n] + reached[m - 1, n] * emit[m, 0]

        # Backward. `after` is the probability of the remaining words, given the position.
        total = 0.0
        for k in range(states):
            total += reached[generated, k] * moves[k, states]
        for k in range(states):
            after[k] = moves[k, states] / total
            used[k, states] += reached[generated, k] / total
        for m in range(generated, 0, -1):
            total = 0.0
            for n in range(states):
                posterior = linked[m, n] * after[n]
                posteriors[start + m * m_step + n * n_step, direction] = posterior
                total += posterior
                onward[n] = emit[m, n] * after[n]
            posteriors[start + m * m_step, direction] = max(1 - total, 0.0)
            for k in range(states):
                total, weight = 0.0, reached[m - 1, k]
                for n in range(states):
                    total += moves[k, n] * onward[n]
                    used[k, n] += weight * onward[n]
                after[k] = total + emit[m, 0] * after[k]

        if pair + 1 == len(lengths) or given != lengths[pair + 1, direction]:
            for k in range(states):
                for n in range(1, states + 1):
                    jump = min(max(n - k, -_REACH), _REACH) + _REACH
                    jump_counts[jump] += used[k, n] * moves[k, n]
        start += (lengths[pair, 0] + 1) * width


@njit(cache=True, nogil=True)
def _agree(lengths: np.ndarray, posteriors: np.ndarray) -> None:
    """Replace both posteriors of each link by their product. Links to null keep their own."""
    start = 0
    for pair in range(len(lengths)):
        width = lengths[pair, 1] + 1
        for _ in range(lengths[pair, 0]):
            start += width
            for cell in range(start + 1, start + width):
                product = posteriors[cell, FORWARD] * posteriors[cell, REVERSE]
                posteriors[cell, FORWARD] = posteriors[cell, REVERSE] = product
        start += width


@njit(cache=True, nogil=True, error_model="numpy")
def _normalize(
    words: np.ndarray, counts: np.ndarray, totals: np.ndarray, table: np.ndarray
) -> None:
    for pair in range(len(words)):
        for direction in range(2):
            total = totals[words[pair, direction], direction]
            table[pair, direction] = (counts[pair, direction] + 1e-12) / (total + _SMOOTHING)
