"""Stupid Backoff (Brants et al., 2007), computed at scoring time from absolute counts.

    S(w | h) = f(h w) / f(h)                       if f(h w) > 0 and f(h) > 0
             = 0.4 S(w | h less its first token)   otherwise
    S(w)     = max(f(w), 1) / N

These are scores and not probabilities. A token's score depends only on its window: itself and its
history. The hypotheses of a sentence share most windows, so a batch scores each of them once.
"""

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from workbench.errors import DataError
from workbench_mt.corpus.parallel import map_ahead
from workbench_mt.kernel import kernel
from workbench_mt.ngram import keys as hashing
from workbench_mt.ngram.keys import BOS, EOS, NO_KEY, ODD, Ints, Keys, extend
from workbench_mt.ngram.store import open_store

BACKOFF = 0.4
_BATCH_LINES = 2400
"""Few enough for a batch's working arrays to stay in the cache."""
_CACHE_BITS = 13

Places = NDArray[np.uint32]
Floats = NDArray[np.float64]


class Scores(NamedTuple):
    """The first three have an element for each sentence, and the others one for each order."""

    log10: Floats
    words: Ints
    unknown: Ints
    ngrams: Ints
    """How many n-grams end at the tokens that were scored."""
    hits: Ints
    """How many of those the model has."""

    @property
    def hit_rates(self) -> list[float]:
        return (self.hits / np.maximum(self.ngrams, 1)).round(4).tolist()


class LanguageModel:
    """A stored model, ready to score."""

    def __init__(self, path: Path, name: str | None = None, threads: int = 1) -> None:
        self.name, self.threads = name or str(path), threads
        self.header, self._tables = open_store(path)

    def word_counts(self, words: list[str]) -> Ints:
        """How often each word was seen."""
        ids = hashing.word_ids(words, self.header.lowercase)
        return self._tables[0].look_up(hashing.unigram_keys(ids))

    def score(self, lines: Sequence[str]) -> Scores:
        """Score sentences whose words are apart by white space."""
        starts = range(0, len(lines), _BATCH_LINES)
        return self.score_texts("\n".join([*lines[at : at + _BATCH_LINES], ""]) for at in starts)

    def score_texts(self, texts: Iterable[str]) -> Scores:
        """Score the lines in strings of whole lines."""
        if self.threads == 1:  # Handing a batch to another thread costs a tenth of scoring it.
            batches = list(map(self._score_batch, texts))
        else:
            with ThreadPoolExecutor(self.threads) as pool:
                batches = list(map_ahead(pool, self._score_batch, texts, 2 * self.threads - 2))
        *by_sentence, hits = zip(*(batches or [self._score_batch("")]), strict=True)
        log10, words, unknown = map(np.concatenate, by_sentence)
        # `</s>` is scored, and `<s>` can only begin an n-gram.
        ngrams = [np.maximum(words + 2 - max(n, 1), 0).sum() for n in range(self.header.order)]
        return Scores(log10, words, unknown, np.array(ngrams), np.sum(hits, 0))

    def _score_batch(self, lines: str) -> tuple[Floats, Ints, Ints, Ints]:
        """As `Scores`, without `ngrams`."""
        header, text = self.header, hashing.as_text(lines, self.header.lowercase)
        ids = hashing.sentence_ids(text, keep_empty=True)
        if header.is_filtered and not self._tables[-1].look_up(hashing.sentence_keys(ids)).all():
            raise DataError(
                f"{self.name} has only the n-grams of other n-best lists, so these scores would be "
                "wrong; name every list in its --only, or use a model built without that."
            )
        # Window 0 stands for nothing: it comes before `<s>`, and has no n-grams.
        windows, before, depths, uses, places = by_place = np.empty((5, len(ids) + 2), np.uint32)
        last, keys, asked = by_key = np.empty((3, len(ids) + 2), np.uint64)
        by_place[:, 0] = by_key[:, 0] = 0
        cache = np.zeros(1 << _CACHE_BITS, np.uint32)
        size = _find_windows(ids, header.order, cache, asked, windows, last, before, depths, uses)

        counts, hits = np.zeros((header.order, size), np.int64), np.zeros(header.order, np.int64)
        keys[:size], places[:size] = hashing.unigram_keys(last[:size]), np.arange(size)
        counts[0, 1:] = self._tables[0].look_up(keys[1:size])
        penalties = BACKOFF ** np.arange(header.order, dtype=np.float64)
        factors = np.maximum(counts[0], 1) / header.tokens * penalties.take(depths[:size])
        hits[0] = (uses[:size] * (counts[0] > 0)).sum()
        for n in range(1, header.order):
            shorter, places = counts[n - 1], places[:size]
            size = _lengthen(keys, last, before, shorter, header.is_closed, places, asked)
            found = self._tables[n].look_up(asked[:size])
            hits[n] = _match(n, places, found, before, depths, uses, counts, penalties, factors)

        log10, (words, unknown) = np.zeros(text.lines), np.zeros((2, text.lines), np.int64)
        _multiply(ids, windows, factors, counts[0], log10, words, unknown)
        return log10, words, unknown, hits


