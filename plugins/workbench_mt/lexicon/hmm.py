"""Two HMM aligners (Vogel, Ney and Tillmann, 1996) trained to agree (Liang et al., 2006).

Both directions count a link by the product of their posteriors, so a link that only one of them
believes in fades. The first rounds have a mild preference for the diagonal in place of jumps.

Within one direction, word m of M generated words links to position n of N given words. A word
linked to null leaves the position where it was. Position 0 is the sentence's start.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from workbench_mt.corpus.ragged import Ragged
from workbench_mt.kernel import helper, kernel, loose_kernel
from workbench_mt.lexicon.pairs import DIRECTIONS, Pairs
from workbench_mt.lexicon.products import add_product, workspace
from workbench_mt.lexicon.spelling import Spellings
from workbench_mt.lexicon.translation import Counts

_DIAGONAL_ROUNDS = 3
_HMM_ROUNDS = 4
_INERTIA = 0.3
"""The share of a belief that a round leaves. Without it, two rare words keep trading a link."""
_THRESHOLD = 0.2
_TENSION = 2.0
_FIRST_NULL_ODDS = 0.08 / 0.92
_NULL_ODDS = 0.2 / 0.8
_REACH = 7
"""Jumps of this length or more share one probability in each direction."""
_JUMPS = 2 * _REACH + 1
_BATCH_CELLS = 1 << 16

# The workspace. `_MOVES` is (N + 1, N + 2), from a position to another or to the end, and `_BACK`
# is its transpose. `_USED` times `_MOVES` is how often each move was made. The next three are
# (M + 1, N + 1). `_ROWS` holds single vectors.
_MOVES, _BACK, _USED, _LINKED, _REACHED, _ONWARD, _ROWS, _MATRICES = range(8)
_ZEROS, _SUMS, _AFTER, _STAYS, _ENDS = range(5)


def align(pairs: Pairs, spellings: list[Spellings], progress: Callable[[float], None]) -> Ragged:
    """Train, and return the links of each line whose two posteriors have a high product."""
    counts, jumps = Counts(pairs, spellings), np.ones((2, _JUMPS))
    cuts = np.searchsorted(counts.starts, np.arange(0, counts.starts[-1], _BATCH_CELLS))
    batches = list(pairwise(sorted({*cuts.tolist(), len(pairs.lengths)})))

    def infer(batch: tuple[int, int], jumps: np.ndarray | None, inertia: float) -> np.ndarray:
        lengths, grids = pairs.lengths[slice(*batch)], counts.emissions(*batch)
        jump_counts, size = np.zeros((2, _JUMPS)), lengths.max() + 2
        work = workspace(_MATRICES, size)
        for d in DIRECTIONS:
            if jumps is None:
                _near_diagonal(lengths, d, work[_MOVES], grids[d])
            else:
                _forward_backward(lengths, d, jumps[d], work, grids[d], jump_counts[d])
        counts.believe(*batch, grids, inertia)
        return jump_counts

    rounds = _DIAGONAL_ROUNDS + _HMM_ROUNDS
    for done in range(rounds):
        if done:
            counts.update()
        inertia = _INERTIA if 0 < done < rounds - 1 else 0.0
        work = partial(infer, jumps=jumps if done >= _DIAGONAL_ROUNDS else None, inertia=inertia)
        jumps = 1 + np.sum(pairs.map(work, batches), axis=0)
        progress((done + 1) / rounds)
    write = partial(_write_links, pairs.lengths, counts.starts, counts.cells)
    return pairs.links(write, most=int(1 / _THRESHOLD))


@loose_kernel(fastmath={"reassoc", "contract"})
def _near_diagonal(
    lengths: np.ndarray, direction: int, priors: np.ndarray, grids: np.ndarray
) -> None:
    """IBM Model 2: turn the grids' translation probabilities into posteriors."""
    start = 0
    for pair in range(len(lengths)):
        given, generated = lengths[pair, direction], lengths[pair, 1 - direction]
        is_new = (
            pair == 0
            or lengths[pair, 0] != lengths[pair - 1, 0]
            or lengths[pair, 1] != lengths[pair - 1, 1]
        )
        for m in range(1, generated + 1):
            if is_new:
                total = 0.0
                for n in range(1, given + 1):
                    priors[m, n] = np.exp(
                        -_TENSION * abs((n - 0.5) / given - (m - 0.5) / generated)
                    )
                    total += priors[m, n]
                priors[m, 0] = total * _FIRST_NULL_ODDS
            row, total = start + m * (given + 1), 0.0
            for n in range(given + 1):
                total += grids[np.uint64(row + n)] * priors[m, n]
            scale = np.float32(1 / total)
            for n in range(given + 1):
                grids[np.uint64(row + n)] *= priors[m, n] * scale
        start += (given + 1) * (generated + 1)


