"""A metric's points as arrays, and their reduction to what a terminal can draw."""

import threading
from collections import OrderedDict
from itertools import pairwise

import numpy as np

from workbench.history import curves
from workbench.history.database import History
from workbench.history.model import Run

STEP, VALUE, SECONDS = range(3)
_ROWS_AT_ONCE = 10_000
_REMEMBERED_POINTS = 8_000_000
_remembered: OrderedDict[tuple[str, str], np.ndarray] = OrderedDict()
_lock = threading.Lock()


def load(history: History, run: Run, name: str) -> np.ndarray:
    """Rows of step, value and seconds. Only the points not seen before are fetched."""
    key = str(run.folder), name
    with _lock:
        known = _remembered.pop(key, np.empty((0, 3)))
        if len(known) and not _still_ends(history, run, name, known[-1]):
            known = known[:0]
        blocks = [known]
        while True:  # in blocks, to let go of the database and of the interpreter's lock
            start = blocks[-1][-1, STEP] + 1 if len(blocks[-1]) else -np.inf
            rows = curves.rows_from(history, run.id, name, float(start), _ROWS_AT_ONCE)
            if rows:
                blocks.append(np.array(rows, dtype=np.float64))
            if len(rows) < _ROWS_AT_ONCE:
                break
        points = np.asfortranarray(np.concatenate(blocks)) if blocks[1:] else known
        _remembered[key] = points
        while sum(map(len, _remembered.values())) > max(_REMEMBERED_POINTS, len(points)):
            _remembered.popitem(last=False)
        return points


def _still_ends(history: History, run: Run, name: str, last: np.ndarray) -> bool:
    """A resumed run forgets its later points, and makes them again at other times."""
    rows = curves.rows_from(history, run.id, name, float(last[STEP]), 1)
    return [(step, seconds) for step, _, seconds in rows] == [(last[STEP], last[SECONDS])]


def smooth(values: np.ndarray, share: float) -> np.ndarray:
    """The mean over a centred window of this share of the points; it narrows at both ends."""
    index = np.arange(len(values))
    reach = np.minimum(np.minimum(index, index[::-1]), int(np.ceil(share * len(values) / 2)))
    scale = np.abs(values).max() or 1  # sums of the largest floats would overflow
    sums = np.concatenate([[0], np.cumsum(values / scale)])
    means = (sums[index + reach + 1] - sums[index - reach]) / (2 * reach + 1) * scale
    return np.clip(means, values.min(), values.max())


def outline(values: np.ndarray, columns: int) -> np.ndarray:
    """The indices of the ends and of each column's extremes, so that no spike is lost."""
    if len(values) <= 2 * columns:
        return np.arange(len(values))
    edges = np.linspace(0, len(values), columns + 1).astype(int)
    kept = {0, len(values) - 1}
    for start, end in pairwise(edges):
        kept |= {start + values[start:end].argmin(), start + values[start:end].argmax()}
    return np.array(sorted(kept))
