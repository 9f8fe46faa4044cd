"""Numbering pieces of text by their hashes, inside a kernel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench_mt.kernel import helper


class Pieces(NamedTuple):
    """An open-addressed table of number + 1, and by number a hash and where it was first seen."""

    slots: NDArray[np.int32]
    hashes: NDArray[np.int64]
    spans: NDArray[np.int64]
    size: NDArray[np.int64]

    @classmethod
    def with_room(cls, room: int) -> Pieces:
        """Pages that stay unused cost nothing."""
        slots = np.zeros(1 << (room + room // 2).bit_length(), np.int32)
        hashes, spans = np.empty(room, np.int64), np.empty((room, 2), np.int64)
        return cls(slots, hashes, spans, np.zeros(1, np.int64))

    def first_spans(self) -> list[list[int]]:
        """The start and end of each distinct piece."""
        return self.spans[: self.size[0]].tolist()


@helper
def number_of(pieces: Pieces, key: int, start: int, end: int) -> int:
    """The number of the piece with this hash: the next one, if it is new."""
    slots, hashes, spans, size = pieces
    slot = key >> 32 & len(slots) - 1
    while slots[slot] and hashes[slots[slot] - 1] != key:
        slot = slot + 1 & len(slots) - 1
    if not slots[slot]:
        hashes[size[0]], spans[size[0], 0], spans[size[0], 1] = key, start, end
        slots[slot] = size[0] = size[0] + 1
    return slots[slot] - 1
