"""Words, n-grams and sentences as 64-bit keys.

A word's id is a hash of its bytes, so all mappers agree on it without a table of spellings.
An n-gram's key is chained from the ids of its words.
"""

import unicodedata
from typing import Any, NamedTuple

import numpy as np
from numba import uint64
from numba.cpython.unsafe import numbers
from numpy.typing import NDArray

from workbench_mt.kernel import helper, kernel

Keys = NDArray[np.uint64]
Ints = NDArray[np.int64]

NO_KEY, BOS, EOS, UNK = (np.uint64(n) for n in range(4))
"""Ids that no word has. `UNK` is the count files' own mark for rare words."""

NEWLINE = ord("\n")
ODD = np.uint64(0x9E3779B97F4A7C15)
_SEED = np.uint64(0x243F6A8885A308D3)
_ALL_BITS = ~NO_KEY
_IS_SPACE = np.array([byte < 128 and chr(byte).isspace() for byte in range(256)], np.uint8)
_trailing_zeros: Any = numbers.trailing_zeros
_WIDE_SPACES = [char for char in map(chr, range(128, 0x3001)) if char.isspace()]


class Text(NamedTuple):
    """Whole lines of UTF-8, as kernels want them. Each gap ends a word, unless it follows one."""

    chars: NDArray[np.uint8]
    eights: Keys
    """The eight bytes that begin at each byte."""
    gaps: NDArray[np.uint32]
    """The place of every byte of white space."""
    lines: int


def as_text(lines: str, lowercase: bool = False) -> Text:
    """Accents are composed, so that a word has one id however it was typed."""
    lines = lines.lower() if lowercase else lines
    data = lines.encode()
    if len(data) > len(lines):
        foreign = _beyond_ascii(data) if len(data) < 1.03 * len(lines) else lines
        spaces = [space for space in _WIDE_SPACES if space in foreign]
        if spaces or not unicodedata.is_normalized("NFC", foreign):
            for space in spaces:
                lines = lines.replace(space, " ")
            data = unicodedata.normalize("NFC", lines).encode()
    data += (b"" if data.endswith(b"\n") or not data else b"\n") + bytes(8)
    chars = np.frombuffer(data, np.uint8)[:-8]
    bits = np.packbits(chars <= ord(" "), bitorder="little")
    marks = np.append(bits, np.zeros(-len(bits) % 8, np.uint8)).view(np.uint64)
    gaps = np.empty(int(np.bitwise_count(marks).sum()), np.uint32)
    size, count = _find_gaps(chars, marks, gaps)
    eights = np.ndarray(len(chars) + 1, np.uint64, data, strides=(1,))[:-1]
    return Text(chars, eights, gaps[:size], count)


def _beyond_ascii(data: bytes) -> str:
    """The characters that may need changing, each run with the one that it could combine with."""
    chars = np.frombuffer(data, np.uint8)
    places = np.flatnonzero(chars >= 128)
    before = places[(places > 0) & (chars[places - 1] < 128)] - 1
    return chars[np.sort(np.append(places, before), kind="stable")].tobytes().decode()


@kernel
def _find_gaps(chars: NDArray[np.uint8], marks: Keys, gaps: NDArray[np.uint32]) -> tuple[int, int]:
    """Count gaps and lines. `marks` has a bit for each byte that may be white space."""
    size = lines = 0
    for group in range(len(marks)):
        bits = marks[group]
        while bits:
            at = uint64(64 * group) + _trailing_zeros(bits)
            bits &= bits - uint64(1)
            if _IS_SPACE[chars[at]]:
                gaps[uint64(size)] = at
                size, lines = size + 1, lines + (chars[at] == NEWLINE)
    return size, lines


@helper
def extend(key: Any, word: Any) -> Any:
    """The key of an n-gram with one more word; `NO_KEY` is that of the empty one.

    The mixing is SplitMix64's finaliser, which spreads keys evenly over shards and slots.
    """
    key = (key ^ _SEED) * ODD + word
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@helper
def word_id(eights: Keys, start: int, end: int) -> np.uint64:
    """The id of the bytes from `start` up to `end`."""
    word = NO_KEY
    while end - start > 8:
        word = extend(word, eights[uint64(start)])
        start += 8
    return extend(word, eights[uint64(start)] & (_ALL_BITS >> uint64(64 - 8 * (end - start))))


def sentence_ids(text: Text, keep_empty: bool = False) -> Keys:
    """The lines as one stream of `BOS w1 ... wn EOS` sentences."""
    ids = np.empty(len(text.gaps) + 2 * text.lines + 1, np.uint64)
    return ids[: _read_sentences(text.chars, text.eights, text.gaps, keep_empty, ids)]


@kernel
def _read_sentences(
    chars: NDArray[np.uint8], eights: Keys, gaps: NDArray[np.uint32], keep_empty: bool, ids: Keys
) -> int:
    ids[0] = BOS
    start, size = 0, 1
    for end in gaps:
        if end > start:
            ids[uint64(size)] = word_id(eights, start, end)
            size += 1
        if chars[end] == NEWLINE and (keep_empty or ids[size - 1] != BOS):
            ids[size], ids[size + 1] = EOS, BOS
            size += 2
        start = end + 1
    return size - 1


def word_ids(words: list[str], lowercase: bool = False) -> Keys:
    """The id of each word."""
    return sentence_ids(as_text("\n".join(words), lowercase))[1::3].copy()


def unigram_keys(ids: Keys) -> Keys:
    """The key of each token alone. An id of `NO_KEY` is a hole that no n-gram covers."""
    keys = np.empty_like(ids)
    _start(ids, keys)
    return keys


@kernel
def _start(ids: Keys, keys: Keys) -> None:
    for at in range(len(ids)):
        keys[at] = extend(NO_KEY, ids[at]) if ids[at] != NO_KEY else NO_KEY


@kernel
def lengthen(keys: Keys, ids: Keys) -> None:
    """Turn the key of the n-gram that ends at each token into the (n + 1)-gram's, or `NO_KEY`."""
    before = NO_KEY
    for at in range(len(ids)):
        key, exists = extend(before, ids[at]), (before != NO_KEY) & (ids[at] > BOS)
        before, keys[at] = keys[at], key if exists else NO_KEY


def run_keys(ids: Keys, lengths: Ints) -> Keys:
    """The key of each run of ids, taken as one n-gram; `NO_KEY` if it has a hole."""
    keys = np.empty(len(lengths), np.uint64)
    _chain(ids, lengths, keys)
    return keys


@kernel
def _chain(ids: Keys, lengths: Ints, keys: Keys) -> None:
    start = 0
    for run in range(len(lengths)):
        key, is_whole = NO_KEY, True
        for word in ids[start : start + lengths[run]]:
            key, is_whole = extend(key, word), is_whole & (word != NO_KEY)
        keys[run] = key if is_whole else NO_KEY
        start += lengths[run]


def sentence_lengths(ids: Keys) -> Ints:
    """The number of tokens in each sentence, with its two marks."""
    return np.diff(np.flatnonzero(ids == EOS), prepend=-1)


def sentence_keys(ids: Keys) -> Keys:
    """A key for each whole sentence."""
    return run_keys(ids, sentence_lengths(ids))
