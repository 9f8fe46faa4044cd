"""A shard's counts as an open-addressed table, and looking keys up in it.

A slot is 64 bits: 48 of the key, then 16 of the count. The key's leading bits are left out, since
the slot's place implies them. Keys lie in ascending order, each at its home slot or the first free
one after, so a search stops at the first greater key, and a table is laid out without any probing.
Counts that 16 bits cannot hold follow the slots in full, with their keys, for a binary search.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from workbench_mt.ngram.counting import SHARD_BITS, Counts
from workbench_mt.ngram.keys import Keys

LOAD = 0.85
_COUNT = np.uint64(0xFFFF)
_TAG = ~_COUNT
_AHEAD = 16
"""How many look-ups ahead a slot is fetched into the cache."""


class Shard(NamedTuple):
    """A packed table. Its row of the store's index is where it starts, then the other fields."""

    words: Keys
    ngrams: int
    homes: int
    shift: int
    """How many of a key's leading bits the slots leave out."""
    large_start: int
    large_count: int


START, NGRAMS, HOMES, SHIFT, LARGE_START, LARGE_COUNT = range(len(Shard._fields))


@register_jitable
def _home(key: Any, homes: int) -> Any:
    return (key << np.uint64(SHARD_BITS) >> np.uint64(32)) * np.uint64(homes) >> np.uint64(32)


def pack(shard: Counts) -> Shard:
    """Lay out the counts of one shard."""
    keys, counts = shard.keys, shard.counts.view(np.uint64)
    homes = int(len(keys) / LOAD) + 1
    # Tags wrap around once in 2,048 slots at most: far more than any key is pushed from home.
    shift = min(max(homes.bit_length() - 11, 0) + SHARD_BITS - 1, 16)
    rank = np.arange(len(keys))
    places = np.maximum.accumulate(_home(keys, homes).view(np.int64) - rank) + rank
    slots = max(homes, int(places[-1]) + 2 if len(keys) else 0)  # the last slot stays empty
    large = np.flatnonzero(counts >= _COUNT)
    words = np.zeros(slots + 2 * len(large), np.uint64)
    words[places] = (keys << np.uint64(shift)) & _TAG | np.minimum(counts, _COUNT)
    words[slots:] = np.concatenate([keys[large], counts[large]])
    return Shard(words, len(keys), homes, shift, slots, len(large))


def _type_prefetch(typing_context: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep, as_data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        builder.call(function, [address, read, keep, as_data])

    return types.void(array, at), emit


_prefetch: Any = intrinsic(_type_prefetch)


@njit(cache=True, nogil=True)
def look_up(words: Keys, index: NDArray[np.int64], keys: Keys, counts: NDArray[np.int64]) -> None:
    """Set `counts` to those of `keys`, or 0. `index` has a row for each shard of their order."""
    to_shard = np.uint64(64 - SHARD_BITS)
    for i in range(len(keys)):
        shard = keys[i] >> to_shard
        counts[i] = index[shard, START] + np.int64(_home(keys[i], index[shard, HOMES]))
    for i in range(len(keys)):
        if i + _AHEAD < len(keys):
            _prefetch(words, counts[i + _AHEAD])
            _prefetch(words, counts[i + _AHEAD] + 4)  # a search often runs into the next line
        shard, at = keys[i] >> to_shard, counts[i]
        tag = keys[i] << np.uint64(index[shard, SHIFT]) & _TAG
        while words[at] and np.int64(words[at] - tag) < 0:
            at += 1
        count = words[at] & _COUNT if words[at] & _TAG == tag else np.uint64(0)
        if count == _COUNT:
            low = index[shard, START] + index[shard, LARGE_START]
            high = low + index[shard, LARGE_COUNT] - 1
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if words[middle] < keys[i] else (low, middle)
            count = words[low + index[shard, LARGE_COUNT]]
        counts[i] = count
