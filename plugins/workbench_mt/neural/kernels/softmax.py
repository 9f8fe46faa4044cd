"""Softmax over the vocabulary, with all that follows it done while the row is in the cache."""

import numpy as np
from numba import njit

from workbench_mt.neural.kernels.floats import REORDERED, exp, largest, narrow, widen


@njit(fastmath=REORDERED)
def _exponentiate(out: np.ndarray, logits: np.ndarray) -> tuple[np.float32, np.float32]:
    """Write the unnormalised probabilities. Returns their sum, and logsumexp of the logits."""
    top, total = largest(logits), np.float32(0)
    for v in range(len(logits)):
        out[v] = exp(widen(logits[v]) - top)
        total += out[v]
    return total, top + np.log(total)


@njit(cache=True, nogil=True, fastmath=REORDERED, error_model="numpy")
def logits_to_errors(
    start: int,
    stop: int,
    logits: np.ndarray,
    labels: np.ndarray,
    confidence: float,
    losses: np.ndarray,
) -> None:
    """Write each row's loss, and replace its logits by the loss's gradient."""
    shares = np.empty(logits.shape[1], np.float32)
    for i in range(start, stop):
        row, label = logits[i], labels[i]
        total, normaliser = _exponentiate(shares, row)
        losses[i] = normaliser - confidence * widen(row[label])
        shares[label] -= confidence * total
        scale = np.float32(1) / total
        for v in range(len(row)):
            row[v] = narrow(shares[v] * scale, row)
