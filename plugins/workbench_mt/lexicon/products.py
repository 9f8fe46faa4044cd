"""A vector times a matrix in SIMD registers."""

import numpy as np

from workbench_mt.kernel import inlined
from workbench_mt.lanes import LANES, load, load_one, store


def workspace(matrices: int, size: int) -> np.ndarray:
    """Square float32 matrices of at least this size, whose rows are whole vectors."""
    width = -(-size // LANES) * LANES
    return np.zeros((matrices, width, width), np.float32)


@inlined
def add_product(
    work: np.ndarray,
    out: tuple[int, int],
    initial: tuple[int, int],
    weights: tuple[int, int, bool],
    matrix: int,
    rows: int,
    columns: int,
) -> None:
    """`work[out] = work[initial] + weights @ work[matrix, :rows]`, in at least so many columns.

    `weights` names a matrix, an index in it, and whether that is of a column and not a row.
    """
    width = work.shape[1]
    source, index, is_column = weights
    weight = source * width * width + (index if is_column else index * width)
    step = width if is_column else 1
    for column in range(0, columns, LANES):
        sums = load(work, (initial[0] * width + initial[1]) * width + column, LANES)
        for row in range(rows):
            values = load(work, (matrix * width + row) * width + column, LANES)
            sums = sums + load_one(work, weight + row * step) * values
        store(work, (out[0] * width + out[1]) * width + column, LANES, sums)
