"""Rows of unequal length in two flat arrays, the form in which kernels take text."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

_CHUNK_ROWS = 1 << 16


class Ragged(NamedTuple):
    """Row `i` is `values[offsets[i]:offsets[i + 1]]`. Values are int32 and offsets int64."""

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_lengths(cls, values: np.ndarray, lengths: np.ndarray) -> "Ragged":
        offsets = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, out=offsets[1:])
        return cls(values, offsets)

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[int]]) -> "Ragged":
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        return cls.from_lengths(np.fromiter(chain.from_iterable(rows), np.int32), lengths)

    @classmethod
    def join(cls, pieces: Sequence["Ragged"]) -> "Ragged":
        """The rows of one or more pieces."""
        values = np.concatenate([piece.values for piece in pieces])
        return cls.from_lengths(values, np.concatenate([piece.lengths for piece in pieces]))

    @property
    def rows(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def row(self, index: int) -> np.ndarray:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def take(self, indices: np.ndarray) -> "Ragged":
        """The rows at `indices`, in that order."""
        starts = self.offsets[indices]
        lengths = self.offsets[indices + 1] - starts
        shifts = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
        shifts += np.arange(len(shifts))
        return Ragged.from_lengths(self.values.take(shifts, axis=0), lengths)

    def chunks(self) -> Iterator["Ragged"]:
        """Consecutive runs of rows, at least one, so that work on them needs little memory."""
        for start, stop in pairwise([*range(0, max(self.rows, 1), _CHUNK_ROWS), self.rows]):
            offsets = self.offsets[start : stop + 1]
            yield Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def spread(self, most: int | None, block: int) -> Iterator["Ragged"]:
        """All the rows, or the `most` that are evenly spaced, `block` of them at a time."""
        count = min(self.rows, most or self.rows)
        for start in range(0, count, block):
            yield self.take(np.arange(start, min(start + block, count)) * self.rows // count)

    def sum_rows(self, weights: np.ndarray) -> np.ndarray:
        """For each row, the sum of the whole numbers `weights[value]` over its values."""
        sums = []
        for chunk in self.chunks():
            running = np.concatenate([[0], np.cumsum(weights.take(chunk.values), dtype=np.int64)])
            sums.append(np.diff(running[chunk.offsets]))
        return np.concatenate(sums)

    def selected_values(self, is_selected: np.ndarray) -> Iterator[np.ndarray]:
        """The values of the selected rows, a chunk at a time."""
        start = 0
        for chunk in self.chunks():
            yield chunk.values[np.repeat(is_selected[start : start + chunk.rows], chunk.lengths)]
            start += chunk.rows
