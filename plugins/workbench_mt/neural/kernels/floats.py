"""Arithmetic that the compiler can turn into vector instructions."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, overload

TILE_ROWS, TILE_COLUMNS = 4, 16
REORDERED = {"contract", "reassoc", "nsz"}
"""Lets sums be vectorised, and still carries a NaN through to the loss."""


def widen(stored: Any) -> Any:
    """A float32, from itself or from the bits of a bf16. Only inside kernels."""
    raise NotImplementedError


def narrow(value: Any, array: np.ndarray) -> Any:
    """A float32 as the array stores it. Only inside kernels."""
    raise NotImplementedError


@overload(widen, strict=False)
def _widen(stored: Any) -> Any:
    if stored == types.uint16:
        return lambda stored: np.uint32(np.uint32(stored) << 16).view(np.float32)
    return lambda stored: stored


@overload(narrow, strict=False)
def _narrow(value: Any, array: Any) -> Any:
    def to_nearest_even(value: Any, array: Any) -> Any:
        bits = np.float32(value).view(np.uint32)
        return np.uint16(np.uint32(bits + 0x7FFF + ((bits >> 16) & 1)) >> 16)

    return to_nearest_even if array.dtype == types.uint16 else lambda value, array: value


@njit(fastmath={"contract"})
def exp(x: np.float32) -> np.float32:
    """e to the x, for x up to 0, within 2 parts in 10⁷: a polynomial times a power of two."""
    single = np.float32
    rounder = single(1.5 * 2**23)  # adding it leaves the nearest integer in the lowest bits
    rounded = x * single(1.442695041) + rounder
    power = rounded - rounder
    rest = x - power * single(0.693359375) + power * single(2.12194440e-4)
    series = single(1 / 5040)
    for factorial in (720, 120, 24, 6, 2, 1, 1):
        series = series * rest + single(1 / factorial)
    scale = np.uint32((single(rounded).view(np.uint32) + 127) << 23).view(np.float32)
    return single(0) if x < single(-80) else series * scale


@njit(fastmath={"nnan", "nsz", "reassoc"})
def largest(values: np.ndarray) -> np.float32:
    found = np.float32(-np.inf)
    for i in range(len(values)):
        value = widen(values[i])
        found = value if value > found else found
    return found


@intrinsic
def _tile(_: Any, out: Any, left: Any, right: Any, row: Any, column: Any, depth: Any) -> Any:
    """One tile of `out = left[:, :depth] @ right[:depth]`, summed in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, lane = ir.VectorType(ir.FloatType(), TILE_COLUMNS), ir.IntType(32)
        row, column, depth = arguments[3:]

        def address(which: int, *index: Any) -> Any:
            kind = signature.args[which]
            array = context.make_array(kind)(context, builder, arguments[which])
            return cgutils.get_item_pointer(context, builder, kind, array, index)

        rows = [builder.add(row, row.type(i)) for i in range(TILE_ROWS)]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
        with cgutils.for_range(builder, depth) as loop:
            theirs = builder.bitcast(address(2, loop.index, column), vector.as_pointer())
            theirs = builder.load(theirs, align=4)
            for i, total in zip(rows, sums, strict=True):
                one = builder.load(address(1, i, loop.index))
                one = builder.insert_element(vector(None), one, lane(0))
                ours = builder.shuffle_vector(one, one, ir.VectorType(lane, TILE_COLUMNS)(None))
                term = builder.fmul(ours, theirs, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for i, total in zip(rows, sums, strict=True):
            place = builder.bitcast(address(0, i, column), vector.as_pointer())
            builder.store(builder.load(total), place, align=4)
        return context.get_dummy_value()

    return types.void(out, left, right, types.intp, types.intp, types.intp), generate


@njit
def scratch(rows: int, columns: int) -> np.ndarray:
    """A matrix with room for whole tiles, whichever way round it is used."""
    size = TILE_COLUMNS
    return np.zeros((-(-rows // size) * size, -(-columns // size) * size), np.float32)


@njit
def multiply(
    out: np.ndarray, left: np.ndarray, right: np.ndarray, rows: int, depth: int, columns: int
) -> None:
    """`left[:rows, :depth] @ right[:depth, :columns]`, for small `scratch` matrices.

    Only `left` may be transposed. What lies past the result in `out` is overwritten.
    """
    for row in range(0, rows, TILE_ROWS):
        for column in range(0, columns, TILE_COLUMNS):
            _tile(out, left, right, row, column, depth)  # type: ignore[call-arg]
