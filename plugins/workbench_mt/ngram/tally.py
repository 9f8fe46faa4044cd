"""Adding up counts by key, in two steps between which they can be stored or sent anywhere.

A shard is the keys that share their leading byte. A part is some counts of one shard, as 64-bit
words: the rest of a key, then a byte of count. A count that a byte cannot hold is given as 0, and
follows in a word of its own. Parts of one shard that are laid end to end are again a part.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from workbench_mt.kernel import helper, kernel
from workbench_mt.ngram.keys import NO_KEY, Ints, Keys
from workbench_mt.prefetch import prefetch

SHARDS = 256
SHARD_BITS = np.uint64(8)
TO_SHARD = np.uint64(56)
_BYTE = np.uint64(0xFF)
_CACHE_BITS = 15
_AHEAD = 16


class Counts(NamedTuple):
    """Keys, and how often each was seen."""

    keys: Keys
    counts: Ints


class Parts(NamedTuple):
    """A part for each shard, laid end to end."""

    words: Keys
    offsets: Ints

    def of(self, shard: int) -> Keys:
        return self.words[self.offsets[shard] : self.offsets[shard + 1]]


@helper
def place(rest: Any, places: int) -> Any:
    """Spread keys, less their shard's byte, evenly and in order over a number of places."""
    return (rest >> np.uint64(32)) * np.uint64(places) >> np.uint64(32)


def combine(keys: Keys) -> Counts:
    """Count keys through a small cache, which merges most repeats of the common ones.

    `NO_KEY` is left out.
    """
    cache = np.zeros((1 << _CACHE_BITS, 2), np.uint64)
    room = len(keys) + len(cache)
    merged = Counts(np.empty(room, np.uint64), np.empty(room, np.int64))
    size = _combine(keys, cache, *merged)
    return Counts(merged.keys[:size], merged.counts[:size])


@kernel
def _combine(keys: Keys, cache: Keys, merged: Keys, counts: Ints) -> int:
    size = 0
    for at in range(len(keys)):
        key = keys[at]
        prefetch(cache, (keys[min(at + _AHEAD, len(keys) - 1)] >> uint64(64 - _CACHE_BITS)) * 2)
        slot = key >> uint64(64 - _CACHE_BITS)
        old, count = cache[slot, 0], cache[slot, 1]
        is_same = uint64(0) - uint64(old == key)
        merged[at], counts[at] = old & ~is_same, count
        cache[slot, 0], cache[slot, 1] = key, (count & is_same) + uint64(1)
    for slot in range(len(cache)):
        merged[len(keys) + slot], counts[len(keys) + slot] = cache[slot, 0], cache[slot, 1]
    for at in range(len(merged)):
        key, count = merged[at], counts[at]
        merged[uint64(size)], counts[uint64(size)] = key, count
        size += key != NO_KEY
    return size


def split(counts: Counts) -> Parts:
    """Deal counts, which must be above 0, to their shards."""
    offsets = np.zeros(SHARDS + 1, np.int64)
    _measure(*counts, offsets[1:])
    np.cumsum(offsets, out=offsets)
    words = np.empty(offsets[-1], np.uint64)
    _deal(*counts, offsets.astype(np.uint64), words)
    return Parts(words, offsets)


@kernel
def _measure(keys: Keys, counts: Ints, sizes: Ints) -> None:
    for at in range(len(keys)):
        sizes[keys[at] >> TO_SHARD] += 1 + (counts[at] > 0xFF)


@kernel
def _deal(keys: Keys, counts: Ints, ends: Keys, words: Keys) -> None:
    for at in range(len(keys)):
        shard, rest, count = keys[at] >> TO_SHARD, keys[at] << SHARD_BITS, uint64(counts[at])
        if count > _BYTE:
            words[ends[shard]] = rest
            ends[shard] += uint64(1)
            rest = NO_KEY
        words[ends[shard]] = rest | count
        ends[shard] += uint64(1)


def add_up(part: Keys, shard: int) -> Counts:
    """The distinct keys of a part in ascending order, with their totals.

    Keys are hashes, so dealing them into as many buckets all but sorts them, in linear time.
    """
    keys, counts = np.empty(len(part), np.uint64), np.empty(len(part), np.int64)
    size = _add_up(part, np.zeros(2 * len(part) + 1, np.uint32), shard, keys, counts)
    return Counts(keys[:size], counts[:size])


@kernel
def _add_up(part: Keys, ends: NDArray[np.uint32], shard: int, keys: Keys, counts: Ints) -> int:
    buckets, at = len(ends) - 1, 0
    while at < len(part):
        word = part[uint64(at)]
        ends[place(word, buckets) + uint64(1)] += 1
        at += 1
        if not word & _BYTE:
            at += 1
    entries = 0
    for bucket in range(len(ends)):
        entries += ends[bucket]
        ends[bucket] = entries

    at = 0
    while at < len(part):
        word = part[uint64(at)]
        bucket, count = place(word, buckets), word & _BYTE
        at += 1
        if not count:
            count = part[at]
            at += 1
        to = ends[bucket]
        keys[to], counts[to] = uint64(shard) << TO_SHARD | word >> SHARD_BITS, count
        ends[bucket] = to + 1

    size = 0
    for at in range(entries):  # an insertion sort that merges equal keys
        key, total, to = keys[at], counts[at], size
        while to and keys[uint64(to - 1)] > key:
            to -= 1
        if to and keys[uint64(to - 1)] == key:
            counts[uint64(to - 1)] += total
            continue
        while to <= size:
            slot = uint64(to)
            key, keys[slot] = keys[slot], key
            total, counts[slot] = counts[slot], total
            to += 1
        size += 1
    return size
