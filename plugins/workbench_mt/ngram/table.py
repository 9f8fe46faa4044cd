"""A shard's counts as an open-addressed table, and looking keys up in it.

A slot is 64 bits: 48 of the key, then 16 of the count. The key's leading bits are left out, since
the slot's place implies them. Keys lie in ascending order, each at its home slot or the first free
one after, so a search stops at the first greater key, and a table is laid out without any probing.
Counts that 16 bits cannot hold follow the slots in full, with their keys, for a binary search.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numba import uint64

from workbench_mt.kernel import helper, kernel
from workbench_mt.ngram.keys import NO_KEY, Ints, Keys
from workbench_mt.ngram.tally import (
    SHARD_BITS,
    SHARDS,
    TO_SHARD,
    Counts,
    add_up,
    combine,
    place,
    split,
)
from workbench_mt.prefetch import prefetch

LOAD = 0.85
_COUNT = np.uint64(0xFFFF)
_TAG = ~_COUNT
_STRIDE = 8
"""A search passes this many slots at once, so as many stay empty at the end of a table."""
_AHEAD = 32
"""How many look-ups ahead a slot is fetched into the cache."""


class Shard(NamedTuple):
    """A packed table. Its row of an index is where it starts, then the other fields."""

    words: Keys
    ngrams: int
    homes: int
    shift: int
    """How many of a key's leading bits the slots leave out."""
    large_start: int
    large_count: int


START, NGRAMS, HOMES, SHIFT, LARGE_START, LARGE_COUNT = range(len(Shard._fields))


class Table(NamedTuple):
    """All the shards of some keys: the words that hold them, and a row of the index for each."""

    words: Keys
    rows: Ints

    @classmethod
    def join(cls, shards: Iterable[Shard]) -> Table:
        words, *facts = zip(*shards, strict=True)
        starts = np.cumsum([0, *map(len, words[:-1])])
        return cls(np.concatenate(words), np.column_stack([starts, *facts]))

    def look_up(self, keys: Keys) -> Ints:
        """The count of each key, or 0."""
        counts = np.empty(len(keys), np.int64)
        _look_up(self.words, self.rows, keys, counts)
        return counts


def shards_of(batches: Iterable[Keys]) -> Iterator[Shard]:
    """Count keys that are few enough to hold in memory."""
    parts = [split(combine(keys)) for keys in batches]
    for shard in range(SHARDS):
        part = np.concatenate([np.empty(0, np.uint64), *(dealt.of(shard) for dealt in parts)])
        yield pack(add_up(part, shard))


def pack(shard: Counts) -> Shard:
    """Lay out the counts of one shard, whose keys are distinct and in ascending order."""
    keys, counts = shard.keys, shard.counts.view(np.uint64)
    homes = int(len(keys) / LOAD) + 1
    # Tags wrap around once in 2,048 slots at most: far more than any key is pushed from home.
    shift = min(max(homes.bit_length() - 11, 0) + int(SHARD_BITS) - 1, 16)
    slots, large = _measure(keys, counts, homes)
    words = np.zeros(slots + 2 * large, np.uint64)
    _lay_out(keys, counts, homes, shift, words[:slots], words[slots:])
    return Shard(words, len(keys), homes, shift, slots, large)


@kernel
def _measure(keys: Keys, counts: Keys, homes: int) -> tuple[int, int]:
    free, large = uint64(0), 0
    for at in range(len(keys)):
        free = max(free, place(keys[at] << SHARD_BITS, homes)) + uint64(1)
        large += counts[at] >= _COUNT
    return max(homes, int(np.int64(free))) + _STRIDE, large


@kernel
def _lay_out(keys: Keys, counts: Keys, homes: int, shift: int, slots: Keys, large: Keys) -> None:
    free, size = uint64(0), 0
    for at in range(len(keys)):
        free = max(free, place(keys[at] << SHARD_BITS, homes))
        slots[free] = keys[at] << uint64(shift) & _TAG | min(counts[at], _COUNT)
        free += uint64(1)
        if counts[at] >= _COUNT:
            large[size], large[len(large) // 2 + size] = keys[at], counts[at]
            size += 1


@helper
def _is_before(slot: np.uint64, tag: np.uint64) -> np.uint64:
    """1 if a slot holds a smaller key. Tags wrap around, so their difference decides."""
    return uint64(slot != NO_KEY) & (slot - tag) >> uint64(63)


@kernel
def _look_up(words: Keys, rows: Ints, keys: Keys, counts: Ints) -> None:
    for i in range(len(keys)):
        shard = keys[i] >> TO_SHARD
        counts[i] = uint64(rows[shard, START]) + place(keys[i] << SHARD_BITS, rows[shard, HOMES])
    for i in range(len(keys)):
        if i + _AHEAD < len(keys):
            prefetch(words, counts[i + _AHEAD])
            prefetch(words, counts[i + _AHEAD] + _STRIDE - 1)
        shard, at = keys[i] >> TO_SHARD, uint64(counts[i])
        tag = keys[i] << uint64(rows[shard, SHIFT]) & _TAG
        while _is_before(words[at + uint64(_STRIDE - 1)], tag):
            at += uint64(_STRIDE)
        at += _is_before(words[at + uint64(3)], tag) * uint64(4)  # bisecting, with no branch
        at += _is_before(words[at + uint64(1)], tag) * uint64(2)
        at += _is_before(words[at], tag)
        count = (words[at] & _COUNT) * uint64(words[at] & _TAG == tag)
        if count == _COUNT:
            low = rows[shard, START] + rows[shard, LARGE_START]
            high = low + rows[shard, LARGE_COUNT] - 1
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if words[middle] < keys[i] else (low, middle)
            count = words[low + rows[shard, LARGE_COUNT]]
        counts[i] = count
