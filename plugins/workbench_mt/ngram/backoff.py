"""Stupid Backoff (Brants et al., 2007), computed at scoring time from absolute counts.

    S(w | h) = f(h w) / f(h)                       if f(h w) > 0 and f(h) > 0
             = 0.4 S(w | h less its first token)   otherwise
    S(w)     = max(f(w), 1) / N

These are scores and not probabilities.
"""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from workbench_mt.ngram.keys import BOS, EOS, NO_KEY, Keys, extend, sentence_ids
from workbench_mt.ngram.sources import cut_blocks
from workbench_mt.ngram.store import open_store
from workbench_mt.ngram.table import look_up

BACKOFF = 0.4
_BATCH_BYTES = 1 << 16
"""Small enough for a batch's working arrays to stay in the cache."""


class Scores(NamedTuple):
    """An element for each sentence."""

    log10: NDArray[np.float64]
    words: NDArray[np.int64]
    unknown: NDArray[np.int64]


class LanguageModel:
    """A stored model, ready to score."""

    def __init__(self, path: Path) -> None:
        self.header, self._words, self._index = open_store(path)

    def score(self, lines: Iterable[str]) -> Scores:
        """Score sentences whose words are apart by spaces."""
        return self.score_blocks(["".join(f"{line}\n" for line in lines).encode()])

    def score_blocks(self, blocks: Iterable[bytes]) -> Scores:
        """Score the lines in blocks of UTF-8."""
        batches = [self._score_batch(block) for block in cut_blocks(blocks, _BATCH_BYTES)]
        return Scores(*map(np.concatenate, zip(*batches or [self._score_batch(b"")], strict=True)))

    def _score_batch(self, block: bytes) -> Scores:
        ids = sentence_ids(block, lowercase=self.header.lowercase, keep_empty=True)
        counts = np.zeros((len(self._index), len(ids)), np.int64)  # of n-grams, by their last token
        keys, asked = np.zeros((2, len(ids)), np.uint64)
        places, found = np.empty((2, len(ids)), np.int64)
        for n, shards in enumerate(self._index):
            size = _lengthen(ids, n, self.header.from_text, counts, keys, asked, places)
            look_up(self._words, shards, asked[:size], found)
            counts[n, places[:size]] = found[:size]
        sentences = np.count_nonzero(ids == EOS)
        scores = Scores(np.zeros(sentences), *np.zeros((2, sentences), np.int64))
        _back_off(ids, counts, float(self.header.tokens), *scores)
        return scores


@njit(cache=True, nogil=True)
def _lengthen(
    ids: Keys,
    n: int,
    from_text: bool,
    counts: NDArray[np.int64],
    keys: Keys,
    asked: Keys,
    places: NDArray[np.int64],
) -> int:
    """Turn the keys of n-grams into those of (n + 1)-grams, and list those worth looking up."""
    size = 0
    for at in range(len(ids) - 1, -1, -1):
        if n == 0:
            keys[at], wanted = extend(NO_KEY, ids[at]), True
        elif ids[at] == BOS or keys[at - 1] == NO_KEY:
            keys[at], wanted = NO_KEY, False
        else:
            keys[at] = extend(keys[at - 1], ids[at])
            wanted = (not from_text) | (counts[n - 1, at - 1] > 0) & (counts[n - 1, at] > 0)
        asked[size], places[size] = keys[at], at
        size += wanted
    return size


@njit(cache=True, nogil=True)
def _back_off(
    ids: Keys,
    counts: NDArray[np.int64],
    tokens: float,
    log10: NDArray[np.float64],
    words: NDArray[np.int64],
    unknown: NDArray[np.int64],
) -> None:
    sentence = start = 0
    product = 1.0  # a logarithm for each token would take longer than the look-ups
    for at in range(len(ids)):
        if ids[at] == BOS:
            start = at
            continue
        n = min(at - start, len(counts) - 1)
        while n and not (counts[n, at] and counts[n - 1, at - 1]):
            product *= BACKOFF
            n -= 1
        product *= counts[n, at] / counts[n - 1, at - 1] if n else max(counts[0, at], 1) / tokens
        if ids[at] == EOS or not 1e-200 < product < 1e200:
            log10[sentence] += math.log10(product)
            product = 1.0
        if ids[at] == EOS:
            sentence += 1
        else:
            words[sentence] += 1
            unknown[sentence] += counts[0, at] == 0
