"""jieba's own dictionary and HMM as arrays, and a user's dictionary in its format.

Its usual start-up is avoided: that keeps a cache in the shared temporary folder, which breaks a
second user of the machine.
"""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.errors import DataError
from workbench_mt.corpus.lines import read_lines
from workbench_mt.corpus.normalize import normalize

with warnings.catch_warnings(action="ignore"):  # Its regular expressions predate Python 3.12.
    import jieba
    from jieba import finalseg


class UserDictionary(NamedTuple):
    words: list[tuple[str, int]]
    """With their frequencies, in the file's order."""
    unusable: list[str]
    """Words that hold a space or a mark, which jieba never joins."""


def dictionary() -> tuple[list[str], list[int]]:
    """The words and their frequencies."""
    with jieba.Tokenizer().get_dict_file() as file:
        fields = file.read().decode().split()
    return fields[::3], list(map(int, fields[1::3]))


def hmm(states: str, codes: range) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Log probabilities: of the first state, (from, to) of moves, and (codes, states) of output."""

    def by_state(table: dict[str, dict[str, float]], keys: str) -> np.ndarray:
        return np.array([[table[s].get(key, finalseg.MIN_FLOAT) for key in keys] for s in states])

    first = np.array([finalseg.start_P[state] for state in states])
    emissions = by_state(finalseg.emit_P, "".join(map(chr, codes))).T.copy()
    return first, by_state(finalseg.trans_P, states), emissions


def original() -> jieba.Tokenizer:
    """jieba itself."""
    segmenter = jieba.Tokenizer()
    segmenter.FREQ, segmenter.total = segmenter.gen_pfdict(segmenter.get_dict_file())
    segmenter.initialized = True
    return segmenter


def read_user_dictionary(path: Path, encoding: str) -> UserDictionary:
    """Lines of a word, and optionally a frequency and a tag. jieba supplies missing frequencies."""
    segmenter, words = original(), []
    for line in read_lines(path, encoding):
        if entry := jieba.re_userdict.match(normalize(line, "zh")):
            segmenter.add_word(entry[1], entry[2])
            words.append((entry[1], segmenter.FREQ[entry[1]]))
    unusable = [word for word, _ in words if not jieba.re_han_default.fullmatch(word)]
    if len(unusable) == len(words):
        raise DataError(
            f"{path} has no word that jieba can use; put a word on each line, and after it, "
            "if you like, a space and a frequency."
        )
    return UserDictionary(words, unusable)
