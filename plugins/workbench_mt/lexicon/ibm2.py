"""fast_align's model (Dyer, Chahuneau and Smith, 2013), as run with `-d -o -v` both ways.

IBM Model 2 with a prior that favours the diagonal, exp(-tension * |i/I - j/J|), and variational
Bayes for the translation table. The tension is tuned with fast_align's two departures from its
paper, marked below, because the aim is its links.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numba import njit

from workbench_mt.corpus.ragged import Ragged
from workbench_mt.lexicon.grid import FORWARD, REVERSE, Batch, Grid
from workbench_mt.lexicon.symmetrize import grow_diag_final_and

_UPDATES = 4  # The fifth iteration only writes links.
_NULL_PROBABILITY = 0.08
_DIRICHLET = 0.01
_FIRST_TENSION = 4.0


def align(grid: Grid, progress: Callable[[float], None]) -> Ragged:
    """Train, and return the grow-diag-final-and links of each line."""
    table, tensions = np.ones(grid.words.shape), np.full(2, _FIRST_TENSION)
    for update in range(_UPDATES):
        counts, features = grid.expect(partial(infer, table=table, tensions=tensions))
        if update:
            tensions[FORWARD] = _tune(tensions[FORWARD], features[FORWARD], grid.lengths)
            tensions[REVERSE] = _tune(tensions[REVERSE], features[REVERSE], grid.lengths[:, ::-1])
        _variational_bayes(grid.words, counts, grid.totals(counts, _DIRICHLET), table)
        progress((update + 1) / (_UPDATES + 1))
    return grid.links(
        lambda batch: grow_diag_final_and(batch.lengths, infer(batch, table, tensions)[0])
    )


def infer(batch: Batch, table: np.ndarray, tensions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's posteriors, and by direction their expected distance from the diagonal."""
    posteriors, features = np.zeros((len(batch.cells), 2)), np.zeros(2)
    priors, distances = np.zeros((2, (batch.lengths + 1).prod(axis=1).max(), 2))
    _posteriors(*batch, table, tensions, priors, distances, posteriors, features)
    return posteriors, features


@njit(cache=True, nogil=True, error_model="numpy")
def _posteriors(
    cells: np.ndarray,
    lengths: np.ndarray,
    table: np.ndarray,
    tensions: np.ndarray,
    priors: np.ndarray,
    distances: np.ndarray,
    posteriors: np.ndarray,
    features: np.ndarray,
) -> None:
    start = 0
    for pair in range(len(lengths)):
        rows, columns = lengths[pair, 0], lengths[pair, 1]
        is_new = pair == 0 or rows != lengths[pair - 1, 0] or columns != lengths[pair - 1, 1]
        for direction in range(2):
            # Word m of the generated side chooses among positions n = 0 (null) to `given`.
            given, generated = lengths[pair, direction], lengths[pair, 1 - direction]
            n_step, m_step = (columns + 1, 1) if direction == FORWARD else (1, columns + 1)
            feature = 0.0
            for m in range(1, generated + 1):
                if is_new:
                    total = 0.0
                    for n in range(1, given + 1):
                        at = m * m_step + n * n_step
                        weight = np.exp(-tensions[direction] * abs(n / given - m / generated))
                        priors[at, direction] = weight
                        total += weight
                        # fast_align's first departure: here it counts m from 0.
                        distances[at, direction] = abs(n / given - (m - 1) / generated)
                    for n in range(1, given + 1):
                        priors[m * m_step + n * n_step, direction] *= (
                            1 - _NULL_PROBABILITY
                        ) / total
                    priors[m * m_step, direction] = _NULL_PROBABILITY
                    distances[m * m_step, direction] = 0.0
                total, distance = 1e-300, 0.0
                for n in range(given + 1):
                    local = np.uint64(m * m_step + n * n_step)
                    cell = np.uint64(start) + local
                    weight = table[np.uint32(cells[cell]), direction] * priors[local, direction]
                    posteriors[cell, direction] = weight
                    total += weight
                    distance += weight * distances[local, direction]
                scale = 1 / total
                feature -= distance * scale
                for n in range(given + 1):
                    posteriors[np.uint64(start + m * m_step + n * n_step), direction] *= scale
            features[direction] += feature
        start += (rows + 1) * (columns + 1)


def _tune(tension: float, observed: float, lengths: np.ndarray) -> float:
    """Eight gradient steps towards the observed feature. `lengths` has given, then generated."""
    base = lengths.max() + 1
    shapes, repeats = np.unique(lengths[:, 0] * base + lengths[:, 1], return_counts=True)
    sizes = shapes % base
    given, generated, weights = (np.repeat(x, sizes) for x in (shapes // base, sizes, repeats))
    position = np.arange(len(given)) - np.repeat(np.cumsum(sizes) - sizes, sizes) + 1
    for _ in range(8):
        above, below = (_partition(position, generated, given, tension + h) for h in (1e-4, -1e-4))
        # fast_align's second departure: the divisor has the two lengths swapped.
        expected = (above - below) / 2e-4 / _partition(position, given, generated, tension)
        tension += 20 * (observed - (expected * weights).sum()) / weights.sum()
        tension = min(max(tension, 0.1), 14.0)
    return tension


def _partition(
    m: np.ndarray, generated: np.ndarray, given: np.ndarray, tension: float
) -> np.ndarray:
    """The prior's sum over given positions: a geometric series on each side of the diagonal."""
    step, diagonal = tension / given, m * given / generated
    before = np.floor(diagonal)
    after = np.where(before > given, np.inf, given - before)
    series = np.exp(step * (before - diagonal)) * np.expm1(-step * before)
    series += np.exp(step * (diagonal - before - 1)) * np.expm1(-step * after)
    return series / np.expm1(-step)


@njit(cache=True, nogil=True, error_model="numpy")
def _variational_bayes(
    words: np.ndarray, counts: np.ndarray, totals: np.ndarray, table: np.ndarray
) -> None:
    for word in range(len(totals)):
        for direction in range(2):
            totals[word, direction] = 1 / _exp_digamma(max(totals[word, direction], _DIRICHLET))
    for pair in range(len(words)):
        for direction in range(2):
            weight = _exp_digamma(counts[pair, direction] + _DIRICHLET)
            table[pair, direction] = weight * totals[words[pair, direction], direction]


@njit(cache=True, nogil=True, error_model="numpy")
def _exp_digamma(x: float) -> float:
    """Four steps of the recurrence, then the asymptotic series: within a millionth."""
    low, high = x * (x + 3), (x + 1) * (x + 2)
    shift = (2 * x + 3) * (low + high) / (low * high)
    y = 1 / (x + 3.5)
    return (x + 3.5 + y * (1 / 24 - y * y * 37 / 5760)) * np.exp(-shift)
