"""A corpus in the files that `fairseq-preprocess` makes: dictionaries and memory-mapped text."""

import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from workbench_mt.corpus.lines import write_lines
from workbench_mt.corpus.store import EOS, MASK, Corpus

_HEADER = struct.Struct("<9sQBQ")  # magic, version, type of the ids, number of sentences
_TYPE_CODES = {"<u2": 8, "<i4": 4}


def write_dictionaries(corpus: Corpus, folder: Path) -> None:
    """The joint vocabulary once for each language. fairseq itself adds the ids before `<mask>`."""
    words = np.sum([corpus.word_counts(language) for language in corpus.languages], axis=0)
    weights = np.repeat(words, corpus.spellings.lengths)
    counts = np.bincount(corpus.spellings.values, weights, len(corpus.subwords))
    lines = [f"{piece} {count:.0f}" for piece, count in zip(corpus.subwords, counts, strict=True)]
    for language in corpus.languages:
        write_lines(folder / f"dict.{language}.txt", lines[MASK:])


def write_pairs(corpus: Corpus, folder: Path, parts: Iterable[str]) -> None:
    """Parallel parts, under names that fairseq finds for either direction."""
    for part in parts:
        for language in corpus.languages:
            stem = folder / f"{part}.{'-'.join(corpus.languages)}.{language}"
            write_text(corpus, part, language, stem)


def write_text(corpus: Corpus, part: str, language: str, stem: Path) -> None:
    """Sentences of subword ids, each ending in `</s>`, as a `.bin` file and its `.idx`."""
    kind = np.dtype("<u2" if len(corpus.subwords) <= 2**16 else "<i4")
    text = corpus.text(part, language)
    with Path(f"{stem}.bin").open("wb") as file:
        for chunk in text.chunks():
            spelled = corpus.spellings.take(chunk.values)
            ends = spelled.offsets[chunk.offsets[1:]]
            file.write(np.insert(spelled.values, ends, EOS).astype(kind).tobytes())
    sizes = text.sum_rows(corpus.spellings.lengths) + 1
    with Path(f"{stem}.idx").open("wb") as file:
        file.write(_HEADER.pack(b"MMIDIDX", 1, _TYPE_CODES[kind.str], len(sizes)))
        file.write(sizes.astype("<i4").tobytes())
        file.write(((sizes.cumsum() - sizes) * kind.itemsize).astype("<i8").tobytes())
