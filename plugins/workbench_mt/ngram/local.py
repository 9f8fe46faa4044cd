"""The driver for one machine: map in threads, hold or spill what comes out, reduce by shard."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from workbench.errors import ConfigError, DataError
from workbench_mt.ngram.counting import SHARDS, Counts, Piece, Sentences, map_counts, reduce_counts
from workbench_mt.ngram.store import Header, write_store
from workbench_mt.ngram.table import Shard, pack

_ENTRY_BYTES = 16
_READER_BYTES = 24 << 20
_REDUCE_BYTES = 80
"""The most that reducing and packing hold for each entry that goes in."""


@dataclass(frozen=True)
class Plan:
    """How the memory is shared out: between counts that wait, and the work in hand."""

    order: int
    memory: int
    threads: int = 1

    @property
    def share(self) -> int:
        """The bytes for each of the two. The rest is for reading, and the allocator's slack."""
        return max(self.memory - _READER_BYTES, self.memory // 4) * 2 // 5

    @property
    def sorts(self) -> int:
        """How many orders are counted at once."""
        return min(self.threads, self.order)

    @property
    def piece_size(self) -> int:
        """In tokens. Each takes up an id, a copy of that, and a place in every running sort."""
        return self.share // (16 + 44 * self.sorts)

    @property
    def reduce_size(self) -> int:
        """In entries, over all the shards being reduced at once."""
        return self.share // _REDUCE_BYTES


class _Shuffle:
    """The map's outputs, in memory while they fit and in a file after that, to be read by shard."""

    def __init__(self, plan: Plan, spill: IO[bytes]) -> None:
        self._room, self._spill = plan.share, spill
        self._outputs: list[list[tuple[NDArray[np.int64], Counts | int]]]
        self._outputs = [[] for _ in range(plan.order)]
        self.sizes = np.zeros((plan.order, SHARDS), np.int64)

    def extend(self, orders: Iterable[int], outputs: Iterable[Counts]) -> None:
        for order, counts in zip(orders, outputs, strict=True):
            if len(counts.keys):
                self._add(order, counts)

    def _add(self, order: int, counts: Counts) -> None:
        offsets = counts.shard_offsets()
        self.sizes[order - 1] += np.diff(offsets)
        if (size := _ENTRY_BYTES * len(counts.keys)) <= self._room:
            self._room -= size
            self._outputs[order - 1].append((offsets, counts))
        else:
            self._outputs[order - 1].append((offsets, self._spill.tell()))
            self._spill.writelines(array.data for array in counts)
            self._spill.flush()

    def parts(self, order: int, shard: int) -> Iterator[Counts]:
        for offsets, where in self._outputs[order - 1]:
            start, end = offsets[shard : shard + 2].tolist()
            if start == end:
                continue
            if isinstance(where, Counts):
                yield Counts(where.keys[start:end], where.counts[start:end])
                continue
            # Read, not mapped: mapped pages would count towards the process's memory.
            keys, counts = (
                os.pread(self._spill.fileno(), 8 * (end - start), where + 8 * first)
                for first in (start, int(offsets[-1]) + start)
            )
            yield Counts(np.frombuffer(keys, np.uint64), np.frombuffer(counts, np.int64))


def build_model(
    pieces: Iterable[Piece],
    path: Path,
    plan: Plan,
    *,
    lowercase: bool = False,
    progress: Callable[[float, float, str], None] = lambda done, total, note: None,
) -> Header:
    """Count `pieces`, each of at most `plan.piece_size` tokens, into a model at `path`."""
    orders, tokens, from_text = range(1, plan.order + 1), 0, True
    with ThreadPoolExecutor(plan.threads) as pool, tempfile.TemporaryFile(dir=path.parent) as spill:
        shuffle = _Shuffle(plan, spill)
        for piece in pieces:
            for first in range(0, plan.order, plan.sorts):
                batch = orders[first : first + plan.sorts]
                shuffle.extend(batch, pool.map(partial(map_counts, piece), batch))
            tokens += piece.tokens
            from_text &= isinstance(piece, Sentences)
            del piece  # before the next is read
            progress(0, plan.order, f"{tokens:,} tokens counted")
        if not tokens:
            missing = "words" if from_text else "unigram counts"
            raise DataError(f"the input has no {missing}, which a model needs; give some that has.")

        def shards() -> Iterator[Shard]:
            for order in orders:
                progress(order - 1, plan.order, f"storing {order}-grams")
                fit = plan.reduce_size // max(1, int(shuffle.sizes[order - 1].max()))
                step = max(1, min(fit, SHARDS // 8))
                for first in range(0, SHARDS, step):
                    batch = range(first, min(first + step, SHARDS))
                    yield from pool.map(partial(_reduce_shard, shuffle, plan, order), batch)

        return write_store(path, shards(), tokens=tokens, lowercase=lowercase, from_text=from_text)


def _reduce_shard(shuffle: _Shuffle, plan: Plan, order: int, shard: int) -> Shard:
    held: list[Counts] = []
    size = 0
    for part in shuffle.parts(order, shard):
        if size + len(part.keys) > plan.reduce_size:
            held = [reduce_counts(held)]
            size = len(held[0].keys)
            if size + len(part.keys) > plan.reduce_size:
                needed = (3 * _REDUCE_BYTES * int(shuffle.sizes.max()) + _READER_BYTES >> 20) + 1
                raise ConfigError(
                    f"one shard of the {order}-grams does not fit in the memory allowed; "
                    f"give --memory {needed}M or more."
                )
        held.append(part)
        size += len(part.keys)
    return pack(reduce_counts(held))
