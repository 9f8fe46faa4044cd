"""Words and n-grams as 64-bit keys.

A word's id is a hash of its bytes, so every mapper has the same vocabulary without being sent
one, and the text is read once. An n-gram's key is chained from the ids of its words.
"""

import unicodedata

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

Keys = NDArray[np.uint64]

NO_KEY, BOS, EOS, UNK = (np.uint64(n) for n in range(4))
"""Ids that no word has. `UNK` is the count files' own mark for rare words."""

SPACE, NEWLINE = ord(" "), ord("\n")
_SEED = np.uint64(0x243F6A8885A308D3)
_ODD = np.uint64(0x9E3779B97F4A7C15)


@register_jitable
def extend(key: np.uint64, word: np.uint64) -> np.uint64:
    """The key of an n-gram with one more word; `NO_KEY` is that of the empty one.

    The mixing is SplitMix64's finaliser, which spreads keys evenly over shards and slots.
    """
    key = (key ^ _SEED) * _ODD + word
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@register_jitable
def read_word(text: NDArray[np.uint8], start: int) -> tuple[np.uint64, int]:
    """The id of the word that begins at `start`, and the position after it."""
    word, piece, end = NO_KEY, NO_KEY, start
    while text[end] != SPACE and text[end] != NEWLINE:
        piece = piece << np.uint64(8) | np.uint64(text[end])
        end += 1
        if (end - start) & 7 == 0:
            word, piece = extend(word, piece), NO_KEY
    return extend(word, piece << np.uint64(8) | np.uint64((end - start) & 255)), end


@njit(cache=True, nogil=True)
def _read_sentences(text: NDArray[np.uint8], keep_empty: bool, ids: Keys) -> int:
    size = at = 0
    while at < len(text):
        first = size
        ids[size] = BOS
        size += 1
        while text[at] != NEWLINE:
            if text[at] == SPACE:
                at += 1
            else:
                ids[size], at = read_word(text, at)
                size += 1
        ids[size] = EOS
        size = size + 1 if keep_empty or size > first + 1 else first
        at += 1
    return size


def as_bytes(block: bytes, lowercase: bool) -> NDArray[np.uint8]:
    """A block of UTF-8 lines as kernels want it: they rely on its final newline to stop.

    Accents are composed, so that a word has one id however it was typed.
    """
    if lowercase or not block.isascii():
        text = block.decode()
        block = unicodedata.normalize("NFC", text.lower() if lowercase else text).encode()
    if block and not block.endswith(b"\n"):
        block += b"\n"
    return np.frombuffer(block, np.uint8)


def sentence_ids(block: bytes, *, lowercase: bool = False, keep_empty: bool = False) -> Keys:
    """The lines of a block as one stream of `BOS w1 ... wn EOS` sentences."""
    text = as_bytes(block, lowercase)
    room = np.count_nonzero(text == SPACE) + 3 * np.count_nonzero(text == NEWLINE)
    ids = np.empty(room, np.uint64)
    return ids[: _read_sentences(text, keep_empty, ids)]


@njit(cache=True, nogil=True)
def _chain(ids: Keys, order: int, keys: Keys) -> int:
    size = length = 0
    for end in range(len(ids)):
        length = 1 if ids[end] == BOS else length + 1
        if length >= order:
            key = NO_KEY
            for at in range(end - order + 1, end + 1):
                key = extend(key, ids[at])
            keys[size] = key
            size += 1
    return size


def ngram_keys(ids: Keys, order: int) -> Keys:
    """The key of every n-gram of one order that lies within a sentence."""
    keys = np.empty_like(ids)
    return keys[: _chain(ids, order, keys)]
