"""Sixteen floats as one value in numba kernels, which the compiler keeps in SIMD registers.

Sentences and heads are too short for the compiler's own vector loops, whose set-up outweighs their
work. Lanes add, subtract, multiply and divide, with each other and with numbers. A place `at` is a
flat index into a C-ordered array; `uint16` stands for the bits of bf16. Only inside kernels.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16

_INT = ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT, LANES)
_HALVES = ir.VectorType(ir.IntType(16), LANES)
_NUMBERS = _INTS(list(range(LANES)))
_FUSED = ("contract",)
_EXP2 = (1.00000008, 0.693147188, 0.240221075, 0.0555035711, 0.00967603192, 0.00133908634)
"""The polynomial that meets 2^x at the Chebyshev points between -1/2 and 1/2."""


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_LANES = _Lanes("lanes")


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _as_lanes(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _LANES:
        return value
    return _repeated(builder, context.cast(builder, value, kind, types.float32))


def _call(builder: Any, name: str, result: Any, *arguments: Any, fastmath: Any = ()) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, arguments, fastmath=fastmath)


def _operation(emit: Callable[..., Any], result: Any = _LANES) -> Any:
    """An intrinsic from `emit(builder, *lanes)`. Any of its arguments may be a number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = zip(signature.args[0], cgutils.unpack_tuple(builder, arguments[0]), strict=True)
        return emit(builder, *(_as_lanes(context, builder, *each) for each in given))

    return intrinsic(lambda _, *given: (result(types.StarArgTuple.from_types(given)), generate))


def _operator(name: str, *symbols: Any) -> None:
    apply = _operation(lambda builder, a, b: getattr(builder, name)(a, b, flags=_FUSED))
    for symbol in symbols:
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if _LANES in (a, b) else None)


_operator("fadd", operator.add, operator.iadd)
_operator("fsub", operator.sub, operator.isub)
_operator("fmul", operator.mul, operator.imul)
_operator("fdiv", operator.truediv)


