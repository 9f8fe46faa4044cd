"""Model inputs and targets from the decisions of a user's scheme."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from types import MappingProxyType

import numpy as np

from workbench_mt.corpus.store import EOS, MASK, SPECIALS, Corpus, Ragged
from workbench_mt.neural.noise import (
    MASKED,
    PLAIN,
    RANDOM,
    SUBSTITUTED,
    Entries,
    Noise,
    Noised,
)
from workbench_mt.neural.scheme import Decision, Scheme


@dataclass(frozen=True)
class OwnNoise(Noise):
    """A user's scheme, within the same limits as ours. `words` is the table of words."""

    scheme: Scheme
    corpus: Corpus
    words: Sequence[str]
    lexicon: Sequence[Entries]

    def __call__(self, sentences: Ragged, languages: np.ndarray, seeds: np.ndarray) -> Noised:
        out = Noised.empty(sentences, self.limit)
        for n, (language, seed) in enumerate(zip(languages.tolist(), seeds.tolist(), strict=True)):
            rng = Random(seed)
            spellings, decisions = self._decide(sentences.row(n), language, rng)
            if spellings and not any(any(decision.tags) for decision in decisions):
                at = rng.randrange(len(spellings))  # an example needs something to predict
                decisions[at] = Decision([MASKED] * len(spellings[at]))
            self._write(out, n, sentences.offsets[n], spellings, decisions, rng)
        return out

    def rehearse(self, sentences: Ragged, language: int) -> bool:
        """Refuse a scheme that does not repeat itself. Returns whether it predicts anything."""
        first, second = (
            [self._decide(sentences.row(n), language, Random(n))[1] for n in range(sentences.rows)]
            for _ in range(2)
        )
        if first != second:
            raise self.scheme.fault(
                "gave two answers for one sentence and seed, so runs could not be repeated or "
                "resumed; draw from rng alone, and keep nothing between calls"
            )
        return any(any(decision.tags) for decisions in first for decision in decisions)

    def _decide(
        self, sentence: np.ndarray, language: int, rng: Random
    ) -> tuple[list[list[int]], list[Decision]]:
        words, spellings, room = [], [], self.limit - 1
        for word in sentence.tolist():
            spelling = self.spellings.row(word).tolist()
            if (room := room - len(spelling)) < 0:
                break
            words.append(self.words[word])
            spellings.append(spelling)
        names = self.corpus.subwords
        pieces = [[names[subword] for subword in spelling] for spelling in spellings]
        lexicon, name = MappingProxyType(self.lexicon[language]), self.corpus.languages[language]
        return spellings, self.scheme.decide(words, pieces, lexicon, rng, name)

    def _write(
        self,
        out: Noised,
        n: int,
        first_word: int,
        spellings: list[list[int]],
        decisions: list[Decision],
        rng: Random,
    ) -> None:
        slots: list[tuple[int, int, int]] = []  # subword, tag, word
        targets: list[tuple[int, int, int]] = []  # label, the subword before it, position
        room, before = self.limit - 1 - sum(map(len, spellings)), EOS
        for index, (spelling, (tags, text)) in enumerate(zip(spellings, decisions, strict=True)):
            start = len(slots)
            for i, (subword, tag) in enumerate(zip(spelling, tags, strict=True)):
                if tag != PLAIN:
                    targets.append((subword, before, start + i))
                before = subword
                if tag == RANDOM:
                    slots.append((rng.randrange(SPECIALS, self.vocabulary_size), tag, index))
                else:
                    slots.append((MASK if tag == MASKED else subword, tag, index))
            if text is not None:
                new = [(subword, SUBSTITUTED, index) for subword in _encode(self.corpus, text)]
                if any(tags):  # every label keeps a slot, so masks make up for a shorter text
                    new += slots[start + len(new) :]
                if (growth := len(new) - len(spelling)) <= room:
                    slots[start:], room = new, room - growth
                    out.choices[first_word + index] = 0
        slots.append((EOS, PLAIN, len(spellings)))
        out.source_lengths[n], out.target_lengths[n] = len(slots), len(targets)
        for arrays, rows in (
            ((out.source, out.tags, out.origins), slots),
            ((out.labels, out.previous, out.positions), targets),
        ):
            for array, column in zip(arrays, zip(*rows, strict=True), strict=False):
                array[n, : len(rows)] = column


@lru_cache(maxsize=1 << 16)
def _encode(corpus: Corpus, text: str) -> list[int]:
    return corpus.encode_words(text.split()).values.tolist()
