"""Text, count files and corpora, cut into pieces for the map."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from numba import njit
from numpy.typing import NDArray

from workbench.errors import DataError
from workbench.files import members
from workbench_mt.corpus.lines import read_blocks
from workbench_mt.ngram.counting import Entries, Sentences
from workbench_mt.ngram.keys import (
    BOS,
    EOS,
    NEWLINE,
    NO_KEY,
    SPACE,
    UNK,
    Keys,
    as_bytes,
    extend,
    ngram_keys,
    read_word,
    sentence_ids,
)

_MAX_DIGITS = 15
_MARKS = {"<s>": BOS, "<S>": BOS, "</s>": EOS, "</S>": EOS, "<unk>": UNK, "<UNK>": UNK}
_WEB1T_NAME = re.compile(r"(\dgm-\d+|vocab(_cs)?)(\.gz)?")


def text_pieces(blocks: Iterable[bytes], lowercase: bool, size: int) -> Iterator[Sentences]:
    """Whole sentences, at most `size` tokens at a time unless one sentence is longer."""
    held: list[Keys] = []
    tokens = 0
    for block in cut_blocks(blocks, size // 2):
        ids = sentence_ids(block, lowercase=lowercase)
        if held and tokens + len(ids) > size:
            yield _drain(held)
            tokens = 0
        held.append(ids)
        tokens += len(ids)
    if held:
        yield _drain(held)


def _drain(held: list[Keys]) -> Sentences:
    piece = Sentences(np.concatenate(held))
    held.clear()
    return piece


def cut_blocks(blocks: Iterable[bytes], size: int) -> Iterator[bytes]:
    """The same lines in blocks of about `size` bytes at most."""
    for block in blocks:
        start = 0
        while start < len(block):
            end = block.find(b"\n", start + size) + 1 or len(block)
            yield block[start:end]
            start = end


def corpus_blocks(folder: Path, language: str) -> Iterator[bytes]:
    """The words of a corpus's training and monolingual text, a sentence to a line."""
    from workbench_mt.corpus.store import Corpus

    corpus, step = Corpus(folder), 1000
    spellings = np.array([word.encode() for word in corpus.words], dtype=object)
    for part in ("train", "mono"):
        text = corpus.text(part, language)
        for first in range(0, len(text.offsets) - 1, step):
            offsets = text.offsets[first : first + step + 1]
            words = spellings[text.values[offsets[0] : offsets[-1]]].tolist()
            bounds = pairwise((offsets - offsets[0]).tolist())
            yield b"".join(b" ".join(words[start:end]) + b"\n" for start, end in bounds)


def count_files(path: Path) -> list[Path]:
    """A file itself, or the count files under a folder.

    A Web1T folder also holds indexes and notes, and has its unigrams twice, in two orders.
    """
    if not path.is_dir():
        return [path]
    files = [file for file in members(path) if not file.name.startswith(".")]
    if not any(re.fullmatch(r"\dgms", file.parent.name) for file in files):
        return files
    files = [file for file in files if _WEB1T_NAME.fullmatch(file.name)]
    unpacked = {file.with_name(file.name.removesuffix(".gz").removesuffix("_cs")) for file in files}
    forms = ("", ".gz", "_cs", "_cs.gz")
    copies = ([base.with_name(base.name + form) for form in forms] for base in sorted(unpacked))
    return [next(copy for copy in same if copy.is_file()) for same in copies]


def count_pieces(path: Path, encoding: str, lowercase: bool, size: int) -> Iterator[Entries]:
    """The lines of a count file, fewer than `size` at a time."""
    spelt = sentence_ids("\n".join(_MARKS).encode())[1::3]
    marks = np.array([spelt, list(_MARKS.values())], np.uint64)
    start_key = ngram_keys(np.array([BOS]), 1)[0]
    lines_before = 0
    for block in cut_blocks(read_blocks(path, encoding), size):
        text = as_bytes(block, lowercase)
        lines = int(np.count_nonzero(text == NEWLINE))
        keys, orders, counts = np.zeros(lines, np.uint64), *np.zeros((2, lines), np.int64)
        good = _read_entries(text, marks, keys, orders, counts)
        if good < lines:
            line = block.split(b"\n")[good].decode()
            raise DataError(
                f"{path}, line {lines_before + good + 1}: {line[:60]!r} is not an n-gram and its "
                f"count; write the words, a tab and a whole number of up to {_MAX_DIGITS} digits."
            )
        tokens = counts[(orders == 1) & (keys != start_key)].sum()
        yield Entries(keys, orders, counts, int(tokens))
        lines_before += lines


@njit(cache=True, nogil=True)
def _read_entries(
    text: NDArray[np.uint8],
    marks: Keys,
    keys: Keys,
    orders: NDArray[np.int64],
    counts: NDArray[np.int64],
) -> int:
    """Fill in an element for each line, and return how many precede the first malformed one."""
    at = 0
    for line in range(len(keys)):
        word, start, end, fields = NO_KEY, at, at, 0
        while text[at] != NEWLINE:
            if text[at] == SPACE:
                at += 1
                continue
            if fields:  # so the previous field was a word and not the count
                for mark in range(marks.shape[1]):
                    if word == marks[0, mark]:
                        word = marks[1, mark]
                keys[line] = extend(keys[line], word)
                orders[line] += 1
            start = at
            word, end = read_word(text, start)
            at, fields = end, fields + 1
        at += 1
        if fields == 1 or end - start > _MAX_DIGITS:
            return line
        for digit in text[start:end]:
            if not 48 <= digit <= 57:
                return line
            counts[line] = counts[line] * 10 + (digit - 48)
    return len(keys)
