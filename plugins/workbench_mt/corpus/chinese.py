"""jieba's segmentation, compiled: its dictionary, its HMM and its rules, to the last tie.

Within a run of Han characters, Latin letters, digits and `+#&._%-`, the likeliest path through the
dictionary gives the words. Stretches that it leaves in single characters go to an HMM, which finds
new words. Any other character is a word by itself. The tests hold the result to jieba's own.
"""

from collections.abc import Sequence
from string import ascii_letters, digits
from typing import NamedTuple

import numpy as np

from workbench_mt.corpus import jieba_data
from workbench_mt.corpus.numbering import NEWLINE, SPACE, Vocabulary, code_points
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.kernel import helper, kernel

_FIRST_HAN, _LAST_HAN = 0x4E00, 0x9FD5
_OTHER, _SIGN, _LETTER, _DIGIT, _HAN = range(5)
_STOP, _PERCENT = map(ord, ".%")
_ROOT = -1
_PREFIX, _BANNED = -1.0, -2.0
"""In place of a weight. A user bans a word by giving it the frequency 0."""
_BEGIN, _END, _MIDDLE, _SINGLE = range(4)
_STATES = "BEMS"  # jieba breaks ties in favour of the later letter.


class Trie(NamedTuple):
    """An open-addressed table. A node is its slot, and its key is its parent and its character."""

    keys: np.ndarray
    weights: np.ndarray
    """The logarithm of a word's frequency."""


class Segmenter:
    def __init__(self, user_words: Sequence[tuple[str, int]] = ()) -> None:
        words, frequencies = jieba_data.dictionary()
        words += [word for word, _ in user_words]
        frequencies += [frequency for _, frequency in user_words]
        codes = code_points("\n".join([*words, ""]))
        size = 1 << (len(codes) - len(words)).bit_length()
        self._trie = Trie(np.zeros(size, np.int64), np.full(size, _PREFIX))
        _insert(codes, np.array(frequencies, np.float64), *self._trie)
        self._total = float(sum(frequencies))
        self._hmm = jieba_data.hmm(_STATES, range(_FIRST_HAN, _LAST_HAN + 1))
        self._kinds = np.zeros(_LAST_HAN + 2, np.uint8)
        self._kinds[_FIRST_HAN:-1] = _HAN
        for kind, chars in ((_SIGN, "+#&._%-"), (_LETTER, ascii_letters), (_DIGIT, digits)):
            self._kinds[code_points(chars)] = kind

    def split(self, words: Vocabulary, text: str) -> Ragged:
        """The words of clean lines, each ending in LF."""
        codes = code_points(text)
        kinds = self._kinds.take(codes, mode="clip")
        longest = np.diff(np.flatnonzero(kinds == _OTHER), prepend=-1).max()
        is_last = np.ones(len(codes), np.bool_)
        scratch = (
            np.empty(longest + 1),
            np.empty(longest, np.int64),
            np.empty((longest, 4), np.int8),
        )
        _segment(codes, kinds, *self._trie, self._total, *self._hmm, *scratch, is_last)
        ends = np.flatnonzero(is_last) + 1
        is_word = (codes[ends - 1] != SPACE) & (codes[ends - 1] != NEWLINE)
        return words.number_spans(
            codes, np.stack([np.append(0, ends[:-1])[is_word], ends[is_word]], axis=1)
        )


@helper
def _slot(keys: np.ndarray, parent: int, code: int) -> tuple[int, int]:
    """Where a node's child is or would be, and its key."""
    key = (parent + 2) << 21 | code
    slot = (key * 0x2545F4914F6CDD1D >> 32) & (len(keys) - 1)
    while keys[slot] and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot, key


@kernel
def _insert(
    codes: np.ndarray, frequencies: np.ndarray, keys: np.ndarray, weights: np.ndarray
) -> None:
    node, word = _ROOT, 0
    for code in codes:
        if code == NEWLINE:
            weights[node] = np.log(frequencies[word]) if frequencies[word] else _BANNED
            node, word = _ROOT, word + 1
        else:
            node, key = _slot(keys, node, code)
            keys[node] = key


@helper
def _weight(
    codes: np.ndarray, start: int, end: int, keys: np.ndarray, weights: np.ndarray
) -> float:
    node = _ROOT
    for at in range(start, end):
        node, _ = _slot(keys, node, codes[at])
        if not keys[node]:
            break
    return weights[node]


