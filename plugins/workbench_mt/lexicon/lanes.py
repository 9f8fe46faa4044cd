"""A vector times a matrix in SIMD registers.

Sentences are too short for the compiler's own vector loops, whose set-up outweighs their work.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16


def _type_sum_rows(
    typing_context: Any,
    array: Any,
    out: Any,
    initial: Any,
    weight: Any,
    step: Any,
    row: Any,
    width: Any,
    rows: Any,
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        out, initial, weight, step, row, width, rows = arguments[1:]
        vector, first = ir.VectorType(ir.FloatType(), LANES), cgutils.int32_t(0)

        def lanes_at(index: Any) -> Any:
            return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())

        total = cgutils.alloca_once_value(builder, builder.load(lanes_at(initial), align=4))
        with cgutils.for_range(builder, rows) as loop:
            factor = builder.load(
                builder.gep(data, [builder.add(weight, builder.mul(loop.index, step))])
            )
            factors = builder.insert_element(vector(None), factor, first)
            factors = builder.shuffle_vector(
                factors, factors, ir.VectorType(first.type, LANES)(None)
            )
            values = builder.load(
                lanes_at(builder.add(row, builder.mul(loop.index, width))), align=4
            )
            builder.store(builder.fadd(builder.load(total), builder.fmul(factors, values)), total)
        builder.store(builder.load(total), lanes_at(out), align=4)

    return types.void(array, *[types.int64] * 7), emit


_sum_rows: Any = intrinsic(_type_sum_rows)


def workspace(matrices: int, size: int) -> np.ndarray:
    """Square float32 matrices of at least this size, whose rows are whole vectors."""
    width = -(-size // LANES) * LANES
    return np.zeros((matrices, width, width), np.float32)


@njit(cache=True, nogil=True, inline="always")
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
    for column in range(0, columns, LANES):
        _sum_rows(
            work,
            (out[0] * width + out[1]) * width + column,
            (initial[0] * width + initial[1]) * width + column,
            weight,
            width if is_column else 1,
            matrix * width * width + column,
            width,
            rows,
        )
