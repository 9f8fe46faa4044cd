"""One set of links from the two directions' best links (Koehn, Och and Marcu, 2003)."""

import numpy as np

from workbench_mt.corpus.ragged import Ragged
from workbench_mt.kernel import kernel
from workbench_mt.lexicon.pairs import Pairs

_FORWARD_ONLY, _REVERSE_ONLY, _LINKED = 1, 2, 3


def grow_diag_final_and(pairs: Pairs, forward: np.ndarray, reverse: np.ndarray) -> Ragged:
    """Join the source position of each target token with the target position of each source token.

    Null is -1. Candidates are visited in the order of fast_align's `atools`.
    """
    size = pairs.lengths.max() + 2
    source, target = (side.offsets for side in pairs.sides)

    def write(lines: np.ndarray, links: np.ndarray, counts: np.ndarray) -> int:
        votes, has_link = np.zeros((size, size), np.uint8), np.zeros((2, size), np.bool_)
        scratch = votes, has_link, np.empty((2 * size, 2), np.int64)
        return _symmetrize(lines, source, target, forward, reverse, *scratch, links, counts)

    return pairs.links(write, most=1)


@kernel
def _symmetrize(
    lines: np.ndarray,
    source_offsets: np.ndarray,
    target_offsets: np.ndarray,
    forward: np.ndarray,
    reverse: np.ndarray,
    votes: np.ndarray,
    has_link: np.ndarray,
    voted: np.ndarray,
    links: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Positions count from 1 here, so `votes` has a blank border and null falls on it."""
    stored = 0
    for line, pair in enumerate(lines):
        if pair < 0:
            continue
        rows = source_offsets[pair + 1] - source_offsets[pair]
        columns = target_offsets[pair + 1] - target_offsets[pair]
        for j in range(1, columns + 1):
            i = forward[target_offsets[pair] + j - 1] + 1
            votes[i, j], has_link[1, j] = _FORWARD_ONLY * (i > 0), False
        size = 0
        for i in range(1, rows + 1):
            j = reverse[source_offsets[pair] + i - 1] + 1
            votes[i, j] |= _REVERSE_ONLY * (j > 0)
            has_link[0, i] = votes[i, j] == _LINKED
            has_link[1, j] |= has_link[0, i]
            for j in range(1, columns + 1):
                voted[size, 0], voted[size, 1] = i, j
                size += votes[i, np.uint64(j)] != 0

        has_grown = True
        while has_grown:
            has_grown = False
            for candidate in range(size):
                i, j = voted[candidate, 0], voted[candidate, 1]
                if has_link[0, i] and has_link[1, j]:
                    continue
                is_near = False
                for near_i in range(3):
                    for near_j in range(3):
                        is_near |= votes[i + near_i - 1, j + near_j - 1] == _LINKED
                if is_near:
                    votes[i, j] = _LINKED
                    has_link[0, i] = has_link[1, j] = has_grown = True

        for vote in (_FORWARD_ONLY, _REVERSE_ONLY):
            for candidate in range(size):
                i, j = voted[candidate, 0], voted[candidate, 1]
                if votes[i, j] == vote and not has_link[0, i] and not has_link[1, j]:
                    votes[i, j] = _LINKED
                    has_link[0, i] = has_link[1, j] = True

        for candidate in range(size):
            i, j = voted[candidate, 0], voted[candidate, 1]
            if votes[i, j] == _LINKED:
                links[stored, 0], links[stored, 1] = i - 1, j - 1
                stored += 1
                counts[line] += 1
            votes[i, j] = 0
    return stored
