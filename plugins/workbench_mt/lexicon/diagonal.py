"""fast_align's prior, which favours the diagonal: exp(-tension * |n/N - m/M|).

Word m of M generated words chooses among N given words and null. The tension is tuned with
fast_align's two departures from its paper, marked below, because the aim is its links.
"""

import numpy as np

from workbench_mt.kernel import kernel
from workbench_mt.lexicon.pairs import require_room

NULL_PROBABILITY = 0.08

_FIRST_TENSION = 4.0


class Diagonal:
    """The prior of every sentence pair, stored once for each shape."""

    def __init__(self, given: np.ndarray, generated: np.ndarray) -> None:
        """Takes the lengths of the pairs. Those of one shape must be next to each other."""
        is_new = np.append(True, (np.diff(given) != 0) | (np.diff(generated) != 0))
        firsts = np.flatnonzero(is_new)
        self._given, self._generated = given[firsts], generated[firsts]
        self._repeats = np.diff(firsts, append=len(given))
        sizes = (self._given + 1) * self._generated
        require_room(sizes.sum(), 16, "split its long lines into sentences")
        self.starts = np.repeat(np.cumsum(sizes) - sizes, self._repeats)
        """Where each pair's M rows start. A row is its word's (m - 1) / M, and then N weights."""
        self.weights = np.empty(sizes.sum())
        self._tension = _FIRST_TENSION
        _fill(self._given, self._generated, self._tension, self.weights)

    def tune(self, observed: float) -> None:
        """Eight gradient steps towards the `observed` sum of negated distances."""
        sizes, tension = self._generated, self._tension
        given, generated, repeats = (
            np.repeat(column, sizes) for column in (self._given, sizes, self._repeats)
        )
        m = np.arange(len(given)) - np.repeat(np.cumsum(sizes) - sizes, sizes) + 1
        for _ in range(8):
            above, below = (_partition(m, generated, given, tension + h) for h in (1e-4, -1e-4))
            # fast_align's second departure: the divisor has the two lengths swapped.
            expected = (above - below) / 2e-4 / _partition(m, given, generated, tension)
            tension += 20 * (observed - (expected * repeats).sum()) / repeats.sum()
            tension = min(max(tension, 0.1), 14.0)
        self._tension = tension
        _fill(self._given, self._generated, tension, self.weights)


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


@kernel
def _fill(givens: np.ndarray, generateds: np.ndarray, tension: float, weights: np.ndarray) -> None:
    start = 0
    for shape in range(len(givens)):
        given, generated = givens[shape], generateds[shape]
        for m in range(1, generated + 1):
            # fast_align's first departure: in a link's distance, it counts m from 0.
            weights[start], total = (m - 1) / generated, 0.0
            for n in range(1, given + 1):
                weights[start + n] = np.exp(-tension * abs(n / given - m / generated))
                total += weights[start + n]
            for n in range(1, given + 1):
                weights[start + n] *= (1 - NULL_PROBABILITY) / total
            start += given + 1
