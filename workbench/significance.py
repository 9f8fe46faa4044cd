"""Bootstrap intervals and the paired bootstrap test for BLEU (Koehn 2004).

Systems with several seeds are compared by their means, with the seeds resampled as well as the
sentences (Sellam et al. 2022). Alone, that is far too sure of two or three seeds, so their draws
get Bessel's correction, and the whole is widened into Student's t with Satterthwaite's degrees of
freedom. Shapes: B resamples, N sentences, S seeds.
"""

import math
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
    doubt: float = 0.0
    """For each variance that is judged from seeds, its square over its degrees of freedom."""

    @property
    def errors(self) -> np.ndarray:
        """How far each resample moves the score, widened as far as the seeds are few."""
        moved = self.resampled - self.value
        if self.doubt < _ROUNDING**2:
            return moved
        freedom = max(1.0, float(moved.var()) ** 2 / self.doubt)
        return moved * np.sqrt(freedom / np.random.default_rng(SEED).chisquare(freedom, len(moved)))

    @property
    def interval(self) -> tuple[float, float]:
        """The central 95% of the resamples."""
        ordered = self.value + np.sort(self.errors)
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


def mean(outputs: Sequence[Estimate]) -> Estimate:
    """Of some outputs as they are: only the sentences are resampled."""
    values, resampled = [o.value for o in outputs], [o.resampled for o in outputs]
    return Estimate(math.fsum(values) / len(values), np.mean(resampled, axis=0))


def _luck(seeds: Sequence[Estimate], count: int) -> tuple[np.ndarray, float]:
    """How a mean of `count` seeds like these strays in each resample, and its variance."""
    if len(seeds) == 1:
        return np.zeros(RESAMPLES), 0.0
    values = np.sort([seed.value for seed in seeds])
    # Each system draws its own seeds, whichever others it is shown with.
    identity = zlib.crc32(" ".join(f"{value:.6f}" for value in values).encode())
    generator = np.random.default_rng([SEED, identity, count])
    drawn = generator.choice(values - values.mean(), size=(RESAMPLES, count))  # (B, S)
    bessel = math.sqrt(len(values) / (len(values) - 1))
    return bessel * drawn.mean(axis=1), float(values.var(ddof=1)) / count


def over_seeds(seeds: Sequence[Estimate]) -> Estimate:
    """The mean of a system's seeds, which must be independent."""
    (value, resampled, _), (luck, variance) = mean(seeds), _luck(seeds, len(seeds))
    return Estimate(value, resampled + luck, variance**2 / max(1, len(seeds) - 1))


def gain(after: Estimate, before: Estimate) -> Estimate:
    resampled = after.resampled - before.resampled
    return Estimate(after.value - before.value, resampled, after.doubt + before.doubt)


def lead(ours: Sequence[Estimate], theirs: Sequence[Estimate]) -> Estimate:
    """One system's mean less another's. A lone seed is taken to vary as its rival's seeds do."""
    found = gain(over_seeds(ours), over_seeds(theirs))
    fewer, more = sorted((ours, theirs), key=len)
    if len(fewer) > 1 or len(more) == 1:
        return found
    luck, variance = _luck(more, 1)
    doubt = (variance + variance / len(more)) ** 2 / (len(more) - 1)
    return Estimate(found.value, found.resampled + (luck if fewer is ours else -luck), doubt)


def p_value(difference: Estimate) -> float:
    """Two-sided: how often resampling alone moves a difference by as much as its size."""
    as_large = np.count_nonzero(np.abs(difference.errors) >= abs(difference.value) - _ROUNDING)
    return float(as_large + 1) / (RESAMPLES + 1)