def _if_below(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _any_below(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _exp(builder: Any, x: Any) -> Any:
    def times_plus(a: Any, b: Any, c: Any) -> Any:
        return builder.fadd(builder.fmul(a, b, flags=_FUSED), c, flags=_FUSED)

    rounder, log2e = _FLOATS(1.5 * 2**23), _FLOATS(1.442695041)
    rounded = times_plus(x, log2e, rounder)  # which leaves the nearest integer in the lowest bits
    rest, series = times_plus(x, log2e, builder.fsub(rounder, rounded)), _FLOATS(_EXP2[-1])
    for coefficient in reversed(_EXP2[:-1]):
        series = times_plus(series, rest, _FLOATS(coefficient))
    power = builder.shl(builder.add(builder.bitcast(rounded, _INTS), _INTS(127)), _INTS(23))
    value = builder.fmul(series, builder.bitcast(power, _FLOATS))
    return _if_below(builder, x, _FLOATS(-80), _FLOATS(None), value)


def _reduction(name: str, *start: Any) -> Any:
    name, flags = f"vector.reduce.{name}.v{LANES}f32", ("reassoc", "nnan")[: 2 - len(start)]
    return _operation(
        lambda builder, x: _call(builder, name, _FLOATS.element, *start, x, fastmath=flags),
        types.float32,
    )


spread = _operation(lambda _, number: number)
counting_from = _operation(lambda b, first: b.fadd(first, b.sitofp(_NUMBERS, _FLOATS)))
if_below = _operation(_if_below)
"""`if_below(a, b, then, otherwise)`, lane by lane."""
any_below = _operation(_any_below, types.boolean)
maximum = _operation(lambda builder, a, b: _if_below(builder, a, b, b, a))
exp = _operation(_exp)
"""For powers up to 0, within 3 parts in 10⁷ near it. A NaN is carried through."""
total = _reduction("fadd", _FLOATS.element(-0.0))
largest = _reduction("fmax")


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: Any) -> Any:
    """Where `count` items lie. They are checked if numba is asked to check bounds."""
    assert kind.layout == "C"
    array, lanes = context.make_array(kind)(context, builder, array), count.type(LANES)
    if context.enable_boundscheck:
        count = builder.select(builder.icmp_signed("<", count, lanes), count, lanes)
        for index in (at, builder.sub(builder.add(at, count), count.type(1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.gep(array.data, [at])


def _access(context: Any, builder: Any, signature: Any, arguments: Any, value: Any = None) -> Any:
    """Load a vector, or store one. Only a partial one is masked: without AVX-512, that is slow."""
    item, count = context.get_data_type(signature.args[0].dtype), arguments[2]
    vector, kind = ir.VectorType(item, LANES), f"v{LANES}{item.intrinsic_name}.p0"
    pointer = _address(context, builder, signature.args[0], *arguments[:3])
    pointer = builder.bitcast(pointer, vector.as_pointer())
    found = cgutils.alloca_once(builder, vector)
    is_whole = builder.icmp_signed(">=", count, count.type(LANES))
    with builder.if_else(is_whole, likely=True) as (whole, part):
        with whole:
            if value is None:
                builder.store(builder.load(pointer, align=1), found)
            else:
                builder.store(value, pointer, align=1)
        with part:
            counts = _repeated(builder, builder.trunc(count, _INT))
            place = pointer, _INT(1), builder.icmp_signed("<", _NUMBERS, counts)
            if value is None:
                loaded = _call(builder, f"masked.load.{kind}", vector, *place, vector(None))
                builder.store(loaded, found)
            else:
                _call(builder, f"masked.store.{kind}", ir.VoidType(), value, *place)
    return builder.load(found)


def _load(_: Any, array: Any, at: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        found = _access(context, builder, signature, arguments)
        if array.dtype == types.uint16:
            return builder.bitcast(builder.shl(builder.zext(found, _INTS), _INTS(16)), _FLOATS)
        return builder.uitofp(found, _FLOATS) if array.dtype == types.uint8 else found

    return _LANES(array, types.intp, types.intp), generate


def _store(_: Any, array: Any, at: Any, count: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = arguments[3]
        if array.dtype == types.uint16:  # to the nearest, and in a tie to the even one
            bits = builder.bitcast(value, _INTS)
            is_odd = builder.and_(builder.lshr(bits, _INTS(16)), _INTS(1))
            bits = builder.add(builder.add(bits, _INTS(0x7FFF)), is_odd)
            value = builder.trunc(builder.lshr(bits, _INTS(16)), _HALVES)
        _access(context, builder, signature, arguments, value)
        return context.get_dummy_value()

    return types.void(array, types.intp, types.intp, _LANES), generate


def _load_one(_: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _address(context, builder, array, arguments[0], arguments[1], cgutils.intp_t(1))
        return _repeated(builder, builder.load(pointer))

    return _LANES(array, types.intp), generate


def _transpose(_: Any, out: Any, to: Any, x: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def rows(kind: Any, array: Any, at: Any) -> Any:
            shape = context.make_array(kind)(context, builder, array).shape
            for row in range(LANES):
                start = builder.add(at, builder.mul(builder.extract_value(shape, 1), at.type(row)))
                pointer = _address(context, builder, kind, array, start, at.type(LANES))
                yield builder.bitcast(pointer, _FLOATS.as_pointer())

        half, block = LANES // 2, [builder.load(row, align=4) for row in rows(x, *arguments[2:])]
        riffles = [_INTS([h + i // 2 + i % 2 * LANES for i in range(LANES)]) for h in (0, half)]
        for _ in range(half.bit_length()):
            pairs = zip(block[:half], block[half:], strict=True)
            block = [builder.shuffle_vector(a, b, riffle) for a, b in pairs for riffle in riffles]
        for value, row in zip(block, rows(out, *arguments[:2]), strict=True):
            builder.store(value, row, align=4)
        return context.get_dummy_value()

    return types.void(out, types.intp, x, types.intp), generate


load: Any = intrinsic(_load)
"""`load(array, at, count)`: that many items, if fewer than the lanes, and then zeros."""
store: Any = intrinsic(_store)
"""`store(array, at, count, lanes)`."""
load_one: Any = intrinsic(_load_one)
"""`load_one(array, at)`: one float32 in every lane."""
transpose: Any = intrinsic(_transpose)
"""`transpose(out, to, x, at)`: a square block of the float32 matrix `x` into the matrix `out`."""
