"""One set of links from the two directions' best links (Koehn, Och and Marcu, 2003)."""

import numpy as np
from numba import njit

from workbench_mt.lexicon.grid import FORWARD, REVERSE


def grow_diag_final_and(lengths: np.ndarray, posteriors: np.ndarray) -> np.ndarray:
    """Which cells are linked. Candidates are visited in the order of fast_align's `atools`."""
    is_linked = np.zeros(len(posteriors), np.bool_)
    votes = np.zeros(len(posteriors), np.uint8)
    has_link = np.zeros((2, lengths.max() + 1), np.bool_)
    candidates = np.zeros((2 * lengths.max(), 2), np.int64)
    _symmetrize(lengths, posteriors, votes, has_link, candidates, is_linked)
    return is_linked


@njit(cache=True, nogil=True)
def _symmetrize(
    lengths: np.ndarray,
    posteriors: np.ndarray,
    votes: np.ndarray,
    has_link: np.ndarray,
    candidates: np.ndarray,
    is_linked: np.ndarray,
) -> None:
    start = 0
    for pair in range(len(lengths)):
        rows, columns = lengths[pair, 0], lengths[pair, 1]
        width = columns + 1
        for direction in range(2):
            n_step, m_step = (width, 1) if direction == FORWARD else (1, width)
            for m in range(1, lengths[pair, 1 - direction] + 1):
                best = null = start + m * m_step
                for n in range(1, lengths[pair, direction] + 1):
                    if posteriors[null + n * n_step, direction] > posteriors[best, direction]:
                        best = null + n * n_step
                votes[best] |= 1 << direction
                has_link[1 - direction, m] = False

        waiting = 0
        for i in range(1, rows + 1):
            for j in range(1, width):
                if votes[start + i * width + j] == (1 << FORWARD) | (1 << REVERSE):
                    is_linked[start + i * width + j] = has_link[0, i] = has_link[1, j] = True
                elif votes[start + i * width + j]:
                    candidates[waiting, 0], candidates[waiting, 1] = i, j
                    waiting += 1

        has_grown = True
        while has_grown:
            has_grown = False
            for candidate in range(waiting):
                i, j = candidates[candidate, 0], candidates[candidate, 1]
                if has_link[0, i] and has_link[1, j]:
                    continue
                is_near = False
                for near_i in range(i - 1, min(i + 1, rows) + 1):
                    for near_j in range(j - 1, min(j + 1, columns) + 1):
                        is_near |= is_linked[start + near_i * width + near_j]
                if is_near:
                    is_linked[start + i * width + j] = has_link[0, i] = has_link[1, j] = True
                    has_grown = True

        for direction in range(2):
            for candidate in range(waiting):
                i, j = candidates[candidate, 0], candidates[candidate, 1]
                is_voted = votes[start + i * width + j] == 1 << direction
                if is_voted and not has_link[0, i] and not has_link[1, j]:
                    is_linked[start + i * width + j] = has_link[0, i] = has_link[1, j] = True
        start += (rows + 1) * width
