"""The driver for one machine: map in threads, hold or spill what comes out, reduce by shard."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from workbench_mt.corpus.parallel import map_ahead
from workbench_mt.ngram.counting import REDUCE_BYTES, Counted, Job, map_blocks, reduce_parts
from workbench_mt.ngram.keys import Ints, Keys
from workbench_mt.ngram.sources import Block, Input, blocks_of, bundles
from workbench_mt.ngram.table import Shard
from workbench_mt.ngram.tally import SHARDS, Parts

_READER_BYTES = 16 << 20
_BUNDLE_CHARACTERS = (1 << 19, 1 << 22)
"""Below the first, a mapper's parts are too small to be worth another thread."""
_MAP_SHARE = 0.6


class _Shuffle:
    """The map's outputs, in memory while they fit and in a file after that, to be read by shard."""

    def __init__(self, order: int, room: int, spill: IO[bytes]) -> None:
        self._room, self._spill = room, spill
        self._outputs: list[list[tuple[Ints, Keys | int]]] = [[] for _ in range(order)]
        self.sizes = np.zeros((order, SHARDS), np.int64)

    def add(self, order: int, parts: Parts) -> None:
        if not len(parts.words):
            return
        self.sizes[order - 1] += np.diff(parts.offsets)
        if parts.words.nbytes <= self._room:
            self._room -= parts.words.nbytes
            self._outputs[order - 1].append((parts.offsets, parts.words))
        else:
            self._outputs[order - 1].append((parts.offsets, self._spill.tell()))
            self._spill.write(parts.words.data)
            self._spill.flush()

    def parts(self, order: int, shard: int) -> Iterator[Keys]:
        for offsets, where in self._outputs[order - 1]:
            start, end = offsets[shard : shard + 2].tolist()
            if not isinstance(where, int):
                yield where[start:end]
            elif start < end:  # Read, not mapped: mapped pages count towards the process's memory.
                data = os.pread(self._spill.fileno(), 8 * (end - start), where + 8 * start)
                yield np.frombuffer(data, np.uint64)


@dataclass(frozen=True)
class Local:
    """Counts within `memory` bytes, and spills into `folder`."""

    folder: Path
    memory: int = 2 << 30
    threads: int = 1
    progress: Callable[[float, float, str], None] = lambda done, total, note: None

    @property
    def _share(self) -> int:
        """The bytes for counts that wait, and as many for the work in hand.

        The rest is for reading, and the allocator's slack.
        """
        return max(self.memory - _READER_BYTES, self.memory // 2) * 2 // 5

    @contextmanager
    def count(self, job: Job, inputs: Sequence[Input]) -> Iterator[Counted]:
        with (
            tempfile.TemporaryFile(dir=self.folder) as spill,
            ThreadPoolExecutor(self.threads) as pool,
        ):
            shuffle = _Shuffle(job.order, self._share, spill)
            tokens = self._map(job, inputs, pool, shuffle)
            yield Counted(tokens, self._reduce(job, pool, shuffle))

    def _map(self, job: Job, inputs: Sequence[Input], pool: Executor, shuffle: _Shuffle) -> int:
        # Text has up to 3 tokens in 4 characters. Each is in 4 working arrays, and in each order.
        characters = self._share // (28 + 6 * job.order)
        least, most = _BUNDLE_CHARACTERS
        ahead = min(self.threads, max(characters // least - 1, 0))
        size = min(characters // (ahead + 1), most)
        tokens, total = 0, sum(given.size for given in inputs)

        def blocks() -> Iterator[Block]:
            done = 0
            for given in inputs:
                read = 0
                for block in blocks_of(given, size):
                    read += len(block.text)  # of a compressed file, this runs ahead
                    share = _MAP_SHARE * (done + min(read, given.size)) / max(total, 1)
                    self.progress(share, 1, f"counting {Path(given.name).name}")
                    yield block
                done += given.size

        for mapped in map_ahead(pool, partial(map_blocks, job), bundles(blocks(), size), ahead):
            tokens += mapped.tokens
            for order, parts in enumerate(mapped.parts, 1):
                shuffle.add(order, parts)
            del mapped, parts  # before the next is made
        return tokens

    def _reduce(self, job: Job, pool: Executor, shuffle: _Shuffle) -> Iterator[Shard]:
        def reduce(order: int, shard: int) -> Shard:
            return reduce_parts(job, order, shard, shuffle.parts(order, shard), self._share)

        done, total = 0, max(int(shuffle.sizes.sum()), 1)
        for order, sizes in enumerate(shuffle.sizes, 1):
            fit = self._share // (REDUCE_BYTES * max(int(sizes.max()), 1))
            ahead = min(max(fit - 1, 0), 8 * self.threads)
            shards = map_ahead(pool, partial(reduce, order), range(SHARDS), ahead)
            for size, shard in zip(sizes.tolist(), shards, strict=True):
                done += size
                share = _MAP_SHARE + (1 - _MAP_SHARE) * done / total
                self.progress(share, 1, f"storing {order}-grams")
                yield shard
