"""Which lines reach training, and why the others do not."""

from collections.abc import Iterable, Sequence

import numpy as np

from workbench_mt.corpus.ingest import Side

REASONS = ("empty", "overlap", "duplicate", "ratio", "coverage", "too long")
"""In the order in which they apply. A line counts under the first that it fails."""

_EXACT, _CASELESS = range(2)


class Selection:
    """The lines of one file, or of two parallel files, that have passed every filter so far."""

    def __init__(self, sides: Sequence[Side]) -> None:
        self.sides = sides
        self.is_kept = np.ones(sides[0].text.rows, bool)
        self.dropped: dict[str, int] = {}
        self.first_dropped: dict[str, int] = {}
        """The number, from 1, of the first line dropped for each reason."""

    def drop_empty(self) -> None:
        self._drop("empty", [side.text.lengths == 0 for side in self.sides])

    def drop_overlap(self, held_out: Iterable[Side]) -> None:
        """Drop a line if any side is a held-out sentence, whatever its spacing and case."""
        keys = np.concatenate([side.keys[:, _CASELESS] for side in held_out])
        self._drop("overlap", [np.isin(side.keys[:, _CASELESS], keys) for side in self.sides])

    def drop_duplicates(self) -> None:
        """Keep the first of equal lines. Pairs are equal when both of their sides are."""
        keys = np.zeros(len(self.is_kept), np.uint64)
        for side in self.sides:
            keys = keys * np.uint64(0x9E3779B97F4A7C15) + side.keys[:, _EXACT]
        is_repeat = np.ones(len(keys), bool)
        is_repeat[np.unique(keys, return_index=True)[1]] = False
        self._drop("duplicate", [is_repeat])

    def drop_unbalanced(self, max_ratio: float) -> None:
        first, second = (side.text.lengths for side in self.sides)
        self._drop("ratio", [first > max_ratio * second, second > max_ratio * first])

    def drop_uncovered(self, is_known: np.ndarray, max_unknown: float) -> None:
        """The paper's filter: drop a line with over this share of words that are not known."""
        (text,) = (side.text for side in self.sides)
        shares = text.sum_rows(~is_known) / np.maximum(text.lengths, 1)
        self._drop("coverage", [shares > max_unknown])

    def drop_long(self, subwords_by_word: np.ndarray, max_length: int) -> None:
        lengths = (side.text.sum_rows(subwords_by_word) for side in self.sides)
        self._drop("too long", [length > max_length for length in lengths])

    def count_words(self, side: int, types: int) -> np.ndarray:
        """How often each word id occurs in the kept lines of one side."""
        counts = np.zeros(types, np.int64)
        for values in self.sides[side].text.selected_values(self.is_kept):
            counts += np.bincount(values, minlength=types)
        return counts

    def _drop(self, reason: str, failures: Sequence[np.ndarray]) -> None:
        lines = np.flatnonzero(np.logical_or.reduce(failures) & self.is_kept)
        self.is_kept[lines] = False
        self.dropped[reason] = len(lines)
        if len(lines):
            self.first_dropped[reason] = int(lines[0]) + 1
