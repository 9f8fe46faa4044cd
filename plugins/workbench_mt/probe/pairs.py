"""The word pairs that a probe learns from and is tested on."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from workbench.errors import DataError
from workbench_mt.corpus.store import Corpus
from workbench_mt.lexicon.store import read_lexicon

Pair = tuple[str, str]

_PAPER_SIZES = {"train": 30_000, "valid": 1_159, "test": 4_000}
_FEWEST_PAIRS = 16
"""Fewer leave no pair for validation."""
_SPLIT_SEED = 0


def read_pairs(path: Path, corpus: Corpus) -> set[Pair]:
    """A lexicon's pairs in the corpus's order of languages, whichever way they are drawn."""
    forward, backward = read_lexicon(path, corpus.languages).values()
    pairs = {(word, other) for word, found in forward.items() for other, _ in found}
    return pairs | {(other, word) for word, found in backward.items() for other, _ in found}


def single_entries(pairs: Collection[Pair], corpus: Corpus) -> dict[Pair, list[int]]:
    """The pairs whose words are one subword each, in alphabetical order, with those subwords."""
    ordered = sorted(pairs)
    spelt = corpus.encode_words([word for pair in ordered for word in pair])
    is_single = (spelt.lengths == 1).reshape(-1, 2).all(axis=1)
    firsts = spelt.values[spelt.offsets[:-1]].reshape(-1, 2)
    return {ordered[row]: firsts[row].tolist() for row in np.flatnonzero(is_single)}


def splits(pairs: np.ndarray, folds: int) -> list[dict[str, np.ndarray]]:
    """Divide (N, 2) pairs in the paper's proportions, up to `folds` times, testing no pair twice.

    The same pairs always divide alike.
    """
    if len(pairs) < _FEWEST_PAIRS:
        raise DataError(
            f"only {len(pairs)} pairs of the lexicon have one subword on each side, and a probe "
            f"needs {_FEWEST_PAIRS}; prepare the corpus with more merges, or keep more pairs."
        )
    shuffled = np.random.default_rng(_SPLIT_SEED).permutation(pairs)
    share = len(pairs) / sum(_PAPER_SIZES.values())
    valid, test = (round(share * _PAPER_SIZES[part]) for part in ("valid", "test"))
    turned = (np.roll(shuffled, -fold * test, 0) for fold in range(min(folds, len(pairs) // test)))
    return [
        {"train": rows[test + valid :], "valid": rows[test : test + valid], "test": rows[:test]}
        for rows in turned
    ]
