"""A model as one file, which is mapped into memory and so opens at once.

In 64-bit words: a magic number and the format's version; the shards of each order in turn; an
index with a row for each shard; and four facts about the whole.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from workbench.errors import DataError
from workbench.files import atomic_path
from workbench_mt.ngram.counting import SHARDS
from workbench_mt.ngram.keys import Keys
from workbench_mt.ngram.table import LARGE_COUNT, LARGE_START, NGRAMS, START, Shard

VERSION = 1
_MAGIC = b"wb-ngram"
_FACTS = 4


@dataclass(frozen=True)
class Header:
    """What a model holds, besides the counts."""

    ngrams: list[int]
    """How many there are of each order."""
    tokens: int
    """The sum of all unigram counts but that of `<s>`."""
    lowercase: bool
    from_text: bool
    """If so, it has every part of each of its n-grams. Count files need not."""


def write_store(
    path: Path, shards: Iterable[Shard], *, tokens: int, lowercase: bool, from_text: bool
) -> Header:
    """Write a model from all the shards of its unigrams, then of its bigrams, and so on."""
    rows = []
    with atomic_path(path) as partial, partial.open("wb") as file:
        file.write(_MAGIC + VERSION.to_bytes(8, "little"))
        for shard in shards:
            rows.append((file.tell() // 8, *shard[1:]))
            file.write(shard.words.data)
        index = np.array(rows, np.int64).reshape(-1, SHARDS, len(Shard._fields))
        file.write(index.data)
        file.write(np.array([len(index), tokens, lowercase, from_text], np.int64).data)
    return Header(index[..., NGRAMS].sum(1).tolist(), tokens, lowercase, from_text)


def open_store(path: Path) -> tuple[Header, Keys, NDArray[np.int64]]:
    """A model's header, its words, and its index by order and shard."""
    damaged = DataError(f"{path} is not a whole language model; build it again with lm --force.")
    try:
        words = np.asarray(np.memmap(path, np.uint64, "r"))
    except (ValueError, FileNotFoundError):
        raise damaged from None
    if len(words) < 2 + _FACTS or words[0].tobytes() != _MAGIC:
        raise damaged
    if words[1] > VERSION:
        raise DataError(
            f"{path} has format {words[1]}, but this version reads up to {VERSION}; "
            "upgrade nmt-workbench, or build the model again."
        )
    order, tokens, lowercase, from_text = words[-_FACTS:].tolist()
    index_start = len(words) - _FACTS - order * SHARDS * len(Shard._fields)
    if not order or index_start < 2:
        raise damaged
    rows = words[index_start:-_FACTS].view(np.int64).reshape(order * SHARDS, -1)
    ends = rows[:, START] + rows[:, LARGE_START] + 2 * rows[:, LARGE_COUNT]
    if not np.array_equal(ends, np.append(rows[1:, START], index_start)):
        raise damaged
    index = rows.reshape(order, SHARDS, -1)
    header = Header(index[..., NGRAMS].sum(1).tolist(), tokens, bool(lowercase), bool(from_text))
    return header, words, index
