"""What a word's spelling says about its links: its stem, and its likeness to foreign words."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench_mt.corpus.numbering import MIXER, NEWLINE, Numbered, code_points
from workbench_mt.corpus.ragged import Ragged

_STEM_LETTERS = 4
_ACCENTS = re.compile("[\u0300-\u036f]+")
_FIRST_IDEOGRAPH, _LAST_IDEOGRAPH = "\u3400", "\u9fff"


class Spellings(NamedTuple):
    """One language's words without their case, numbered so that those of a stem are together."""

    stems: np.ndarray
    """The stem of each word."""
    bigrams: np.ndarray
    """(words, 2): a 128-bit set of hashes of the word's letter pairs, its two ends included."""


def fold_words(side: Numbered) -> tuple[Ragged, Spellings]:
    """The text as ids of caseless words, and the spellings of those."""
    counts = np.bincount(side.text.values)
    used = np.flatnonzero(counts)
    used = used[np.argsort(counts[used], kind="stable")]
    lowered = [side.words[word].casefold() for word in used.tolist()]
    distinct = list(dict.fromkeys(lowered))
    bare = [_without_accents(word) for word in distinct]
    stem_ids: dict[str, int] = {}
    stems = np.array([stem_ids.setdefault(_stem(word), len(stem_ids)) for word in bare], np.int32)
    order = np.argsort(stems, kind="stable")
    ids = {distinct[word]: number for number, word in enumerate(order.tolist())}
    renumber = np.zeros(len(counts), np.int32)
    renumber[used] = [ids[word] for word in lowered]
    return Ragged(renumber[side.text.values], side.text.offsets), Spellings(
        stems[order], _bigrams(bare)[order]
    )


def _without_accents(word: str) -> str:
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", word)))


def _stem(word: str) -> str:
    """An ideograph is about as telling as a stem of letters."""
    return word[: 1 if _FIRST_IDEOGRAPH <= word[:1] <= _LAST_IDEOGRAPH else _STEM_LETTERS]


def _bigrams(words: Sequence[str]) -> np.ndarray:
    codes = code_points("\n" + "".join([f"{word}\n" for word in words])).astype(np.uint64)
    mixed = (codes[:-1] << 21 | codes[1:]) * MIXER
    hashes = (mixed ^ mixed >> 32) * MIXER >> 57
    starts = np.flatnonzero(codes[:-1] == NEWLINE)
    bits = np.uint64(1) << hashes % 64
    halves = [np.bitwise_or.reduceat(bits * (hashes // 64 == half), starts) for half in range(2)]
    return np.stack(halves, axis=1)