@kernel
def _find_windows(
    ids: Keys,
    order: int,
    cache: Places,
    hashes: Keys,
    windows: Places,
    last: Keys,
    before: Places,
    depths: Places,
    uses: Places,
) -> int:
    """Number each token's window, giving one that is still in the cache the number that it had.

    Each gets its last id, a window that precedes it, the length of its history, and the number of
    scored tokens that have it.
    """
    power = ODD ** uint64(order)
    size, window, rolling, depth = uint64(1), uint64(0), NO_KEY, 0
    for at in range(len(ids)):
        if ids[at] == BOS:
            window, rolling, depth = uint64(0), NO_KEY, 0
        rolling = rolling * ODD + ids[at]
        if depth >= order:
            rolling -= ids[uint64(at - order)] * power
        slot = rolling >> uint64(64 - _CACHE_BITS)
        if hashes[cache[slot]] != rolling:
            hashes[size], last[size], before[size] = rolling, ids[at], window
            depths[size], uses[size], cache[slot] = min(depth, order - 1), 0, size
            size += uint64(1)
        windows[at] = window = uint64(cache[slot])
        uses[window] += depth > 0
        depth += 1
    return int(np.int64(size))


@kernel
def _lengthen(
    keys: Keys,
    last: Keys,
    before: Places,
    counts: Ints,
    is_closed: bool,
    places: Places,
    asked: Keys,
) -> int:
    """Keep the `places` whose next longer n-gram may exist, and give them its key."""
    for i in range(len(places)):
        at = places[i]
        history = keys[before[at]]
        may_exist = (not is_closed) | (counts[before[at]] > 0) & (counts[at] > 0)
        asked[i] = extend(history, last[at]) * uint64(may_exist & (history != NO_KEY))
    size = uint64(0)
    for i in range(len(places)):
        at, key = places[i], asked[i]
        places[size], asked[size], keys[at] = at, key, key
        size += uint64(key != NO_KEY)
    return int(np.int64(size))


@kernel
def _match(
    n: int,
    places: Places,
    found: Ints,
    before: Places,
    depths: Places,
    uses: Places,
    counts: Ints,
    penalties: Floats,
    factors: Floats,
) -> int:
    """Score the windows anew whose (n + 1)-grams were `found`, and count their uses."""
    hits = 0
    for i in range(len(found)):
        at, count = places[i], found[i]
        history, penalty = counts[n - 1, before[at]], penalties[uint64(depths[at] - n)]
        is_seen = (count > 0) & (history > 0)
        factors[at] = is_seen * count / max(history, 1) * penalty + (1 - is_seen) * factors[at]
        counts[n, at] = count
        hits += uses[at] * (count > 0)
    return hits


@kernel
def _multiply(
    ids: Keys,
    windows: Places,
    factors: Floats,
    unigrams: Ints,
    log10: Floats,
    words: Ints,
    unknown: Ints,
) -> None:
    at = 0
    for sentence in range(len(log10)):
        start, missing = at, 0
        product = 1.0  # a logarithm for each token would take longer than the look-ups
        while ids[uint64(at)] != EOS:
            at += 1
            window = windows[uint64(at)]
            product *= factors[window]
            missing += unigrams[window] == 0
            if not 1e-200 < product < 1e200:
                log10[sentence] += math.log10(product)
                product = 1.0
        log10[sentence] += math.log10(product)
        words[sentence], unknown[sentence] = at - start - 1, missing - (unigrams[windows[at]] == 0)
        at += 1
