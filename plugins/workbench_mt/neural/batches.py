"""Packing examples into batches of one fixed shape, with almost no padding.

Shapes: N examples, R rows, S source slots and T target slots in a row.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numba import njit

from workbench_mt.corpus.store import PAD

TOKENS, POSITIONS, LANGUAGES, SEGMENTS = range(4)
_SHORTEST_ROW = 32
_LOOKAHEAD = 1.3


class Examples(NamedTuple):
    """Examples of any objective, one a row. The arrays of tokens mean what they do in `Noised`."""

    source: np.ndarray
    source_lengths: np.ndarray
    labels: np.ndarray
    previous: np.ndarray
    positions: np.ndarray
    target_lengths: np.ndarray
    source_languages: np.ndarray
    target_languages: np.ndarray


class Batch(NamedTuple):
    """Several examples share a row, each under its own segment number; segment 0 is padding."""

    source: np.ndarray
    """(4, R, S): TOKENS, POSITIONS, LANGUAGES and SEGMENTS of the encoder's input."""
    target: np.ndarray
    """(4, R, T): the same for the decoder."""
    predicted: np.ndarray
    """The flat slots that predict a label: the decoder's or, without one, the encoder's."""
    labels: np.ndarray
    source_tokens: int
    target_tokens: int

    def rows(self, start: int, stop: int, uses_decoder: bool, multiple: int = 1) -> "Batch":
        """Some of the rows. `PAD` labels, which count for nothing, make theirs up to a multiple."""
        source, target = (np.ascontiguousarray(side[:, start:stop]) for side in self[:2])
        slots = (target if uses_decoder else source).shape[2]
        is_kept = (start * slots <= self.predicted) & (self.predicted < stop * slots)
        count = int(is_kept.sum())
        filling = 0, -count % multiple
        predicted = np.pad(self.predicted[is_kept] - start * slots, filling)
        labels = np.pad(self.labels[is_kept], filling, constant_values=PAD)
        read = int(np.count_nonzero(source[SEGMENTS]))
        return Batch(source, target, predicted, labels, read, count)


class Dataset(Protocol):
    """A sequence of visits to sentences, which goes on pass after pass."""

    size: int
    longest: tuple[int, int]
    """Bounds on the source and target length of an example."""
    uses_decoder: bool

    def examples(self, visits: np.ndarray) -> Examples:
        """A pure function of the visits' numbers."""


class Geometry(NamedTuple):
    rows: int
    source_slots: int
    target_slots: int


def pack(examples: Examples, geometry: Geometry, uses_decoder: bool) -> tuple[Batch, np.ndarray]:
    """Fill one batch, favouring the first examples. Also returns which of them found room."""
    rows, source_slots, target_slots = geometry
    # The batch's worth at the front goes in longest first; those behind it only plug gaps.
    sizes = np.maximum(
        examples.source_lengths / source_slots, examples.target_lengths / target_slots
    )
    front = min(
        np.searchsorted(examples.source_lengths.cumsum(), rows * source_slots, "right"),
        np.searchsorted(examples.target_lengths.cumsum(), rows * target_slots, "right"),
    )
    order = np.lexsort((-sizes, np.arange(len(sizes)) >= front))
    source = np.zeros((4, rows, source_slots), np.int64)
    target = np.zeros((4, rows, target_slots), np.int64)
    source[TOKENS] = target[TOKENS] = PAD
    predicted, labels = np.zeros((2, rows * target_slots), np.int64)
    used = np.zeros((2, rows), np.int64)
    is_packed = np.zeros(len(sizes), np.bool_)
    _fill(examples, order, uses_decoder, source, target, predicted, labels, used, is_packed)
    read, count = used.sum(1).tolist()
    return Batch(source, target, predicted[:count], labels[:count], read, count), is_packed


@njit(cache=True, nogil=True)
def _fill(
    examples: Examples,
    order: np.ndarray,
    uses_decoder: bool,
    source: np.ndarray,
    target: np.ndarray,
    predicted: np.ndarray,
    labels: np.ndarray,
    used: np.ndarray,
    is_packed: np.ndarray,
) -> None:
    _, rows, source_slots = source.shape
    target_slots = target.shape[2]
    count = 0
    for n in order:
        source_length, target_length = examples.source_lengths[n], examples.target_lengths[n]
        # Choose the row whose free space is most like the example, so both sides fill together.
        row, best = -1, -1.0
        for r in range(rows):
            source_free, target_free = source_slots - used[0, r], target_slots - used[1, r]
            if source_length <= source_free and target_length <= target_free:
                match = source_length * source_free / source_slots**2
                match += target_length * target_free / target_slots**2
                if match > best:
                    row, best = r, match
        if row < 0:
            continue
        s, t = used[0, row], used[1, row]
        for i in range(source_length):
            source[TOKENS, row, s + i] = examples.source[n, i]
            source[POSITIONS, row, s + i] = i
            source[LANGUAGES, row, s + i] = examples.source_languages[n]
            source[SEGMENTS, row, s + i] = n + 1
        for i in range(target_length):
            target[TOKENS, row, t + i] = examples.previous[n, i]
            target[POSITIONS, row, t + i] = examples.positions[n, i]
            target[LANGUAGES, row, t + i] = examples.target_languages[n]
            target[SEGMENTS, row, t + i] = n + 1
            if uses_decoder:
                predicted[count] = row * target_slots + t + i
            else:
                predicted[count] = row * source_slots + s + examples.positions[n, i]
            labels[count] = examples.labels[n, i]
            count += 1
        used[0, row] += source_length
        used[1, row] += target_length
        is_packed[n] = True


@dataclass
class Position:
    """A place in the data: the next visit to draw, and those drawn that have not found room."""

    drawn: int = 0
    waiting: list[int] = field(default_factory=list)


class Packer:
    """Cuts a dataset into batches of about `tokens` slots on their longer side.

    Attention costs the square of a row's length, so rows are as short as the longest example
    allows. The two sides' lengths are in the proportion of the data's.
    """

    def __init__(self, dataset: Dataset, tokens: int) -> None:
        self.dataset = dataset
        sample = dataset.examples(np.arange(min(dataset.size, 4096)))
        source_mean = float(sample.source_lengths.mean())
        target_mean = float(sample.target_lengths.mean()) if dataset.uses_decoder else source_mean
        mean = max(source_mean, target_mean)
        shares = source_mean / mean, target_mean / mean
        row = max(_SHORTEST_ROW, *(n / s for n, s in zip(dataset.longest, shares, strict=True)))
        rows = max(1, int(tokens / row))
        row = max(row, tokens // rows)
        self.geometry = Geometry(rows, *(math.ceil(row * share) for share in shares))
        self._window = math.ceil(_LOOKAHEAD * rows * row / mean) + 8

    def take(self, position: Position, end: float = math.inf) -> Batch:
        """The batch at `position`, which moves on. Visits from `end` on are not drawn."""
        drawn = int(min(end, position.drawn + self._window - len(position.waiting)))
        visits = np.array([*position.waiting, *range(position.drawn, drawn)], np.int64)
        examples = self.dataset.examples(visits)
        batch, is_packed = pack(examples, self.geometry, self.dataset.uses_decoder)
        position.drawn, position.waiting = drawn, visits[~is_packed].tolist()
        return batch

    def one_pass(self) -> Iterator[Batch]:
        """Batches that hold each of the first `size` visits once."""
        position = Position()
        while position.drawn < self.dataset.size or position.waiting:
            yield self.take(position, self.dataset.size)
