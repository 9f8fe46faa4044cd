"""Text, count files and corpora as blocks of whole lines, which is what the map takes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from workbench.files import members
from workbench_mt.corpus.lines import read_untidy

_WEB1T_NAME = re.compile(r"(?:(\d)gm-\d+|vocab(?:_cs)?)(?:\.(?:gz|bz2|xz|zst))?")
_WEB1T_FOLDER = re.compile(r"/\dgms/[^/]+$")
_CORPUS_LINES = 4096


class Block(NamedTuple):
    """Whole lines, with their white space as it was, and where they came from."""

    text: str
    name: str = ""
    first_line: int = 1


class Input(NamedTuple):
    """Something to count. It can be sent to another process."""

    name: str
    size: int
    """In bytes, as stored."""
    read: Callable[[], Iterable[str]] | None
    """Gives strings of whole lines. Without it, `name` is an address that only Spark can read."""
    lowest_order: int = 1


def cut(texts: Iterable[str], size: int) -> Iterator[str]:
    """The same lines in strings of about `size` characters at most."""
    for text in texts:
        start = 0
        while start < len(text):
            end = text.find("\n", start + size) + 1 or len(text)
            yield text[start:end]
            start = end


def blocks_of(given: Input, size: int) -> Iterator[Block]:
    assert given.read
    line = 1
    for text in cut(given.read(), size // 4):
        yield Block(text, given.name, line)
        line += text.count("\n")


def bundles(blocks: Iterable[Block], size: int) -> Iterator[list[Block]]:
    """A mapper's worth of blocks at a time: at most `size` characters, unless a line is longer."""
    held: list[Block] = []
    characters = 0
    for block in blocks:
        if held and characters + len(block.text) > size:
            yield held
            held, characters = [], 0
        held.append(block)
        characters += len(block.text)
    if held:
        yield held


def file_input(path: Path, encoding: str) -> Input:
    return Input(str(path), path.stat().st_size, partial(read_untidy, path, encoding))


def count_inputs(path: Path, encoding: str) -> list[Input]:
    """A file itself, or the count files under a folder."""
    if not path.is_dir():
        return [file_input(path, encoding)]
    files = (file for file in members(path) if not file.name.startswith("."))
    return without_web1t_extras([file_input(file, encoding) for file in files])


def without_web1t_extras(files: Sequence[Input]) -> list[Input]:
    """A Web1T folder also holds indexes and notes, and has its unigrams twice, in two orders."""
    if not any(_WEB1T_FOLDER.search(file.name) for file in files):
        return list(files)
    chosen: dict[tuple[str, str], Input] = {}
    for file in sorted(files, key=lambda file: file.name):
        folder, _, name = file.name.rpartition("/")
        if found := _WEB1T_NAME.fullmatch(name):
            stem = name.partition(".")[0].removesuffix("_cs")
            chosen.setdefault((folder, stem), file._replace(lowest_order=int(found[1] or 1)))
    return list(chosen.values())


def corpus_input(folder: Path, language: str) -> Input:
    """The words of a corpus's training and monolingual text, a sentence to a line."""
    size = sum(path.stat().st_size for path in members(folder))
    return Input(str(folder), size, partial(_corpus_texts, folder, language))


def _corpus_texts(folder: Path, language: str) -> Iterator[str]:
    import numpy as np

    from workbench_mt.corpus.store import TRAINING, Corpus

    corpus = Corpus(folder)
    spellings = np.array(corpus.words, dtype=object)
    for part in TRAINING:
        text = corpus.text(part, language)
        for first in range(0, text.rows, _CORPUS_LINES):
            offsets = text.offsets[first : first + _CORPUS_LINES + 1]
            words = spellings[text.values[offsets[0] : offsets[-1]]].tolist()
            bounds = pairwise((offsets - offsets[0]).tolist())
            yield "".join(" ".join(words[start:end]) + "\n" for start, end in bounds)
