"""The examples of each objective, as pure functions of a seed and the number of a visit."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from workbench_mt.corpus.store import EOS, PAD, Ragged
from workbench_mt.neural.batches import Dataset, Examples
from workbench_mt.neural.noise import Noise, Noised, sentence_seeds


def pad(text: Ragged, sentences: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Sentences as padded rows that end in `</s>`, cut to `limit` slots, with their lengths."""
    starts = text.offsets[sentences]
    lengths = np.minimum(text.offsets[sentences + 1] - starts, limit - 1)
    columns = np.arange(lengths.max() + 1)
    is_text = columns < lengths[:, None]
    rows = np.full(is_text.shape, PAD, np.int32)
    rows[is_text] = text.values[(starts[:, None] + columns)[is_text]]
    rows[np.arange(len(rows)), lengths] = EOS
    return rows, lengths + 1


@lru_cache(maxsize=8)
def _shuffled(size: int, *seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(size)


def _visit(visits: np.ndarray, size: int, *seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The pass and the sentence of each visit, when every pass has an order of its own."""
    passes, sentences = np.divmod(visits, size)
    for number in set(passes.tolist()):
        in_pass = passes == number
        sentences[in_pass] = _shuffled(size, *seed, number)[sentences[in_pass]]
    return passes, sentences


def _in_turns(
    visits: np.ndarray, second_share: float, makers: Sequence[Callable[[np.ndarray], Examples]]
) -> Examples:
    """Share the visits evenly between two makers of examples, each of which counts its own."""
    seconds_before = (visits * second_share).astype(np.int64)
    is_second = ((visits + 1) * second_share).astype(np.int64) > seconds_before
    turns = (visits - seconds_before)[~is_second], seconds_before[is_second]
    made = [make(turn) for make, turn in zip(makers, turns, strict=False) if len(turn)]
    order = np.argsort(np.argsort(is_second, kind="stable"))
    return Examples(*(_stacked(parts)[order] for parts in zip(*made, strict=True)))


def _stacked(parts: Sequence[np.ndarray]) -> np.ndarray:
    if parts[0].ndim == 2:
        width = max(part.shape[1] for part in parts)
        parts = [np.pad(part, ((0, 0), (0, width - part.shape[1]))) for part in parts]
    return np.concatenate(parts)


class Monolingual(NamedTuple):
    """Sentences of word ids in one language, which is given by its number in the corpus."""

    language: int
    text: Ragged
    mean_length: float


class NoisedText:
    """XLM or MASS examples from one language, or from two that get equal shares of the tokens."""

    def __init__(self, texts: Sequence[Monolingual], noise: Noise, seed: int) -> None:
        self.texts, self.noise, self.seed = texts, noise, seed
        self.size = sum(part.text.rows for part in texts)
        self.uses_decoder = noise.rates.span
        self.longest = noise.limit, max(1, math.ceil(noise.rates.mask_rate * (noise.limit - 1)))
        frequencies = [1 / part.mean_length for part in texts]
        self._second_share = sum(frequencies[1:]) / sum(frequencies)

    def noised(self, part: Monolingual, sentences: np.ndarray, passes: np.ndarray) -> Noised:
        """What the model is fed when the given passes reach the given sentences."""
        languages = np.full(len(sentences), part.language)
        seeds = sentence_seeds(self.seed, languages, passes, sentences)
        return self.noise(part.text.take(sentences), languages, seeds)

    def examples(self, visits: np.ndarray) -> Examples:
        makers = [partial(self._examples_of, part) for part in self.texts]
        return _in_turns(visits, self._second_share, makers)

    def _examples_of(self, part: Monolingual, visits: np.ndarray) -> Examples:
        passes, sentences = _visit(visits, part.text.rows, self.seed, part.language)
        languages = np.full(len(visits), part.language)
        return Examples(*self.noised(part, sentences, passes)[:6], languages, languages)


class ParallelText:
    """Translation examples from two texts of subword ids, cut to `limit` slots."""

    uses_decoder = True

    def __init__(
        self, source: Ragged, target: Ragged, languages: tuple[int, int], limit: int, seed: int
    ) -> None:
        self.source, self.target, self.languages, self.seed = source, target, languages, seed
        self.size = source.rows
        self.longest = (
            min(limit, int(source.lengths.max()) + 1),
            min(limit, int(target.lengths.max()) + 1),
        )

    def visited(self, visits: np.ndarray) -> np.ndarray:
        """The pair that each visit reaches."""
        return _visit(visits, self.size, self.seed)[1]

    def examples(self, visits: np.ndarray) -> Examples:
        pairs = self.visited(visits)
        source, source_lengths = pad(self.source, pairs, self.longest[0])
        labels, target_lengths = pad(self.target, pairs, self.longest[1])
        previous = np.roll(labels, 1, axis=1)
        previous[:, 0] = EOS
        positions = np.tile(np.arange(labels.shape[1], dtype=np.int32), (len(pairs), 1))
        languages = (np.full(len(pairs), language) for language in self.languages)
        return Examples(
            source, source_lengths, labels, previous, positions, target_lengths, *languages
        )


class Blend:
    """Two datasets of translation examples in turn, the second having a share of the visits."""

    uses_decoder = True

    def __init__(self, first: Dataset, second: Dataset, second_share: float) -> None:
        self.parts, self.second_share = (first, second), second_share
        self.size = first.size + second.size
        self.longest = (
            max(first.longest[0], second.longest[0]),
            max(first.longest[1], second.longest[1]),
        )

    def examples(self, visits: np.ndarray) -> Examples:
        return _in_turns(visits, self.second_share, [part.examples for part in self.parts])
