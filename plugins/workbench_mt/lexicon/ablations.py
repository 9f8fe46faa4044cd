"""A lexicon made smaller, or wrong, on purpose. Arrays have a row for each pair, as in `rules`."""

import hashlib
from collections.abc import Sequence

import numpy as np

_NEIGHBOURS = 32


def commonest(pairs: np.ndarray, counts: np.ndarray, running: np.ndarray, most: int) -> np.ndarray:
    """Which pairs are the `most` most often linked; in a tie, those of commoner words.

    `running` is (2, words): how often each word occurs in each language.
    """
    order = np.lexsort((-running[[0, 1], pairs].sum(axis=1), -counts))
    return np.argsort(order) < most


def withheld(pairs: np.ndarray, words: Sequence[str], share: float, seed: int) -> np.ndarray:
    """Which pairs to set aside. It goes by their spelling, so all lexicons agree on a pair."""
    keys = ("\t".join([str(seed), *sorted(words[w] for w in pair)]) for pair in pairs.tolist())
    hashes = b"".join(hashlib.blake2b(key.encode(), digest_size=4).digest() for key in keys)
    return np.frombuffer(hashes, "<u4") < share * 2**32


def shuffled(pairs: np.ndarray, chances: np.ndarray, running: np.ndarray, seed: int) -> np.ndarray:
    """The pairs, with each word of the second language in the place of another about as common.

    The same words have entries as before, so as much of the text is substituted.
    """
    rng, seconds = np.random.default_rng(seed), pairs[:, 1]
    stand_ins = np.arange(running.shape[1])
    with_entry = np.unique(seconds[chances[:, 1] > 0])
    for group in (with_entry, np.setdiff1d(seconds, with_entry)):
        by_frequency = group[np.argsort(running[1, group], kind="stable")]
        for neighbours in np.array_split(by_frequency, max(1, len(group) // _NEIGHBOURS)):
            ring = rng.permutation(neighbours)
            stand_ins[ring] = np.roll(ring, 1)
    return np.stack([pairs[:, 0], stand_ins[seconds]], axis=1)
