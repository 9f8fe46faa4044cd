"""The map and the reduce. Both are pure: arrays in, arrays out, whichever driver calls them.

A shard is the n-grams of one order whose keys share their leading bits.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench_mt.ngram.keys import EOS, Keys, ngram_keys

SHARD_BITS = 8
SHARDS = 1 << SHARD_BITS


class Counts(NamedTuple):
    """Distinct keys in ascending order, and how often each was seen."""

    keys: Keys
    counts: NDArray[np.int64]

    def shard_offsets(self) -> NDArray[np.int64]:
        """Shard `s` is the entries from `offsets[s]` up to `offsets[s + 1]`."""
        firsts = np.arange(SHARDS, dtype=np.uint64) << np.uint64(64 - SHARD_BITS)
        return np.append(np.searchsorted(self.keys, firsts), len(self.keys))


class Sentences(NamedTuple):
    """A piece of text, as `sentence_ids` gives it."""

    ids: Keys

    @property
    def tokens(self) -> int:
        """Its share of the sum of all unigram counts but that of `<s>`."""
        return len(self.ids) - int(np.count_nonzero(self.ids == EOS))


class Entries(NamedTuple):
    """A piece of a count file, an element for each line."""

    keys: Keys
    orders: NDArray[np.int64]
    counts: NDArray[np.int64]
    tokens: int


Piece = Sentences | Entries


def map_counts(piece: Piece, order: int) -> Counts:
    """Count the n-grams of one order in a piece of the input."""
    if isinstance(piece, Entries):
        wanted = (piece.orders == order) & (piece.counts > 0)
        return _add_up(piece.keys[wanted], piece.counts[wanted])
    keys = ngram_keys(piece.ids, order)
    keys.sort()
    starts = _run_starts(keys)
    return Counts(keys[starts], np.diff(starts, append=len(keys)))


def reduce_counts(parts: Sequence[Counts]) -> Counts:
    """Add up counts. The result depends neither on their order nor on how they were grouped."""
    if len(parts) == 1:
        return parts[0]
    keys = np.concatenate([np.empty(0, np.uint64), *(part.keys for part in parts)])
    counts = np.concatenate([np.empty(0, np.int64), *(part.counts for part in parts)])
    return _add_up(keys, counts)


def _add_up(keys: Keys, counts: NDArray[np.int64]) -> Counts:
    ascending = np.argsort(keys, kind="stable")  # a merge, where the keys come in sorted runs
    keys = keys[ascending]
    starts = _run_starts(keys)
    return Counts(keys[starts], np.add.reduceat(counts[ascending], starts))


def _run_starts(keys: Keys) -> NDArray[np.int64]:
    is_first = np.ones(len(keys), np.bool_)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    return np.flatnonzero(is_first)
