"""Files to word ids, a block at a time and on all cores.

Workers tokenise blocks; the ids go straight to disk. Memory holds the distinct words and a few
numbers for each line.
"""

import hashlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench_mt.corpus.parallel import map_ahead
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.corpus.tokenize import tokenize

_TASK_CHARACTERS = 1 << 17


class Block(NamedTuple):
    """Tokenised lines, as ids in the block's own list of words."""

    words: list[str]
    text: Ragged
    keys: np.ndarray


class Side(NamedTuple):
    """One tokenised file, with a row for each of its lines."""

    text: Ragged
    keys: np.ndarray
    """(lines, 2) hashes of the normalised line without its spaces: as it is, and without case."""


Tokenizer = Callable[[Iterable[str], str], Iterator[Block]]


def tokenize_block(text: str, language: str) -> Block:
    """Tokenise whole lines, each ending in LF."""
    sentences = [tokenize(line, language) for line in text[:-1].split("\n")]
    words = list(dict.fromkeys(chain.from_iterable(sentences)))
    ids = {word: index for index, word in enumerate(words)}
    rows = Ragged.from_rows([[ids[word] for word in sentence] for sentence in sentences])
    hashes = b"".join([_hash(line) + _hash(line.casefold()) for line in map("".join, sentences)])
    return Block(words, rows, np.frombuffer(hashes, "<u8").reshape(-1, 2))


@contextmanager
def tokenizer(processes: int) -> Iterator[Tokenizer]:
    """A function from texts of whole lines to their blocks, in order."""
    if processes == 1:
        yield lambda texts, language: (tokenize_block(task, language) for task in _tasks(texts))
        return

    def in_parallel(texts: Iterable[str], language: str) -> Iterator[Block]:
        work = partial(tokenize_block, language=language)
        return map_ahead(pool, work, _tasks(texts), 3 * processes)

    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield in_parallel
    finally:
        pool.shutdown(cancel_futures=True)


def gather(blocks: Iterable[Block], ids: dict[str, int], scratch: Path) -> Side:
    """Join blocks, with their words numbered by `ids`, which grows. The values lie in `scratch`."""
    lengths, keys = [np.empty(0, np.int32)], [np.empty((0, 2), np.uint64)]
    with scratch.open("wb") as file:
        for block in blocks:
            renumber = np.array([ids.setdefault(word, len(ids)) for word in block.words], np.int32)
            file.write(renumber[block.text.values].tobytes())
            lengths.append(block.text.lengths.astype(np.int32))
            keys.append(block.keys)
    has_words = scratch.stat().st_size > 0
    values = np.memmap(scratch, np.int32, "r") if has_words else np.empty(0, np.int32)
    text = Ragged.from_lengths(np.asarray(values), np.concatenate(lengths))
    return Side(text, np.concatenate(keys))


def _hash(line: str) -> bytes:
    return hashlib.blake2b(line.encode(), digest_size=8).digest()


def _tasks(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        start = 0
        while start < len(text):
            end = text.find("\n", start + _TASK_CHARACTERS) + 1 or len(text)
            yield text[start:end]
            start = end


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and end with it however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