@loose_kernel(fastmath={"reassoc", "contract"})
def _forward_backward(
    lengths: np.ndarray,
    direction: int,
    jumps: np.ndarray,
    work: np.ndarray,
    grids: np.ndarray,
    jump_counts: np.ndarray,
) -> None:
    """Turn the grids' translation probabilities into posteriors, and count the jumps taken."""
    moves, used, linked, reached = work[_MOVES], work[_USED], work[_LINKED], work[_REACHED]
    onward, sums, after, stays = (
        work[_ONWARD],
        work[_ROWS, _SUMS],
        work[_ROWS, _AFTER],
        work[_ROWS, _STAYS],
    )
    ends, start = work[_ROWS, _ENDS], 0
    for pair in range(len(lengths)):
        given, generated = lengths[pair, direction], lengths[pair, 1 - direction]
        states = given + 1
        if pair == 0 or given != lengths[pair - 1, direction]:
            _fill_moves(jumps, states, work)

        # Forward. `linked` ends in a link to n; `reached` is at n, by a link or by staying.
        for n in range(states):
            reached[0, n] = n == 0
        for m in range(generated):
            add_product(
                work, (_ROWS, _SUMS), (_ROWS, _ZEROS), (_REACHED, m, False), _MOVES, states, states
            )
            row = start + (m + 1) * states
            total = stay = grids[row] * np.float32(_NULL_ODDS)
            for n in range(states):
                total += sums[n] * grids[np.uint64(row + n)]
            scale = np.float32(1) / total
            stays[m] = stay = stay * scale
            for n in range(states):
                onward[m, n] = emitted = grids[np.uint64(row + n)] * scale
                linked[m, n] = link = sums[n] * emitted
                reached[m + 1, n] = link + reached[m, n] * stay

        # Backward. `after` is the probability of the remaining words, given the position.
        total = np.float32(0)
        for k in range(states):
            total += reached[generated, k] * moves[k, states]
        for k in range(states):
            after[k] = moves[k, states] / total
            ends[k] += reached[generated, k] / total
        for m in range(generated - 1, -1, -1):
            for n in range(states):
                grids[np.uint64(start + (m + 1) * states + n)] = linked[m, n] * after[n]
                onward[m, n] *= after[n]
                after[n] *= stays[m]
            add_product(
                work, (_ROWS, _AFTER), (_ROWS, _AFTER), (_ONWARD, m, False), _BACK, states, states
            )
        for k in range(states):
            add_product(
                work, (_USED, k), (_USED, k), (_REACHED, k, True), _ONWARD, generated, states
            )

        if pair + 1 == len(lengths) or given != lengths[pair + 1, direction]:
            for k in range(states):
                used[k, states] = ends[k]
                for n in range(1, states + 1):
                    jump = min(max(n - k, -_REACH), _REACH) + _REACH
                    jump_counts[jump] += used[k, n] * moves[k, n]
        start += states * (generated + 1)


@helper
def _fill_moves(jumps: np.ndarray, states: int, work: np.ndarray) -> None:
    moves = work[_MOVES]
    for k in range(states):
        total = moves[k, 0] = work[_BACK, 0, k] = work[_ROWS, _ENDS, k] = 0.0
        for n in range(1, states + 1):
            weight = jumps[min(max(n - k, -_REACH), _REACH) + _REACH]
            if n - k >= _REACH:
                weight /= states - k - _REACH + 1
            elif k - n >= _REACH:
                weight /= k - _REACH
            moves[k, n], work[_USED, k, n] = weight, 0.0
            total += weight
        for n in range(1, states + 1):
            moves[k, n] /= total
            work[_BACK, n, k] = moves[k, n]


@kernel
def _write_links(
    lengths: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
    lines: np.ndarray,
    links: np.ndarray,
    counts: np.ndarray,
) -> int:
    stored = 0
    for line, pair in enumerate(lines):
        for cell in range(starts[pair], starts[pair + 1] if pair >= 0 else 0):
            if cells[cell]["posterior"] > _THRESHOLD:
                links[stored, 0], links[stored, 1] = divmod(cell - starts[pair], lengths[pair, 1])
                stored += 1
                counts[line] += 1
    return stored
