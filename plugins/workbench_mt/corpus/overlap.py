"""Which sentences from elsewhere a prepared corpus has."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from workbench_mt.corpus.keys import CASELESS, Hasher
from workbench_mt.corpus.store import HELD_OUT, TRAINING, Corpus, Ragged


def _keys(sentences: Sequence[Sequence[str]]) -> np.ndarray:
    hasher, lengths = Hasher(), np.array(list(map(len, sentences)))
    hasher.add("".join(f"{word}\n" for words in sentences for word in words))
    text = Ragged.from_lengths(np.arange(lengths.sum(), dtype=np.int32), lengths)
    return hasher.keys(text)[:, CASELESS]


def overlap(
    corpus: Corpus, sides: Mapping[str, list[list[str]]], parts: Sequence[str]
) -> dict[str, np.ndarray]:
    """For each text of those parts, which sentences it has, whatever their spacing and case.

    `sides` has, by language, one or more versions of the sentences.
    """
    hasher = Hasher()
    found: dict[str, np.ndarray] = {}
    hasher.add("".join(f"{word}\n" for word in corpus.words))
    for language, versions in sides.items():
        keys = np.stack([_keys(corpus.tokenize(lines, language)) for lines in versions])
        for part in parts:
            is_there = np.zeros(keys.shape, bool)
            for chunk in corpus.text(part, language).chunks():
                is_there |= np.isin(keys, hasher.keys(chunk)[chunk.lengths > 0, CASELESS])
            found[f"{part}.{language}"] = np.logical_or.reduce(is_there)
    return found


@cache
def count_leaked(held_out_by: Path, trained_on_by: Path) -> int:
    """How many of one corpus's validation and test pairs have a side that another trains on."""
    corpus = Corpus(held_out_by)
    sides = {
        language: [[line for part in HELD_OUT for line in corpus.raw(part, language)]]
        for language in corpus.languages
    }
    found = overlap(Corpus(trained_on_by), sides, TRAINING)
    return int(np.any(list(found.values()), axis=0).sum())
