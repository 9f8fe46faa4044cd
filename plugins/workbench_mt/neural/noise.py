"""Masking for XLM and MASS, then word substitution (Zhang et al., 2021).

The noise of a sentence is a pure function of its words, its language and a 64-bit seed. Each
decision hashes the seed with its own counter, so that substituting never disturbs the masking.

Shapes: N sentences, L slots (the limit), W words in all the sentences.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from workbench_mt.corpus.store import EOS, MASK, SPECIALS, Ragged

PLAIN, MASKED, RANDOM, KEPT, SUBSTITUTED = range(5)
_COUNT, _EDGE, _START, _SELECT, _TREAT, _DRAW, _OPEN, _REPLACE, _CHOOSE, _DECISIONS = range(10)

Entries = Mapping[str, Sequence[tuple[str, float]]]
"""One direction of a lexicon: word -> its translations, with probabilities."""


class Rates(NamedTuple):
    """A noise scheme. With `span`, the predicted subwords are consecutive, as in MASS."""

    span: bool
    mask_rate: float
    random_share: float = 0.1
    keep_share: float = 0.1
    span_first: float = 0.2
    span_last: float = 0.2
    substitute_sentences: float = 0.5
    substitute_words: float = 0.8


class Substitutes(NamedTuple):
    """A lexicon as arrays. A word's entries run from `starts[language, word]` to the next's."""

    starts: np.ndarray
    cumulative: np.ndarray
    spellings: Ragged


class Noised(NamedTuple):
    """Model inputs and targets, and a trace of what was done to them."""

    source: np.ndarray
    """(N, L) subwords, ending in `</s>`."""
    source_lengths: np.ndarray
    labels: np.ndarray
    """(N, L) the subwords to predict."""
    previous: np.ndarray
    """(N, L) the original subword before each label, or `</s>`."""
    positions: np.ndarray
    """(N, L) where each label lies in `source`."""
    target_lengths: np.ndarray
    tags: np.ndarray
    """(N, L) what happened to each slot of `source`."""
    origins: np.ndarray
    """(N, L) the word of the sentence that each slot came from."""
    choices: np.ndarray
    """(W,) which of its translations replaced each word, or -1."""

    @classmethod
    def empty(cls, sentences: Ragged, limit: int) -> "Noised":
        source, labels, previous, positions, *trace = np.zeros((6, sentences.rows, limit), np.int32)
        read, predicted = np.zeros((2, sentences.rows), np.int64)
        choices = np.full(len(sentences.values), -1, np.int32)
        return cls(
            source, read, labels, previous, positions, predicted, trace[0], trace[1], choices
        )


def index_lexicon(
    lexicon: Sequence[Entries], words: Sequence[str], spell: Callable[[list[str]], Ragged]
) -> Substitutes:
    """Index each language's entries by a table of words. `spell` splits words into subwords."""
    starts = np.zeros((len(lexicon), len(words) + 1), np.int64)
    cumulative: list[float] = []
    parts: list[str] = []
    ends = [0]
    for language, entries in enumerate(lexicon):
        starts[language, 0] = len(cumulative)
        for number, word in enumerate(words, 1):
            if translations := entries.get(word):
                total, running = sum(weight for _, weight in translations), 0.0
                for translation, weight in translations:
                    running += weight
                    cumulative.append(running / total)
                    parts += translation.split(" ")
                    ends.append(len(parts))
            starts[language, number] = len(cumulative)
    spelled = spell(parts)
    return Substitutes(starts, np.array(cumulative), Ragged(spelled.values, spelled.offsets[ends]))


def sentence_seeds(
    seed: int, languages: np.ndarray, passes: np.ndarray, sentences: np.ndarray
) -> np.ndarray:
    """The seed of each visit to a sentence, in the given pass over its language's text."""
    seeds = np.full(len(sentences), seed, np.uint64)
    for part in (languages, passes, sentences):
        seeds = _mix.py_func(seeds, part.astype(np.uint64))
    return seeds


@dataclass(frozen=True)
class Noise:
    """A scheme, bound to a table of words and their subwords.

    No input grows past `limit` slots: a substitution that would overflow is not made, and a
    sentence that is too long to begin with loses its last words.
    """

    rates: Rates
    spellings: Ragged
    vocabulary_size: int
    limit: int
    substitutes: Substitutes

    def __call__(self, sentences: Ragged, languages: np.ndarray, seeds: np.ndarray) -> Noised:
        """Corrupt sentences of word ids, given each one's language number and seed."""
        noised = Noised.empty(sentences, self.limit)
        _corrupt(
            *sentences,
            languages.astype(np.int64),
            seeds.astype(np.uint64),
            *self.spellings,
            self.substitutes.starts,
            self.substitutes.cumulative,
            *self.substitutes.spellings,
            Rates(self.rates.span, *map(float, self.rates[1:])),
            self.vocabulary_size,
            noised,
            np.empty(self.limit, np.int32),
        )
        return noised


