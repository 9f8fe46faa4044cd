"""The map and the reduce. Both are pure, whichever driver calls them.

The map turns words into ids, counts n-grams and deals them to shards. The reduce adds up one shard
of one order, and packs it as it will be stored.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from workbench.errors import ConfigError
from workbench_mt.ngram import keys as hashing
from workbench_mt.ngram.entries import read_entries
from workbench_mt.ngram.keys import BOS, NO_KEY, Keys
from workbench_mt.ngram.sources import Block, Input
from workbench_mt.ngram.table import Shard, Table, pack
from workbench_mt.ngram.tally import Counts, Parts, add_up, combine, split

REDUCE_BYTES = 56
"""The most that the reduce holds for each word of the parts that go in."""


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that a mapper or a reducer needs to know. Every one of them gets a copy."""

    order: int
    from_counts: bool = False
    lowercase: bool = False
    min_counts: Sequence[int] = (1,)
    """By order. The last one holds for the orders after it."""
    sample: float = 1.0
    """The share of sentences to count, chosen by their keys."""
    excluded: Table | None = None
    """Sentences not to count."""
    vocabulary: Table | None = None
    """If given, no n-gram with another word is counted."""
    wanted: Table | None = None
    """If given, no other n-gram is counted."""

    def min_count(self, order: int) -> int:
        return self.min_counts[min(order, len(self.min_counts)) - 1]


class Mapped(NamedTuple):
    tokens: int
    """The share of the sum of all unigram counts but that of `<s>`."""
    parts: list[Parts]
    """By order."""


class Counted(NamedTuple):
    tokens: int
    shards: Iterator[Shard]
    """All those of the unigrams, then those of the bigrams, and so on."""


class Driver(Protocol):
    def count(self, job: Job, inputs: Sequence[Input]) -> AbstractContextManager[Counted]:
        """Map all the input, and reduce each shard."""


def map_blocks(job: Job, blocks: Sequence[Block]) -> Mapped:
    """Count the n-grams in some of the input."""
    tokens, by_order = (_count_entries if job.from_counts else _count_text)(job, blocks)
    parts = []
    for counts in by_order:
        if job.wanted:
            counts = _select(counts, job.wanted.look_up(counts.keys) > 0)
        parts.append(split(counts))
    return Mapped(tokens, parts)


def reduce_parts(job: Job, order: int, shard: int, parts: Iterable[Keys], memory: int) -> Shard:
    """Add up the parts of one shard. Neither their order nor their number changes the result."""
    held, size, limit = [np.empty(0, np.uint64)], 0, memory // REDUCE_BYTES
    for part in parts:
        if size + len(part) > limit:
            held = [split(add_up(np.concatenate(held), shard)).words]
            size = len(held[0])
            if size + len(part) > limit * 0.9:
                raise ConfigError(
                    f"a 256th of the {order}-grams does not fit in the memory allowed; "
                    "raise --memory, or count less with --min-counts, --sample or --only."
                )
        held.append(part)
        size += len(part)
    counts = add_up(np.concatenate(held), shard)
    if job.min_count(order) > 1:
        counts = _select(counts, counts.counts >= job.min_count(order))
    return pack(counts)


def ngram_keys(ids: Keys, order: int) -> Iterator[Keys]:
    """For each order, the n-gram that ends at each token. Each array replaces the one before."""
    keys = hashing.unigram_keys(ids)
    yield keys
    for _ in range(1, order):
        hashing.lengthen(keys, ids)
        yield keys


def _count_text(job: Job, blocks: Sequence[Block]) -> tuple[int, Iterator[Counts]]:
    texts = (hashing.as_text(block.text, job.lowercase) for block in blocks)
    ids = np.concatenate([_chosen_sentences(job, hashing.sentence_ids(text)) for text in texts])
    tokens = int(np.count_nonzero(ids != BOS))
    _keep_to_vocabulary(job, ids)
    return tokens, map(combine, ngram_keys(ids, job.order))


def _chosen_sentences(job: Job, ids: Keys) -> Keys:
    if job.sample == 1 and not job.excluded:
        return ids
    lengths = hashing.sentence_lengths(ids)
    keys = hashing.run_keys(ids, lengths)
    is_chosen = keys <= job.sample * 2.0**64
    if job.excluded:
        is_chosen &= job.excluded.look_up(keys) == 0
    return ids[np.repeat(is_chosen, lengths)]


def _count_entries(job: Job, blocks: Sequence[Block]) -> tuple[int, Iterator[Counts]]:
    entries = (read_entries(block, job.lowercase) for block in blocks)
    ids, orders, counts = map(np.concatenate, zip(*entries, strict=True))
    unigrams = np.flatnonzero(orders == 1)
    tokens = sum(counts[unigrams[ids[orders.cumsum()[unigrams] - 1] != BOS]].tolist())
    _keep_to_vocabulary(job, ids)
    found = Counts(hashing.run_keys(ids, orders), counts)
    orders[(found.keys == NO_KEY) | (counts == 0)] = 0
    return tokens, (_select(found, orders == n + 1) for n in range(job.order))


def _keep_to_vocabulary(job: Job, ids: Keys) -> None:
    if job.vocabulary:
        ids[job.vocabulary.look_up(hashing.unigram_keys(ids)) == 0] = NO_KEY


def _select(counts: Counts, is_kept: np.ndarray) -> Counts:
    kept = np.flatnonzero(is_kept)
    return Counts(counts.keys[kept], counts.counts[kept])