@kernel
def _segment(
    codes: np.ndarray,
    kinds: np.ndarray,
    keys: np.ndarray,
    weights: np.ndarray,
    total: float,
    first: np.ndarray,
    moves: np.ndarray,
    emissions: np.ndarray,
    scores: np.ndarray,
    ends: np.ndarray,
    back: np.ndarray,
    is_last: np.ndarray,
) -> None:
    """Clear `is_last` at every character that does not end a word."""
    start, log_total = 0, np.log(total)
    for end in range(len(codes)):
        if kinds[end] != _OTHER:
            continue
        scores[end - start] = 0.0
        for at in range(end - 1, start - 1, -1):
            best, best_end, node = -np.inf, at + 1, _ROOT
            for last in range(at, end):
                node, _ = _slot(keys, node, codes[last])
                if not keys[node]:
                    break
                score = weights[node] - log_total + scores[last + 1 - start]
                if weights[node] >= 0 and score >= best:
                    best, best_end = score, last + 1
            scores[at - start] = best if best > -np.inf else scores[at + 1 - start] - log_total
            ends[at - start] = best_end

        at = start
        while at < end:
            after = at
            while after < end and ends[after - start] == after + 1:
                after += 1
            if after == at:
                after = ends[at - start]
                for inside in range(at, after - 1):
                    is_last[inside] = False
            elif after > at + 1 and _weight(codes, at, after, keys, weights) < 0:
                while at < after:
                    piece = at
                    if kinds[at] == _HAN:
                        while at < after and kinds[at] == _HAN:
                            at += 1
                        _tag(codes, piece, at, first, moves, emissions, back, is_last)
                        _unjoin_banned(codes, piece, at, keys, weights, is_last)
                    else:
                        at = _end_of_latin(codes, kinds, at, after)
                        for inside in range(piece, at - 1):
                            is_last[inside] = False
            at = after
        start = end + 1


@helper
def _end_of_latin(codes: np.ndarray, kinds: np.ndarray, at: int, end: int) -> int:
    """The end of a row of signs, or of `[a-zA-Z0-9]+(\\.\\d+)?%?`."""
    if kinds[at] == _SIGN:
        while at < end and kinds[at] == _SIGN:
            at += 1
        return at
    while at < end and _LETTER <= kinds[at] <= _DIGIT:
        at += 1
    if at + 1 < end and codes[at] == _STOP and kinds[at + 1] == _DIGIT:
        at += 1
        while at < end and kinds[at] == _DIGIT:
            at += 1
    return at + 1 if at < end and codes[at] == _PERCENT else at


@helper
def _tag(
    codes: np.ndarray,
    start: int,
    end: int,
    first: np.ndarray,
    moves: np.ndarray,
    emissions: np.ndarray,
    back: np.ndarray,
    is_last: np.ndarray,
) -> None:
    """Viterbi. Each state has two that may come before it."""
    row = codes[start] - _FIRST_HAN
    begin, close = first[_BEGIN] + emissions[row, _BEGIN], first[_END] + emissions[row, _END]
    middle, single = (
        first[_MIDDLE] + emissions[row, _MIDDLE],
        first[_SINGLE] + emissions[row, _SINGLE],
    )
    for at in range(1, end - start):
        row = codes[start + at] - _FIRST_HAN
        scores = (begin, close, middle, single)
        for state in range(4):
            low, high = (_END, _SINGLE) if state in (_BEGIN, _SINGLE) else (_BEGIN, _MIDDLE)
            by_low = scores[low] + moves[low, state] + emissions[row, state]
            by_high = scores[high] + moves[high, state] + emissions[row, state]
            back[at, state] = high if by_high >= by_low else low
            # The new scores shift in, so that after four steps each is in its place.
            begin, close, middle, single = close, middle, single, max(by_low, by_high)
    state = _SINGLE if single >= close else _END
    for at in range(end - start - 1, -1, -1):
        is_last[start + at] = state in (_END, _SINGLE)
        state = back[at, state]


@helper
def _unjoin_banned(
    codes: np.ndarray,
    start: int,
    end: int,
    keys: np.ndarray,
    weights: np.ndarray,
    is_last: np.ndarray,
) -> None:
    for at in range(start, end):
        if is_last[at]:
            if at > start and _weight(codes, start, at + 1, keys, weights) == _BANNED:
                for inside in range(start, at):
                    is_last[inside] = True
            start = at + 1
