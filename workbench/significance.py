"""Bootstrap intervals and the paired bootstrap test for BLEU (Koehn 2004).

Systems with several seeds are compared by their means, with the seeds resampled as well as the
sentences (Sellam et al. 2022). Shapes: B resamples, N sentences, S seeds.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

RESAMPLES = 1000
SEED = 12345
_DRAWS_AT_ONCE = 250_000
_ROUNDING = 1e-9


class Estimate(NamedTuple):
    """A score on the whole test set, and on each of its resamples."""

    value: float
    resampled: np.ndarray

    @property
    def interval(self) -> tuple[float, float]:
        """The central 95% of the resamples."""
        ordered = np.sort(self.resampled)
        tail = len(ordered) // 40
        return float(ordered[tail]), float(ordered[-tail - 1])


def bleu(totals: np.ndarray, *, effective_order: bool = False) -> np.ndarray:
    """BLEU of each row of summed statistics, with sacreBLEU's default smoothing.

    `effective_order` leaves out the orders that are longer than the text, as suits one sentence.
    """
    length, reference = totals[:, 0], totals[:, 1]
    matches, counts = totals[:, 2:6], totals[:, 6:10]
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=1))
    logs = np.where(counts > 0, np.log(smoothed / np.maximum(counts, 1)), 0)
    orders = (counts > 0).sum(axis=1)
    brevity = np.minimum(0, 1 - reference / np.maximum(length, 1))
    scores = 100 * np.exp(brevity + logs.sum(axis=1) / np.maximum(orders, 1))
    return np.where(matches.any(axis=1) & (effective_order | (orders == 4)), scores, 0)


def estimate(statistics: Sequence[Sequence[int]]) -> Estimate:
    """Resample one output. All outputs of N sentences get the same draws, which pairs them."""
    rows = np.array(statistics, dtype=np.float64)  # (N, 10)
    size = len(rows)
    generator = np.random.default_rng(SEED)
    block = max(1, _DRAWS_AT_ONCE // size)
    totals = []
    for start in range(0, RESAMPLES, block):
        drawn = generator.integers(size, size=(min(block, RESAMPLES - start), size))
        drawn += size * np.arange(len(drawn))[:, None]
        times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        totals.append(times @ rows)  # (B, N) @ (N, 10)
    return Estimate(float(bleu(rows.sum(axis=0)[None])[0]), bleu(np.concatenate(totals)))


def over_seeds(seeds: Sequence[Estimate]) -> Estimate:
    """The mean of a system's seeds."""
    ordered = sorted(seeds, key=lambda seed: seed.value)
    resampled = np.stack([seed.resampled for seed in ordered], axis=1)  # (B, S)
    # Each system draws its own seeds, whichever others it is shown with.
    identity = zlib.crc32(" ".join(f"{seed.value:.6f}" for seed in ordered).encode())
    drawn = np.random.default_rng([SEED, identity]).integers(len(seeds), size=resampled.shape)
    mean = sum(seed.value for seed in ordered) / len(seeds)
    return Estimate(mean, np.take_along_axis(resampled, drawn, axis=1).mean(axis=1))


def gain(after: Estimate, before: Estimate) -> Estimate:
    return Estimate(after.value - before.value, after.resampled - before.resampled)


def p_value(difference: Estimate) -> float:
    """Two-sided: how often resampling alone moves a difference by as much as its size."""
    moved = np.abs(difference.resampled - difference.value)
    as_large = np.count_nonzero(moved >= abs(difference.value) - _ROUNDING)
    return float(as_large + 1) / (len(moved) + 1)
