"""Which lines reach training, and why the others do not."""

from collections.abc import Iterable, Sequence

import numpy as np

from workbench_mt.corpus.ingest import Side
from workbench_mt.corpus.keys import CASELESS, EXACT
from workbench_mt.corpus.numbering import MIXER

REASONS = ("empty", "held out", "overlap", "duplicate", "ratio", "coverage", "too long")
"""In the order in which they apply. A line counts under the first that it fails."""

_EXAMPLES = 3


class Selection:
    """The lines of one file, or of two parallel files, that have passed every filter so far."""

    def __init__(self, sides: Sequence[Side]) -> None:
        self.sides = sides
        self.is_kept = np.ones(sides[0].text.rows, bool)
        self.dropped: dict[str, int] = {}
        self.examples: dict[str, list[int]] = {}
        """The first few rows that were dropped for each reason."""

    def drop_empty(self) -> None:
        self._drop("empty", [side.text.lengths == 0 for side in self.sides])

    def hold_out(
        self, size: int, seed: int, others: Sequence[Side], max_ratio: float | None, max_words: int
    ) -> np.ndarray:
        """Take up to `size` sound pairs, in the order of their draw, with no sentence twice.

        The draw hashes each pair with the seed, so it does not depend on the order of lines.
        """
        draws = np.full(len(self.is_kept), seed, np.uint64)
        for side in self.sides:
            draws = (draws * MIXER ^ side.keys[:, EXACT]) * MIXER
            draws ^= draws >> 32
        is_sound = self.is_kept & ~self._is_unbalanced(max_ratio)
        for side in self.sides:
            is_sound &= side.text.lengths <= max_words
            for other in others:
                is_sound &= ~_is_among(side.keys[:, CASELESS], other.keys[:, CASELESS])
        rows = np.flatnonzero(is_sound)[np.argsort(draws[is_sound], kind="stable")]
        for side in self.sides:
            rows = rows[~_is_repeat(side.keys[rows, CASELESS])]
        self._drop("held out", [np.isin(np.arange(len(draws)), rows[:size])])
        return rows[:size]

    def drop_overlap(self, held_out: Iterable[Side]) -> None:
        """Drop a line if any side is a held-out sentence, whatever its spacing and case."""
        keys = np.concatenate([side.keys[:, CASELESS] for side in held_out])
        self._drop("overlap", [_is_among(side.keys[:, CASELESS], keys) for side in self.sides])

    def drop_duplicates(self) -> None:
        """Keep the first of equal lines. Pairs are equal when both of their sides are."""
        keys = np.zeros(len(self.is_kept), np.uint64)
        for side in self.sides:
            keys = keys * MIXER + side.keys[:, EXACT]
        self._drop("duplicate", [_is_repeat(keys)])

    def drop_unbalanced(self, max_ratio: float | None) -> None:
        self._drop("ratio", [self._is_unbalanced(max_ratio)])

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

    def _is_unbalanced(self, max_ratio: float | None) -> np.ndarray:
        if not max_ratio:
            return np.zeros_like(self.is_kept)
        first, second = (side.text.lengths for side in self.sides)
        return (first > max_ratio * second) | (second > max_ratio * first)

    def _drop(self, reason: str, failures: Sequence[np.ndarray]) -> None:
        lines = np.flatnonzero(np.logical_or.reduce(failures) & self.is_kept)
        self.is_kept[lines] = False
        self.dropped[reason] = len(lines)
        self.examples[reason] = lines[:_EXAMPLES].tolist()


def _is_repeat(keys: np.ndarray) -> np.ndarray:
    """Which keys came before. Sorting values alone is quick, and leaves few rows to look at."""
    ordered = np.sort(keys)
    is_repeat = _is_among(keys, ordered[1:][ordered[1:] == ordered[:-1]])
    rows = np.flatnonzero(is_repeat)
    is_repeat[rows[np.unique(keys[rows], return_index=True)[1]]] = False
    return is_repeat


def _is_among(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """`np.isin` for hashes. Their leading bits rule most of them out."""
    is_possible = np.zeros(1 << 22, bool)
    is_possible[wanted >> 42] = True
    is_found = is_possible[keys >> 42]
    is_found[is_found] = np.isin(keys[is_found], wanted)
    return is_found
