"""Small float32 matrices in scratch space, and their products, summed in registers."""

import numpy as np
from numba import njit

from workbench_mt.kernel import helper
from workbench_mt.lanes import LANES, load, load_one, spread, store, transpose


@njit
def scratch(rows: int, columns: int) -> np.ndarray:
    """A matrix with room to spare, whose rows start on cache lines and do not share their sets."""
    rows, columns = (rows // LANES + 2) * LANES, ((columns // LANES + 2) | 1) * LANES
    room = np.zeros(rows * columns + LANES, np.float32)
    skipped = -np.int64(room.ctypes.data // 4) % LANES
    return room[skipped : skipped + rows * columns].reshape(rows, columns)


@helper
def take(out: np.ndarray, x: np.ndarray, slots: np.ndarray) -> None:
    """`out[:len(slots)] = x[slots]`."""
    width = x.shape[1]
    for i in range(len(slots)):
        at, to = slots[i] * width, i * out.shape[1]
        for c in range(0, width, LANES):
            store(out, to + c, LANES, load(x, at + c, width - c))


@helper
def put(out: np.ndarray, x: np.ndarray, slots: np.ndarray) -> None:
    """`out[slots] = x[:len(slots)]`."""
    width = out.shape[1]
    for i in range(len(slots)):
        at, to = i * x.shape[1], slots[i] * width
        for c in range(0, width, LANES):
            store(out, to + c, width - c, load(x, at + c, LANES))


@helper
def turn(out: np.ndarray, x: np.ndarray, rows: int, columns: int) -> None:
    """`out[:columns, :rows] = x[:rows, :columns].T`."""
    for i in range(0, rows, LANES):
        for c in range(0, columns, LANES):
            transpose(out, c * out.shape[1] + i, x, i * x.shape[1] + c)


@helper
def multiply(
    out: tuple[np.ndarray, int],
    left: tuple[np.ndarray, int],
    is_turned: bool,
    right: tuple[np.ndarray, int],
    sizes: tuple[int, int, int],
) -> None:
    """`out = left @ right`, or `left.T @ right`, of so many rows, terms and columns.

    Each is a scratch matrix and the place of its corner. Up to three more rows are overwritten.
    """
    (z, z0), (x, x0), (y, y0), (rows, terms, columns) = out, left, right, sizes
    down, along = (1, x.shape[1]) if is_turned else (x.shape[1], 1)
    step = z.shape[1]
    for row in range(0, rows, 4):
        for column in range(0, columns, 2 * LANES):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = spread(0)
            i, j, to = x0 + row * down, y0 + column, z0 + row * step + column
            is_wide = columns - column > LANES
            for _ in range(terms):
                f0, f1 = load_one(x, i), load_one(x, i + down)
                f2, f3 = load_one(x, i + 2 * down), load_one(x, i + 3 * down)
                a = load(y, j, LANES)
                a0, a1, a2, a3 = a0 + f0 * a, a1 + f1 * a, a2 + f2 * a, a3 + f3 * a
                if is_wide:
                    b = load(y, j + LANES, LANES)
                    b0, b1, b2, b3 = b0 + f0 * b, b1 + f1 * b, b2 + f2 * b, b3 + f3 * b
                i, j = i + along, j + y.shape[1]
            for a, b in ((a0, b0), (a1, b1), (a2, b2), (a3, b3)):
                store(z, to, columns - column, a)
                if is_wide:
                    store(z, to + LANES, columns - column - LANES, b)
                to += step