@njit(cache=True, nogil=True)
def _mix(seed: Any, counter: Any) -> Any:
    """Output number `counter` of the generator SplitMix64 (Steele, Lea and Flood, 2014)."""
    z = seed + (counter + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


# The signature keeps numba from compiling a copy for every constant that is passed in.
@njit("float64(uint64, int64, int64)", cache=True, nogil=True)
def _uniform(seed: np.uint64, decision: int, index: int) -> float:
    return (_mix(seed, np.uint64(index * _DECISIONS + decision)) >> np.uint64(11)) / 2.0**53


@njit(cache=True, nogil=True)
def _select(length: Any, seed: np.uint64, rates: Rates, plan: np.ndarray) -> None:
    """Tag each original subword as PLAIN or, if it is to be predicted, with how it is shown."""
    # Rounding at random keeps the rate true on short sentences.
    wanted = min(length, max(1, int(rates.mask_rate * length + _uniform(seed, _COUNT, 0))))
    room, edge = length - wanted, _uniform(seed, _EDGE, 0)
    if edge < rates.span_first:
        start = 0
    elif edge < rates.span_first + rates.span_last:
        start = room
    elif room > 1:
        start = 1 + int(_uniform(seed, _START, 0) * (room - 1))
    else:
        start = int(_uniform(seed, _START, 0) * (room + 1))
    for i in range(length):
        plan[i] = PLAIN
        if rates.span:
            is_selected = i >= start and wanted > 0
        else:
            is_selected = _uniform(seed, _SELECT, i) * (length - i) < wanted
        if is_selected:
            wanted -= 1
            treatment = _uniform(seed, _TREAT, i)
            if treatment < rates.random_share:
                plan[i] = RANDOM
            elif treatment < rates.random_share + rates.keep_share:
                plan[i] = KEPT
            else:
                plan[i] = MASKED


@njit(cache=True, nogil=True)
def _corrupt(
    words: np.ndarray,
    sentence_starts: np.ndarray,
    languages: np.ndarray,
    seeds: np.ndarray,
    subwords: np.ndarray,
    word_starts: np.ndarray,
    entry_starts: np.ndarray,
    cumulative: np.ndarray,
    entry_subwords: np.ndarray,
    entry_offsets: np.ndarray,
    rates: Rates,
    vocabulary_size: int,
    out: Noised,
    plan: np.ndarray,
) -> None:
    capacity = len(plan) - 1
    for n in range(len(seeds)):
        seed, first = seeds[n], sentence_starts[n]
        length, end = np.int64(0), first
        while end < sentence_starts[n + 1]:
            size = word_starts[words[end] + 1] - word_starts[words[end]]
            if length + size > capacity:
                break
            length += size
            end += 1
        _select(length, seed, rates, plan)

        is_open = _uniform(seed, _OPEN, 0) < rates.substitute_sentences
        read = written = predicted = 0
        before = EOS
        for at in range(first, end):
            word, index = words[at], at - first
            start, size = word_starts[word], word_starts[word + 1] - word_starts[word]
            entry, last = entry_starts[languages[n], word], entry_starts[languages[n], word + 1] - 1
            is_replaced = is_open and entry <= last
            for i in range(size):
                is_replaced &= plan[read + i] == PLAIN
            if is_replaced and _uniform(seed, _REPLACE, index) < rates.substitute_words:
                draw = _uniform(seed, _CHOOSE, index)
                while entry < last and cumulative[entry] <= draw:
                    entry += 1
                new_size = entry_offsets[entry + 1] - entry_offsets[entry]
                if written + new_size + length - read - size <= capacity:
                    out.choices[at] = entry - entry_starts[languages[n], word]
                    for i in range(entry_offsets[entry], entry_offsets[entry + 1]):
                        out.source[n, written] = entry_subwords[i]
                        out.tags[n, written] = SUBSTITUTED
                        out.origins[n, written] = index
                        written += 1
            for i in range(start, start + size):
                shown, tag = subwords[i], plan[read]
                if tag != PLAIN:
                    out.labels[n, predicted] = subwords[i]
                    out.previous[n, predicted] = before
                    out.positions[n, predicted] = written
                    predicted += 1
                if tag == MASKED:
                    shown = MASK
                elif tag == RANDOM:
                    shown = SPECIALS + int(
                        _uniform(seed, _DRAW, read) * (vocabulary_size - SPECIALS)
                    )
                if out.choices[at] < 0:
                    out.source[n, written] = shown
                    out.tags[n, written] = tag
                    out.origins[n, written] = index
                    written += 1
                before = subwords[i]
                read += 1
        out.source[n, written] = EOS
        out.origins[n, written] = end - first
        out.source_lengths[n] = written + 1
        out.target_lengths[n] = predicted
