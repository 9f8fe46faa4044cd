"""A model as one file, which is mapped into memory and so opens at once.

In 64-bit words: a magic number and the format's version; the shards of each order in turn and, in
a filtered model, those of the sentences that it can score; an index with a row for each shard; and
the header.
"""

import mmap
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.errors import DataError
from workbench.files import atomic_path
from workbench_mt.ngram.table import LARGE_COUNT, LARGE_START, NGRAMS, START, Shard, Table
from workbench_mt.ngram.tally import SHARDS

VERSION = 1
_MAGIC = b"wb-ngram"
_SYNC_BYTES = 16 << 20


class Header(NamedTuple):
    """What a model holds, besides the counts."""

    order: int
    tokens: int
    """The sum of all unigram counts but that of `<s>`, before any cut-off or filter."""
    lowercase: bool
    is_closed: bool
    """If so, it has every part of each of its n-grams. Count files need not."""
    is_filtered: bool


def write_store(path: Path, header: Header, shards: Iterable[Shard]) -> list[int]:
    """Write a model, and return how many n-grams it has of each order."""
    rows, synced = [], 0
    with atomic_path(path) as partial, partial.open("wb") as file, ThreadPoolExecutor(1) as disk:
        file.write(_MAGIC + VERSION.to_bytes(8, "little"))
        syncing = disk.submit(os.fsync, file.fileno())
        for shard in shards:
            rows.append((file.tell() // 8, *shard[1:]))
            file.write(shard.words.data)
            # The disk works while later shards are reduced, and not only at the end.
            if file.tell() > synced + _SYNC_BYTES and syncing.done():
                syncing.result()
                syncing, synced = disk.submit(os.fsync, file.fileno()), file.tell()
        index = np.array(rows, np.int64).reshape(-1, SHARDS, len(Shard._fields))
        file.write(index.data)
        file.write(np.array(header, np.int64).data)
        syncing.result()
    return index[: header.order, :, NGRAMS].sum(1).tolist()


def open_store(path: Path) -> tuple[Header, list[Table]]:
    """A model's header, and its tables."""
    damaged = DataError(f"{path} is not a whole language model; build it again with lm --force.")
    try:
        with path.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        words = np.frombuffer(mapped, np.uint64)
    except ValueError, FileNotFoundError:
        raise damaged from None
    facts = len(Header._fields)
    if len(words) < 2 + facts or words[0].tobytes() != _MAGIC:
        raise damaged
    if words[1] > VERSION:
        raise DataError(
            f"{path} has format {words[1]}, but this version reads up to {VERSION}; "
            "upgrade nmt-workbench, or build the model again."
        )
    order, tokens, *flags = words[-facts:].tolist()
    header = Header(order, tokens, *map(bool, flags))
    tables = order + header.is_filtered
    index_start = len(words) - facts - tables * SHARDS * len(Shard._fields)
    if not order or index_start < 2:
        raise damaged
    rows = words[index_start:-facts].view(np.int64).reshape(tables * SHARDS, -1)
    ends = rows[:, START] + rows[:, LARGE_START] + 2 * rows[:, LARGE_COUNT]
    if not np.array_equal(ends, np.append(rows[1:, START], index_start)):
        raise damaged
    if 2 * len(mapped) > os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE:
        mapped.madvise(mmap.MADV_RANDOM)  # pages read ahead would be evicted before any use
    return header, [Table(words, index) for index in np.split(rows, tables)]
